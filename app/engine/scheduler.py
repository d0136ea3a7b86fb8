"""The scheduler: takes the due sources from a plan, has a queue check them, and gives the plan the results.

`run` and `serve` use different plans. With and without Redis, they use different queues.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple, Protocol

from watchline.app.config.settings import Configuration
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.checks import CheckResult, Request
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.work.queries import consumer_names

TICK = 0.1
"""Seconds for which a queue waits for a result, when it has none yet."""

_MAX_LOSSES = 5


class Finished(NamedTuple):
    """Checks that have left a queue."""

    results: Sequence[CheckResult] = ()
    lost: Sequence[Request] = ()
    """The requests whose job ended without a result, as when its worker died."""
    withdrawn: Sequence[Request] = ()
    """The requests to plan again. They do not count as failures of their sources."""
    wait: float = 0
    """Seconds to wait before the withdrawn requests are due again."""


class Plan(Protocol):
    def take_due(self, now: datetime, state: ReadModel) -> list[Request]:
        """The checks to begin. Each comes back through `received` or `retry`."""

    def received(self, results: Iterable[CheckResult]) -> None: ...

    def retry(self, requests: Iterable[Request], now: datetime) -> None:
        """Make these sources due again: their checks gave no result, through no fault of the sources."""


class CheckQueue(Protocol):
    @property
    def obstacle(self) -> str:
        """What stopped checks at the latest poll, if anything. The text names no source and no address."""

    @property
    def note(self) -> str:
        """How the queue is working, if not in the usual way. The text names no source and no address."""

    def configure(self, config: Configuration) -> list[Request]:
        """Use this configuration. Returns the requests that were made from the old one and have not been begun."""

    def submit(self, requests: Sequence[Request]) -> None: ...

    def poll(self) -> Iterator[Finished]:
        """Move the work along, and yield what has finished. Each result's check has been through the recorder."""

    def consume(self) -> None:
        """Do the consumers' work that falls to this process."""

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        """Leave to other processes the routes that they can deliver on, and return the rest."""

    def publish(self) -> None:
        """Publish the log's new events to subscribers."""

    def finish(self) -> Iterator[Finished]:
        """Complete the checks that this process has begun, and withdraw those that no process has begun."""


class Scheduler:
    def __init__(self, store: Store, plan: Plan, queue: CheckQueue) -> None:
        self._store = store
        self._plan = plan
        self._queue = queue
        self._losses: Counter[str] = Counter()
        """By source: how many of its checks in a row were lost."""
        self._begun: dict[str, Request] = {}
        """By source: the request that is in the queue."""
        self._follow_ups: list[Request] = []
        self.answers = 0
        """How many checks have come back from the queue."""

    @property
    def is_busy(self) -> bool:
        return bool(self._begun or self._follow_ups)

    def configure(self, config: Configuration) -> None:
        withdrawn, self._follow_ups = [*self._queue.configure(config), *self._follow_ups], []
        self._plan.retry(self._ended(withdrawn), times.now())

    def step(self) -> None:
        requests = [*self._follow_ups, *self._store.read(partial(self._plan.take_due, times.now()))]
        self._follow_ups = []
        self._begun.update((request.source.id, request) for request in requests)
        self._queue.submit(requests)
        for finished in self._queue.poll():
            self._tell_plan(finished)

    def drain(self) -> None:
        """Return once every recorded item has its consumers' results in the log."""
        self._queue.consume()
        for name in consumer_names():  # One at a time, since the classifier's results are work for the others.
            self._drain(name)

    def _drain(self, consumer: str) -> None:
        last = self._store.read(lambda state: state.log.position)
        while self._store.read(lambda state: state.work.pending(consumer, 1, last)):
            self.step()
            self._queue.consume()

    def finish(self) -> None:
        """Finish the running checks. One that needs a follow-up is dropped, and is made again at the next start."""
        for finished in self._queue.finish():
            self._plan.received([result for result in finished.results if not result.follow_up])
        self._queue.consume()

    def _ended(self, requests: Sequence[Request]) -> Sequence[Request]:
        for request in requests:
            self._begun.pop(request.source.id, None)
        return requests

    def _tell_plan(self, finished: Finished) -> None:
        """Give the plan the results. A lost check is retried, and fails if it keeps being lost, so someone notices."""
        results, again = [], []
        self.answers += sum(result.status != "unmade" for result in finished.results)
        for result in finished.results:
            request = self._begun.pop(result.source_id, None)
            if request and result.follow_up:
                self._follow_ups.append(request.followed_by(result.follow_up))
            else:
                results.append(result)
        for request in self._ended(finished.lost):
            self._losses[request.source.id] += 1
            if self._losses[request.source.id] < _MAX_LOSSES:
                again.append(request)
            else:
                reason = f"its fetch job was lost {_MAX_LOSSES} times; see the log of the process that fetches it"
                results.append(CheckResult.unmade(request, "error", reason))
        for result in results:
            self._losses.pop(result.source_id, None)
        self._plan.received(results)
        self._plan.retry(again, times.now())
        if finished.withdrawn:
            self._plan.retry(self._ended(finished.withdrawn), times.now() + timedelta(seconds=finished.wait))
