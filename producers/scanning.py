"""Reading a search index forward from the watermark, least recently updated first.

Each page is a new search that begins at the second where the last one ended. So no offset can be shifted by a row
that moves, no cap on results is reached, and the watermark can move past whatever has been read.
"""

import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.times import HOUR, MICROS
from watchline.producers.http.api import ApiReply
from watchline.producers.look_back import with_look_back
from watchline.producers.source_type import F, Increment, SourceQuery

PAGES = 10
_RECENT = 12 * HOUR * MICROS
"""Half of the look-back: a row this young that a check skips is still found by the look-backs that follow."""

_Shape = TypeVar("_Shape", bound=BaseModel)


def _base_url(written: str) -> str:
    url = written.strip().rstrip("/")
    if url and not re.fullmatch(r"(?i)https?://[^\s/?#@]+(/[^\s?#@]*)?", url):
        raise ValueError('write an address such as "https://tracker.example", with no login and no query')
    return url


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class Row(NamedTuple):
    at: int
    entry: Entry


class ResultPage(NamedTuple):
    rows: Sequence[Row]
    has_more: bool = False
    doubt: str = ""
    """Why rows may be missing from the page; empty if none are."""


class Search(Protocol):
    """A service's search, in order of update time. Each `second` argument is a whole second, in microseconds."""

    grain: int
    """The precision of a row's time, in microseconds."""

    async def first_page(self, second: int) -> ResultPage:
        """The first page of the rows updated in or after that second."""

    def tied_pages(self, second: int) -> AsyncIterator[ResultPage]:
        """All the rows updated in that second, or a page that says why some may be missing."""


async def scan(query: SourceQuery[F], search: Search) -> Increment:
    return replace(await with_look_back(query, partial(_read, query, search), PAGES), is_dated_by_update=True)


async def _read(query: SourceQuery[F], search: Search, since: int, until: int, pages: int) -> Increment:
    assert query.request.source.watch
    # Only a second that is wholly older than the lag is sure to be in the index.
    settled = _whole(query.now - query.request.source.watch.lag * MICROS)
    start, recent = _whole(since + 1), query.now - _RECENT
    asked, unread, ceiling = max(0, start - MICROS), start, settled
    found: dict[str, Row] = {}

    def take(page: ResultPage) -> None:
        for row in page.rows:
            # A time that was rounded down to before the watermark may stand for a moment after it.
            if row.at != since < row.at + search.grain - 1:
                found[row.entry.id] = row
        if page.doubt:
            raise SourceError(page.doubt, "hold")

    def answer(note: str, complete: bool = True) -> Increment:
        entries = [row.entry for row in sorted(found.values(), key=lambda row: row.at)]
        return Increment(entries, min(unread, ceiling) - 1, complete, note)

    try:
        for _ in range(pages):
            take(page := await search.first_page(asked))
            if not page.has_more:
                unread = ceiling
                return answer("")
            last = _whole(page.rows[-1].at) if page.rows else unread
            # A row that was updated recently may show its new time while the index still sorts it by the old one.
            # Going on from its time would skip all that lies between, so go on from an older row if there is one.
            older = max((_whole(row.at) for row in page.rows if row.at < recent), default=0)
            if last >= recent and older > unread:
                last = older
            if last >= settled:
                ceiling = min(ceiling, max([unread, *(_whole(row.at) for row in page.rows if row.at < settled)]))
            if last > unread:
                unread = last
            elif asked == unread:
                async for tied in search.tied_pages(unread):
                    take(tied)
                unread += MICROS
            asked = unread
            if min(unread, ceiling) > until:
                return answer("")
    except SourceError as error:
        # Keep the pages already read, or a backlog longer than the rate limit allows would never be finished.
        has_advanced = min(unread, ceiling) > start
        if error.outcome == "hold":
            return answer(str(error), complete=has_advanced)
        if error.outcome == "misconfig" or not has_advanced:
            raise
        return answer(f"a backlog remains, as a later page failed: {error}")
    return answer("a backlog remains; the next check goes on with it")


def shaped(shape: type[_Shape], reply: ApiReply, what: str = "a search result") -> _Shape:
    try:
        return shape.model_validate(reply.json())
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise SourceError(f'the reply is not {what}: it has no usable "{place}"; check base_url') from None


def _whole(moment: int) -> int:
    return moment - moment % MICROS
