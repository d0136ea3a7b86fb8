"""Reading a source's older pages, for a check that has found a gap or was asked for an archive."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence

from watchline.events.checks import FetchResult, Paging, Request
from watchline.events.entries import Entry
from watchline.events.errors import SourceError, TransportError
from watchline.events.order import newest_first
from watchline.producers.attempt import Attempt
from watchline.producers.parsing.time_limit import parsed_in_time

Fetch = Callable[[Request], Awaitable[Callable[[], FetchResult] | FetchResult]]


async def with_older_pages(attempt: Attempt, result: FetchResult, fetch: Fetch) -> FetchResult:
    """Add one page, since only the recorder knows when a gap is closed, or as many as `--since` asks for.

    A page that fails ends the paging, and never the check.
    """
    request, window, paging = attempt.request, result.entries or [], result.paging or Paging()
    key = _key_for(window)
    listed = {key(entry) for page in (window, *paging.pages) for entry in page}
    size = sum(_size(page) for page in paging.pages)
    while paging.next and (target := paging.next.target):
        try:
            _refuse_past_limits(request, len(paging.read), len(listed), size)
            page = await fetch(request.model_copy(update={"page": target, "whole": True, "follow_up": None}))
            if callable(page):
                page = await asyncio.to_thread(parsed_in_time, page, request.limits)
        except TransportError:
            raise
        except Exception as error:
            failed = attempt.failure(error)
            # That is how WordPress says that there is no more.
            is_end = "paged=" in target and failed.reason.startswith("HTTP 404")
            problem = "" if is_end else f"page {len(paging.read) + 2} could not be read ({failed.reason})"
            paging = paging.model_copy(update={"next": None, "problem": problem})
            return result.model_copy(update={"paging": paging, "retry_at": failed.retry_at})
        fresh = [entry for entry in newest_first(page.entries or []) if key(entry) not in listed]
        listed.update(map(key, fresh))
        size += _size(fresh)
        paging = _after(paging, target, page, fresh)
        if not paging.is_short_of(request.options.since, window):
            break
    return result.model_copy(update={"paging": paging})


def _after(paging: Paging, target: str, page: FetchResult, fresh: list[Entry]) -> Paging:
    read, link = (*paging.read, target), page.paging and page.paging.next
    # The latest archive may hold nothing but what the feed still lists.
    repeats = not fresh and not (link and link.is_archive)
    if repeats or (link and link.target in read):
        problem = f"page {len(read) + 1} only leads back to what was read" if page.entries else ""
        return Paging(pages=(*paging.pages, fresh) if fresh else paging.pages, read=read, problem=problem)
    return Paging(next=link, pages=(*paging.pages, fresh) if fresh else paging.pages, read=read)


def _refuse_past_limits(request: Request, pages: int, entries: int, size: int) -> None:
    limits = request.limits
    passed = {"pages": pages >= limits.pages, "entries": entries >= limits.entries, "body-mb": size > limits.body_bytes}
    if name := next((name for name in passed if passed[name]), None):
        raise SourceError(f"the pages before it reach a limit; raise limits.{name} in watchline.toml")


def _key_for(window: Sequence[Entry]) -> Callable[[Entry], Hashable]:
    """What tells an entry from the others. Its id does, unless the source gives several the same one."""
    if len({entry.id for entry in window}) == len(window):
        return lambda entry: entry.id
    return lambda entry: (entry.id, entry.link, entry.hash)


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(one.summary) + len(one.summary_rest) + len(one.html) + len(one.content) for one in entries)
