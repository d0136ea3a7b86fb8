"""Turns replies into batches of checks. In a large run, a child process parses a share of the documents.

The child only saves time: whatever it does not answer, this process parses itself.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from functools import partial

from watchline.events.checks import Check, FetchResult
from watchline.events.limits import Limits
from watchline.producers.attempt import Attempt
from watchline.producers.parsing.time_limit import parsed_in_time
from watchline.system.processes import start_process_pool

_BATCH_ENTRIES = 500
_MANY_DOCUMENTS = 150
"""With fewer documents to parse, starting the child takes more time than it saves."""
_SHARE = 8
_SHARES_AT_ONCE = 4
"""Enough to keep the child busy while a batch is recorded."""
_MOST_WAITING = 32


class Picklable(partial[FetchResult]):
    """A parse function that can be sent to another process, since it holds its document and no open file."""


class ParsePool:
    def __init__(self, requests: int) -> None:
        self._requests = requests
        self._replies = self._documents = 0
        self._is_large = False
        self._pool: Executor | None = None
        self._started: Future[int]
        self._ready: deque[Attempt] = deque()
        self._waiting: deque[tuple[Attempt, Picklable]] = deque()
        self._shares: deque[tuple[Sequence[Attempt], Future[list[FetchResult | None]]]] = deque()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    @property
    def has_work(self) -> bool:
        return bool(self._waiting or self._shares)

    @property
    def is_full(self) -> bool:
        """Whether to stop fetching until more is parsed."""
        return len(self._waiting) >= _MOST_WAITING

    def add(self, attempts: Sequence[Attempt]) -> None:
        self._replies += len(attempts)
        self._documents += sum(isinstance(attempt.fetched, Picklable) for attempt in attempts)
        expected = self._requests * self._documents / (self._replies + 20)  # The first few replies are weak evidence.
        if expected >= _MANY_DOCUMENTS and not self._is_large:
            self._is_large = True
            if started := start_process_pool():
                self._pool, self._started = started
        for attempt in attempts:
            if self._pool and isinstance(attempt.fetched, Picklable):
                self._waiting.append((attempt, attempt.fetched))
            else:
                self._ready.append(attempt)

    def batches(self, *, is_last: bool) -> Iterator[list[Check]]:
        """Yield the checks that can be made without delaying the fetching. `is_last` means that fetching is done."""
        batch: list[Check] = []
        entries = 0
        while attempt := self._next(is_last):
            batch.append(check := attempt.check())
            entries += len(check.result.entries or ()) if isinstance(check.result, FetchResult) else 0
            if entries >= _BATCH_ENTRIES:
                yield batch
                batch, entries = [], 0
        if batch:
            yield batch

    def _next(self, is_last: bool) -> Attempt | None:
        while self._shares and self._shares[0][1].done() and not self._ready:
            self._collect()
        self._submit()
        if self._ready:
            return self._ready.popleft()
        if self._waiting and (is_last or self.is_full):
            return self._waiting.pop()[0]
        if self._shares and is_last:
            wait([self._shares[0][1]])
            return self._next(is_last)
        return None

    def _submit(self) -> None:
        while self._pool and self._started.done() and self._waiting and len(self._shares) < _SHARES_AT_ONCE:
            attempts, work = zip(
                *(self._waiting.popleft() for _ in range(min(_SHARE, len(self._waiting)))), strict=True
            )
            try:
                self._shares.append((attempts, self._pool.submit(_parse_all, work, attempts[0].request.limits)))
            except BrokenExecutor:
                self._ready.extend(attempts)
                return

    def _collect(self) -> None:
        attempts, future = self._shares.popleft()
        if not future.exception():
            for attempt, result in zip(attempts, future.result(), strict=True):
                attempt.fetched = result or attempt.fetched
        self._ready.extend(attempts)


def _parse_all(work: Sequence[Callable[[], FetchResult]], limits: Limits) -> list[FetchResult | None]:
    return [_parse(one, limits) for one in work]


def _parse(parse: Callable[[], FetchResult], limits: Limits) -> FetchResult | None:
    """Parse a document, or return None if that fails. The parent then parses it again, to word and scrub the error."""
    with suppress(Exception):
        return parsed_in_time(parse, limits)
    return None
