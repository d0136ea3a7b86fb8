"""The cursor of a document that is fetched conditionally: its validators, and how its text was extracted."""

from watchline.events.checks import Request
from watchline.events.source_events import Cursor

EXTRACTOR = 1
"""The version of text extraction. Hashes from different versions say nothing about edits."""


def validators_for(request: Request) -> Cursor | None:
    """The validators to send, or None if the whole document is needed: it was asked for, or the extractor changed."""
    return (
        None
        if request.options or request.whole or request.cursor.get("extractor") != _extractor(request)
        else request.cursor
    )


def cursor_after(request: Request, validators: Cursor) -> Cursor:
    return {**validators, "extractor": _extractor(request)}


def _extractor(request: Request) -> int | str:
    return f"{EXTRACTOR}+body" if request.source.watch_body else EXTRACTOR
