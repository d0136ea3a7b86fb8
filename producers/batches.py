"""From replies to batches of checks. In a large run, a second core parses a share of the documents."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from watchline.events.checks import Check, FetchResult
from watchline.producers.attempt import Attempt
from watchline.producers.second_core import Portable, SecondCore

_BATCH_ENTRIES = 2500
_LARGE_LOAD = 200
_MANY_DOCUMENTS = 50
"""With fewer sources, or fewer whole documents among their replies, a run ends before a second core could help."""
_SHARE = 48
"""The most that the second core takes at once. It parses them in the time that we take to record them."""
_LAST_FEW = 6
"""We parse these ourselves: a further share would cost a further sync."""


class Parsing:
    def __init__(self, requests: int) -> None:
        self._requests = requests
        self._replies = self._documents = 0
        self._second = SecondCore()
        self._ours: deque[Attempt] = deque()
        self._waiting: dict[Attempt, Portable] = {}
        self._away: dict[Attempt, Portable] = {}

    def close(self) -> None:
        self._second.close()

    @property
    def has_work(self) -> bool:
        return bool(self._waiting or self._away)

    @property
    def is_full(self) -> bool:
        """Whether to stop fetching until more is parsed."""
        return len(self._waiting) >= 2 * _SHARE

    def add(self, attempts: Sequence[Attempt]) -> None:
        documents = {attempt: attempt.fetched for attempt in attempts if isinstance(attempt.fetched, Portable)}
        self._replies += len(attempts)
        self._documents += len(documents)
        expected = self._requests * self._documents / (self._replies + 20)  # The first few replies prove little.
        if self._requests >= _LARGE_LOAD and expected >= _MANY_DOCUMENTS:
            self._second.start()
        if self._second.was_started:
            self._waiting |= documents
        self._ours.extend(attempt for attempt in attempts if attempt not in self._waiting)

    def batches(self, *, is_last: bool) -> Iterator[list[Check]]:
        """Those that are ready. We parse beside the second core only when there is no room or no need to fetch."""
        batch: list[Check] = []
        entries = 0
        for attempt in self._step(is_last):
            batch.append(check := attempt.check())
            entries += len(check.result.entries or ()) if isinstance(check.result, FetchResult) else 0
            if entries >= _BATCH_ENTRIES:
                yield batch
                batch, entries = [], 0
        if batch:
            yield batch

    def _step(self, is_last: bool) -> Iterator[Attempt]:
        second, must_go_on = self._second, is_last or self.is_full
        while must_go_on and self._waiting and second.is_busy():
            yield self._waiting.popitem()[0]
        if self._away and (must_go_on or not second.is_busy()):
            for attempt, fetched in zip(self._away, second.finish([*self._away.values()]), strict=True):
                attempt.fetched = fetched
                self._ours.append(attempt)
            self._away = {}
        if not self._away:
            # A third at a time, so that to the end we record one share while it parses the next.
            size = 0 if is_last and len(self._waiting) <= _LAST_FEW else min(_SHARE, (len(self._waiting) + 2) // 3)
            share = dict(islice(self._waiting.items(), size))
            if second.begin([*share.values()]):
                self._away = {attempt: self._waiting.pop(attempt) for attempt in share}
        if not self._away and (is_last or not second.is_busy()):
            self._ours.extend(self._waiting)
            self._waiting.clear()
        while self._ours:
            yield self._ours.popleft()
