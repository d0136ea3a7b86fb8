"""Reading a source's older pages, for a check that has found a gap or was asked for an archive."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import dropwhile

from watchline.events.checks import FetchResult, Paging, Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError, TransportError
from watchline.events.order import newest_first
from watchline.producers.attempt import Attempt
from watchline.producers.parsing.time_limit import parsed_in_time

Fetch = Callable[[Request], Awaitable[Callable[[], FetchResult] | FetchResult]]

_TRIES = 3


async def with_older_pages(attempt: Attempt, result: FetchResult, fetch: Fetch) -> FetchResult:
    """Add older pages to the result: one, as only the recorder knows when a gap is closed, or all that `--since` needs.

    A page that fails ends the paging, and never the check.
    """
    request, window, paging = attempt.request, result.entries or [], result.paging or Paging()
    key = _key_for(window)
    listed = {key(entry) for page in (window, *paging.pages) for entry in page}
    size = sum(_size(page) for page in paging.pages)

    async def read(target: str) -> FetchResult:
        page = await fetch(request.model_copy(update={"page": target, "whole": True, "follow_up": None}))
        return await asyncio.to_thread(parsed_in_time, page, request.limits) if callable(page) else page

    while paging.next and (target := paging.next.target):
        turn, failed = _Turn(paging, window, key), None
        try:
            _refuse_past_limits(request, len(paging.read), len(listed), size)
            await turn.to(target, read)
        except TransportError:
            raise
        except Exception as error:
            failed = attempt.failure(error)
        if turn.page:
            fresh = [entry for entry in turn.entries if key(entry) not in listed]
            listed.update(map(key, fresh))
            size += _size(fresh)
            paging = _after(paging, target, turn, fresh)
        if failed:
            # WordPress answers 404 after its last page.
            is_end = not turn.page and "paged=" in target and failed.reason.startswith("HTTP 404")
            problem = f"page {turn.number} could not be read{' again' * bool(turn.page)} ({failed.reason})"
            update = {"next": None, "problem": "" if is_end else problem, "doubt": paging.doubt and problem}
            return result.model_copy(update={"paging": paging.model_copy(update=update), "retry_at": failed.retry_at})
        if not paging.is_short_of(request.options.since, window):
            break
    return result.model_copy(update={"paging": paging})


class _Turn:
    """Reads the next page, and makes sure that nothing lies between it and the one before.

    When a post is deleted between two requests, the next page's first post moves onto the page that was just read.
    So unless the two pages overlap, the earlier page is read again. If it has changed, both are read again.
    """

    def __init__(self, paging: Paging, window: Sequence[Entry], key: Callable[[Entry], str]) -> None:
        self._key, self._before = key, paging.read[-1] if paging.read else ""
        self._above = paging.latest if paging.read else self._keys(window)
        self._slipped: list[Entry] = []
        self.number = len(paging.read) + 2
        """The number of the page that was requested last."""
        self.page: FetchResult | None = None
        self.keys: tuple[str, ...] = ()
        self.is_joined = False

    @property
    def entries(self) -> list[Entry]:
        slipped = {self._key(entry): entry for entry in self._slipped if self._key(entry) not in self.keys}
        return [*slipped.values(), *newest_first((self.page and self.page.entries) or [])]

    async def to(self, target: str, read: Callable[[str], Awaitable[FetchResult]]) -> None:
        for _ in range(_TRIES):
            self.page = await read(target)
            above, self.keys = self._above, self._keys(self.page.entries or [])
            if not above or (self.keys and self._overlaps(above)):
                self.is_joined = True
                return
            self.number -= 1
            again = (await read(self._before)).entries or []
            self.number += 1
            self._above, seen = self._keys(again), set(above)
            self.is_joined = self._above == above
            if self.is_joined or seen.isdisjoint(self._above):
                return
            # Entries published in the meantime come first, and are left for the next check.
            self._slipped += dropwhile(lambda entry: self._key(entry) not in seen, newest_first(again))  # noqa: B023

    def _overlaps(self, above: tuple[str, ...]) -> bool:
        """Whether this page starts with the previous page's last entries. A post pinned to both does not count."""
        end = above[above.index(self.keys[0]) :] if self.keys[0] in above else ()
        return bool(end) and self.keys[: len(end)] == end

    def _keys(self, entries: Sequence[Entry]) -> tuple[str, ...]:
        return tuple(self._key(entry) for entry in newest_first(entries) if not entry.is_ignored)


def _after(paging: Paging, target: str, turn: _Turn, fresh: list[Entry]) -> Paging:
    read, link = (*paging.read, target), turn.page and turn.page.paging and turn.page.paging.next
    pages = (*paging.pages, fresh) if fresh else paging.pages
    doubt = paging.doubt or ("" if turn.is_joined else f"page {len(read)} kept changing while it was read")
    # The latest archive may hold nothing but what the feed still lists.
    repeats = not fresh and not (link and link.is_archive)
    if repeats or (link and link.target in read):
        problem = f"page {len(read) + 1} only leads back to what was read" if turn.keys else ""
        return Paging(pages=pages, read=read, problem=problem, doubt=doubt)
    return Paging(next=link, pages=pages, read=read, latest=turn.keys, doubt=doubt)


def _refuse_past_limits(request: Request, pages: int, entries: int, size: int) -> None:
    limits = request.limits
    passed = {"pages": pages >= limits.pages, "entries": entries >= limits.entries, "body-mb": size > limits.body_bytes}
    if name := next((name for name in passed if passed[name]), None):
        raise SourceError(f"the pages before it reach a limit; raise limits.{name} in watchline.toml")


def _key_for(window: Sequence[Entry]) -> Callable[[Entry], str]:
    """A function that gives an entry's key: its id, with its link and hash too if the source repeats ids."""
    if len({entry.id for entry in window}) == len(window):
        return lambda entry: entry.id
    return lambda entry: f"{entry.id} {entry.link} {entry.hash}"


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(one.summary) + len(one.summary_rest) + len(one.html) + len(one.content) for one in entries)
