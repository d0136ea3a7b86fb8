"""What a type of source must provide."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from watchline.events.checks import FetchResult, Request
from watchline.events.payloads import Cursor
from watchline.producers.http.getter import Reply

EXTRACTOR = 1
"""The version of text extraction. Hashes from different versions say nothing about edits."""


class Getter(Protocol):
    async def get(self, parameters: Mapping[str, str] = ..., validators: Cursor | None = ...) -> Reply: ...


Producer = Callable[[Request, Getter], Awaitable[Callable[[], FetchResult]]]
"""Fetches, and returns the slow, pure half of its work, to be run while no deadline is counting.

Either half raises `SourceError`.
"""


def validators_for(request: Request) -> Cursor | None:
    """None when every entry is needed again: on request, or because text is now extracted differently."""
    return (
        None
        if request.ask or request.whole or request.cursor.get("extractor") != _extractor(request)
        else request.cursor
    )


def cursor_after(request: Request, validators: Cursor) -> Cursor:
    return {**validators, "extractor": _extractor(request)}


def _extractor(request: Request) -> int | str:
    return f"{EXTRACTOR}+body" if request.source.watch_body else EXTRACTOR
