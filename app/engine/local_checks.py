"""The checks that a process makes and records itself: in the caller's thread, or on threads of their own."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from queue import Empty, Queue
from threading import Event

from watchline.app.engine.scheduler import Finished
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import Request
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import Spacing

_MAX_THREADS = 32


class LocalChecks:
    """Makes checks in the caller's thread, where Ctrl-C and errors reach the caller at once."""

    def __init__(self, workspace: Workspace, recorder: Recorder, spacing: Spacing, stop: Event | None = None) -> None:
        self._check_all = partial(
            check_all, spacing=spacing, workspace=workspace.root, stop=stop, checkers=workspace.checkers
        )
        self._recorder = recorder
        self.waiting: list[Request] = []

    def submit(self, requests: Sequence[Request]) -> None:
        self.waiting += requests

    def take_waiting(self) -> list[Request]:
        waiting, self.waiting = self.waiting, []
        return waiting

    def collect(self, wait: float = 0) -> Iterator[Finished]:
        return self._check(self.take_waiting())

    def join(self) -> None:
        """Wait for the checks that have begun. This class runs none in the background, so it returns at once."""

    def _check(self, requests: Sequence[Request]) -> Iterator[Finished]:
        with closing(self._check_all(requests)) as batches:
            for checks in batches:
                yield Finished(self._recorder.record_checks(checks))


class ThreadedChecks(LocalChecks):
    """Makes checks on threads, so that a slow source delays none that falls due later."""

    def __init__(self, workspace: Workspace, recorder: Recorder, spacing: Spacing, stop: Event) -> None:
        super().__init__(workspace, recorder, spacing, stop)
        self._threads = Threads()
        # Not SimpleQueue, whose `get` waits for ever if the timeout runs out while a signal is handled.
        self._finished: Queue[Finished] = Queue()

    def submit(self, requests: Sequence[Request]) -> None:
        super().submit(requests)
        if self.waiting and len(self._threads.busy()) < _MAX_THREADS:
            job = self.take_waiting()
            self._threads.start(job[0].check_id, partial(self._check_on_thread, job))

    def collect(self, wait: float = 0) -> Iterator[Finished]:
        with suppress(Empty):
            yield self._finished.get(timeout=wait)
            while True:
                yield self._finished.get_nowait()

    def join(self) -> None:
        self._threads.join()

    def _check_on_thread(self, requests: Sequence[Request]) -> None:
        left = {request.check_id: request for request in requests}
        try:
            for finished in self._check(requests):
                for result in finished.results:
                    del left[result.check_id]
                self._finished.put(finished)
        finally:
            self._finished.put(Finished(lost=list(left.values())))
