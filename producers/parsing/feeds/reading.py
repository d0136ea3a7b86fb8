"""Reading documents, also on a second core. It imports nothing that fetches, nor pydantic, so that one is soon up."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from watchline.producers.parsing import feeds


class PlainBounds(NamedTuple):
    entries: int
    summary_chars: int


def reading(known: dict[str, Any], content: Callable[[], bytes], **how: Any) -> dict[str, Any]:
    """The fields of a `Reading`. `how` is for `read_feed`."""
    return {**known, "entries": feeds.read_feed(content(), **how)}


def serve() -> None:
    """The child's side of `SecondCore`. It ends when its parent does, for lack of input."""
    answer: object = True
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        answer = [_answer(read) for read in pickle.load(sys.stdin.buffer)]


def _answer(read: Callable[[], dict[str, Any]]) -> bytes | None:
    with suppress(Exception):
        return orjson.dumps(read())
    return None
