"""Asking a search index again for the time before the watermark, since it may show an item hours late.

New items never wait for this look-back. If one check cannot finish it, the cursor keeps its place, and later
checks go on from there.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from watchline.events.errors import SourceError
from watchline.events.source_events import LOOK_BACK_FROM, Cursor
from watchline.producers.source_type import Increment, SourceQuery

UNFINISHED = "the next check goes on looking back for what was indexed late"

Read = Callable[[int, int, int], Awaitable[Increment]]
"""`read(since, until, pages)` gives what came after `since`, oldest first, with a note if it stops before `until`."""


def look_back_from(query: SourceQuery[Any]) -> int | None:
    """Where the look-back starts, or None if this check makes none."""
    if query.request.options.refresh:
        return None
    starts = (query.marks.get(LOOK_BACK_FROM), query.request.look_back_to)
    return next((start for start in starts if isinstance(start, int) and start < query.since), None)


def kept_mark(query: SourceQuery[Any]) -> Cursor:
    """The cursor mark of an unfinished look-back, kept by a check that does not look back. `--refresh` drops it."""
    return (
        {LOOK_BACK_FROM: query.marks[LOOK_BACK_FROM]}
        if LOOK_BACK_FROM in query.marks and not query.request.options.refresh
        else {}
    )


async def with_look_back(query: SourceQuery[Any], read: Read, pages: int) -> Increment:
    """Read what is new in up to `pages` pages, and then look back in as many again."""
    if (start := look_back_from(query)) is None:
        return replace(await read(query.since, query.now, pages), marks=kept_mark(query))
    parts = []
    if LOOK_BACK_FROM not in query.marks:
        # Most watches' whole day fits on one page, and then looking back costs no further request.
        parts.append(first := await _try_reading(read, start, query.now, 1, is_first=True))
        if not first.note:
            return first
        start = _read_until(first, start)
    parts.append(new_items := await read(query.since, query.now, pages))
    end, note = min(query.since, _read_until(new_items, 0)), UNFINISHED
    if start < end:
        parts.append(late_items := await _try_reading(read, start, end, pages))
        start = _read_until(late_items, start)
        note += "" if late_items.complete else f" ({late_items.note})"
    entries = sorted((entry for part in parts for entry in part.entries), key=lambda entry: entry.published or "")
    if start >= end:
        return replace(new_items, entries=entries)
    return replace(new_items, entries=entries, note=new_items.note or note, marks={LOOK_BACK_FROM: start})


async def _try_reading(read: Read, since: int, until: int, pages: int, *, is_first: bool = False) -> Increment:
    """Read for the look-back. A failure fails the check only if the search for new items would meet it too."""
    try:
        return await read(since, until, pages)
    except SourceError as error:
        if error.outcome == "misconfig" or (is_first and error.retry_after):
            raise
        return Increment(advance_to=since, complete=False, note=str(error))


def _read_until(answer: Increment, start: int) -> int:
    return max(start, answer.advance_to or 0)
