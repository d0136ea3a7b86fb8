"""Where `serve` has its checks made: on threads of its own, or by the fleet."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event
from typing import Protocol

from watchline.app.config.settings import Configuration
from watchline.app.engine.inline import InlineRunner
from watchline.app.engine.planner import Planner
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import CheckResult, Request
from watchline.producers.http.spacing import Spacing

TICK = 0.1
_LANES = 32


class Fetching(Protocol):
    def configure(self, config: Configuration) -> None: ...

    def keeps(self, route: Route) -> bool:
        """Whether `serve` itself delivers on this route."""

    def step(self, requests: Sequence[Request]) -> None:
        """Start these checks, and spend up to a tick on whatever comes back."""

    def finish(self) -> None:
        """Complete what is in hand."""

    def announce(self) -> None: ...


class OwnFetching:
    def __init__(
        self, workspace: Workspace, recorder: Recorder, planner: Planner, spacing: Spacing, stop: Event
    ) -> None:
        self._runner_for = partial(InlineRunner, workspace, recorder=recorder, spacing=spacing)
        self._planner = planner
        self._stop = stop
        self._threads = Threads()
        self._news: SimpleQueue[tuple[list[CheckResult], list[Request]]] = SimpleQueue()

    def configure(self, config: Configuration) -> None:
        self._runner = self._runner_for(config)

    def keeps(self, route: Route) -> bool:
        return True

    def step(self, requests: Sequence[Request]) -> None:
        self.start(requests)
        self.collect(TICK)
        self._runner.settle()

    def start(self, requests: Sequence[Request]) -> None:
        if len(self._threads.busy()) >= _LANES:
            self._planner.abandoned(requests, times.now())
        elif requests:
            self._threads.start(requests[0].check_id, partial(self._check, requests))

    def collect(self, wait: float = 0) -> None:
        with suppress(Empty):
            while True:
                receipts, unmade = self._news.get(timeout=wait) if wait else self._news.get_nowait()
                self._planner.received(receipts)
                self._planner.abandoned(unmade, times.now())
                wait = 0

    def join(self) -> None:
        self._threads.join()
        self.collect()

    def finish(self) -> None:
        self.join()
        self._runner.settle()

    def announce(self) -> None:
        """Inline subscribers read the log."""

    def _check(self, requests: Sequence[Request]) -> None:
        left = {request.check_id: request for request in requests}
        try:
            for receipts in self._runner.check(requests, self._stop):
                for receipt in receipts:
                    del left[receipt.check_id]
                self._news.put((receipts, []))
        finally:
            self._news.put(([], list(left.values())))
