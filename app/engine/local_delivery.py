"""Delivery from the log's host, with the log as the only queue."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import islice
from threading import Event, Lock

from filelock import FileLock, Timeout

from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.messages import Batch, due_batch
from watchline.consumers.delivery.retries import due
from watchline.consumers.delivery.routes import Route
from watchline.consumers.delivery.sending import send_batch
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Result
from watchline.events.routing import route_consumer
from watchline.projections.read_model import ReadModel
from watchline.system.files import storage
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_RETRY_WINDOW = timedelta(seconds=3)
"""A run waits for retries that fall due within this time, and leaves later ones to the next run."""
_REST_SECONDS = 30
"""How long a route pauses after a local error, such as a full disk."""


def due_by(routes: Sequence[Route], moment: str, most: int | None, state: ReadModel) -> list[Route]:
    behind = state.work.routes_behind()
    return list(islice((one for one in routes if one.name in behind and due(one, moment, state, 1)), most))


class DeliveryWorkers:
    """A thread for each route that has something due."""

    def __init__(self, workspace: Workspace, recorder: Recorder, stop: Event | None = None) -> None:
        self._workspace = workspace
        self._recorder = recorder
        self._stop = stop or Event()
        self.threads = Threads()
        self._failed = False
        self._routes: Sequence[Route] = ()
        """The routes that were given to the latest `step`."""
        self._unrecorded: dict[str, Result] = {}
        """By route: a result that could not be recorded. Its message still looks due, and must not be sent again."""
        self._using_store = Lock()
        """Lets one thread at a time use the store. A hundred threads in SQLite at once spend their time on the GIL."""

    def step(self, routes: Sequence[Route]) -> None:
        self._routes, busy = routes, self.threads.busy()
        if idle := [route for route in routes if route.name not in busy]:
            for route in self._recorder.store.read(partial(due_by, idle, times.stamp(times.now()), None)):
                self.threads.start(route.name, partial(self._deliver, route))

    def finish(self, routes: Sequence[Route], step: Callable[[], object]) -> None:
        """Call `step` until these routes have nothing due within the retry window, and warn of what is left."""
        soon = times.stamp(times.now() + _RETRY_WINDOW)
        store = self._recorder.store

        def has_due(state: ReadModel) -> bool:
            # Check against the current time too. Compared with `soon` alone, an attempt made minutes later would seem
            # to come from a wrong clock, and its back-off would be ignored.
            moment = times.stamp(times.now() + _RETRY_WINDOW)
            return bool(due_by(due_by(routes, soon, None, state), moment, 1, state))

        try:
            while not self._failed and store.read(has_due):
                step()
                time.sleep(0.02)
            # Let running batches finish: the second message of a probe may be the one that gets through.
            while not self._failed and self.threads.busy():
                time.sleep(0.02)
        finally:
            self._stop.set()
        self.threads.join()
        pending = store.read(lambda state: state.work.pending_counts())
        for route in routes:
            if count := pending.get(route_consumer(route.name)):
                cap = f" (it sends {route.hourly_cap} an hour at most)" if route.hourly_cap else ""
                waiting = counted(count, "delivery waits", "deliveries wait")
                logger.warning("route %s: %s for the next run%s", route.name, waiting, cap)

    def _next_batch(self, route: Route) -> Batch | None:
        with self._using_store:
            return self._recorder.store.read(partial(due_batch, route, times.stamp(times.now())))

    def _keep(self, route: Route, result: Result) -> None:
        self._unrecorded[route.name] = result
        self._record(route)

    def _record(self, route: Route) -> None:
        if result := self._unrecorded.get(route.name):
            with self._using_store:
                self._recorder.record_results([result])
            del self._unrecorded[route.name]

    def _deliver(self, route: Route) -> None:
        lock = self._workspace.lock(f"route-{route.name}")
        try:
            # If the lock is held, another run is sending these same messages.
            with storage("write", lock), suppress(Timeout), FileLock(lock, timeout=0):
                self._record(route)
                while batch := self._next_batch(route):
                    for result in send_batch(batch, self._workspace.root):
                        self._keep(route, result)
                        # After an edit of the route, the next step sends the rest to its new receiver.
                        if self._stop.is_set() or route not in self._routes:
                            return
        except BaseException:
            self._failed = True
            self._stop.wait(_REST_SECONDS)
            raise
