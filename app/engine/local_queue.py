"""The queue of a process that does everything itself. Its consumers and subscribers read the log."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event

from watchline.app.config.settings import Configuration
from watchline.app.engine.scheduler import TICK, Finished
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers, pending_causes
from watchline.events.checks import Request
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import Spacing

_CONSUMER_BATCH = 2000
_MAX_THREADS = 32


class LocalQueue:
    """With `stop`, as in `serve`, checks are made on threads, so that a slow source delays no later one.

    Without it they are made in the caller's thread, where Ctrl-C and errors reach the caller at once.
    """

    def __init__(
        self, workspace: Workspace, config: Configuration, recorder: Recorder, spacing: Spacing, stop: Event | None
    ) -> None:
        self._workspace = workspace
        self._config = config
        self._recorder = recorder
        self._spacing = spacing
        self._stop = stop
        self._waiting: list[Request] = []
        self._threads = Threads()
        self._finished: SimpleQueue[Finished] = SimpleQueue()

    def configure(self, config: Configuration) -> list[Request]:
        self._config = config
        return self._take_waiting()

    def submit(self, requests: Sequence[Request]) -> None:
        self._waiting += requests
        if self._stop and self._waiting and len(self._threads.busy()) < _MAX_THREADS:
            job = self._take_waiting()
            self._threads.start(job[0].check_id, partial(self._check_on_thread, job))

    def poll(self) -> Iterator[Finished]:
        yield from self.collect(TICK)
        if self._stop:
            self.drain()

    def collect(self, wait: float = 0) -> Iterator[Finished]:
        """Only the checks' part of `poll`."""
        if not self._stop:
            yield from self._check(self._take_waiting())
            return
        with suppress(Empty):
            yield self._finished.get(timeout=wait)
            while True:
                yield self._finished.get_nowait()

    def drain(self) -> None:
        for consumer in consumers(lambda: self._config.rules):
            while causes := self._recorder.store.read(partial(pending_causes, consumer.name, _CONSUMER_BATCH, None)):
                self._recorder.record_results(consumer.results(causes))

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        return routes

    def publish(self) -> None:
        """Subscribers read the log itself."""

    def join(self) -> Iterator[Finished]:
        """Only the checks' part of `finish`."""
        self._threads.join()
        return self.collect()

    def finish(self) -> Iterator[Finished]:
        yield from self.join()
        self.drain()

    def _take_waiting(self) -> list[Request]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _check(self, requests: Sequence[Request]) -> Iterator[Finished]:
        workspace = self._workspace
        with closing(check_all(requests, self._spacing, workspace.root, self._stop, workspace.checkers)) as batches:
            for checks in batches:
                yield Finished(self._recorder.record_checks(checks))

    def _check_on_thread(self, requests: Sequence[Request]) -> None:
        left = {request.check_id: request for request in requests}
        try:
            for finished in self._check(requests):
                for result in finished.results:
                    del left[result.check_id]
                self._finished.put(finished)
        finally:
            self._finished.put(Finished(lost=list(left.values())))
