"""Asking a search index again for the time before the watermark, since it may show an item hours late.

What is new never waits for it. A look-back that one check cannot finish is marked in the cursor, and later checks
go on from the mark.
"""

from dataclasses import replace
from typing import Any, Protocol

from watchline.events.errors import SourceError
from watchline.events.payloads import Cursor
from watchline.producers.source_type import Increment, SourceQuery

MARK = "look_back_from"
UNFINISHED = "the next check goes on looking back for what was indexed late"


class Read(Protocol):
    async def __call__(self, since: int, until: int, pages: int) -> Increment:
        """What came after `since`, oldest first. It may stop once past `until`, and has a note if it stops sooner."""


def look_back_from(query: SourceQuery[Any]) -> int | None:
    """None if this check does not look back."""
    if query.request.ask.refresh:
        return None
    starts = (query.marks.get(MARK), query.request.look_back_to)
    return next((start for start in starts if isinstance(start, int) and start < query.since), None)


def kept_mark(query: SourceQuery[Any]) -> Cursor:
    """For a check that does not look back, as `--since` reads from earlier still. `--refresh` skips what is left."""
    return {MARK: query.marks[MARK]} if MARK in query.marks and not query.request.ask.refresh else {}


async def with_look_back(query: SourceQuery[Any], read: Read, pages: int) -> Increment:
    """`pages` is the budget for what is new, and again for the look-back."""
    if (start := look_back_from(query)) is None:
        return replace(await read(query.since, query.now, pages), marks=kept_mark(query))
    parts = []
    if MARK not in query.marks:
        # Most watches' whole day fits on one page, and then looking back costs no further request.
        parts.append(first := await _attempt(read, start, query.now, 1, is_first=True))
        if not first.note:
            return first
        start = _reach(first, start)
    parts.append(ahead := await read(query.since, query.now, pages))
    end, note = min(query.since, _reach(ahead, 0)), UNFINISHED
    if start < end:
        parts.append(behind := await _attempt(read, start, end, pages))
        start = _reach(behind, start)
        note += "" if behind.complete else f" ({behind.note})"
    entries = sorted((entry for part in parts for entry in part.entries), key=lambda entry: entry.published or "")
    if start >= end:
        return replace(ahead, entries=entries)
    return replace(ahead, entries=entries, note=ahead.note or note, marks={MARK: start})


async def _attempt(read: Read, since: int, until: int, pages: int, *, is_first: bool = False) -> Increment:
    """A failure here does not fail the check, unless the search for what is new is sure to meet it too."""
    try:
        return await read(since, until, pages)
    except SourceError as error:
        if error.outcome == "misconfig" or (is_first and error.retry_after):
            raise
        return Increment(advance_to=since, complete=False, note=str(error))


def _reach(answer: Increment, start: int) -> int:
    return max(start, answer.advance_to or 0)
