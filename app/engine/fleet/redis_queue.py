"""The queue on Redis: checks are RQ jobs, and consumers read streams. Files and the like are checked here."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, zip_longest
from threading import Event

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet.coordinator import Coordinator
from watchline.app.engine.fleet.missing_roles import MissingRoles, RoleWarnings, StandIns
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.engine.scheduler import TICK, Finished
from watchline.app.workspace import Workspace
from watchline.broker.dispatch import Dispatcher
from watchline.broker.heartbeats import Heartbeat, Process, count_role
from watchline.broker.outages import Outages
from watchline.broker.spacing import SharedSpacing
from watchline.broker.streams import Streams
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers
from watchline.events.checks import CheckResult, Request
from watchline.producers.fetcher import by_host
from watchline.producers.http.spacing import PATIENCE
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_LOST_JOB_SEARCH_SECONDS = 0.5


@contextmanager
def open_redis_queue(
    workspace: Workspace, config: Configuration, recorder: Recorder, url: str, stop: Event | None
) -> Iterator["RedisQueue"]:
    with Streams.at(url, config.settings.namespace) as streams:
        if stop:
            Outages(streams, stop).connect()
            with streams.heartbeat("serve") as heartbeat:
                sources = counted(len(config.sources), "source")
                logger.info("serving %s on %s, namespace %s", sources, streams.address, streams.namespace)
                yield RedisQueue(workspace, config, recorder, streams, heartbeat, stop)
            return
        streams.verify()
        with streams.errors(), streams.heartbeat("run") as heartbeat:
            streams.bind(recorder.store.read(lambda state: state.log.log_id))
            queue = RedisQueue(workspace, config, recorder, streams, heartbeat, None)
            try:
                yield queue
            except KeyboardInterrupt:
                with suppress(RedisError):
                    queue.leave()
                raise
            queue.leave()


class RedisQueue:
    """With `stop`, as in `serve`, it waits out a Redis outage, and warns of a role that no process plays.

    Without it, as in `run`, an outage is an error, and it plays such roles itself.
    """

    def __init__(
        self,
        workspace: Workspace,
        config: Configuration,
        recorder: Recorder,
        streams: Streams,
        heartbeat: Heartbeat,
        stop: Event | None,
    ) -> None:
        self._config = config
        self._recorder = recorder
        self._streams = streams
        self._is_serve = stop is not None
        self._outages = Outages(streams, stop) if stop else None
        self._local = LocalQueue(workspace, config, recorder, SharedSpacing(streams, PATIENCE), stop)
        self._jobs = Dispatcher(streams, heartbeat.name)
        self._coordinator = Coordinator(streams, recorder, config)
        self._missing_roles: MissingRoles = (
            RoleWarnings(config) if stop else StandIns(workspace, config, streams, heartbeat, self._jobs)
        )
        self._waiting: list[Request] = []
        self._searched_at = 0.0

    def configure(self, config: Configuration) -> list[Request]:
        self._config = config
        self._coordinator = Coordinator(self._streams, self._recorder, config)
        self._missing_roles.configure(config)
        waiting, self._waiting = self._waiting, []
        return waiting + self._local.configure(config)

    def submit(self, requests: Sequence[Request]) -> None:
        self._local.submit([request for request in requests if request.source.is_local])
        self._waiting += (request for request in requests if not request.source.is_local)

    def poll(self) -> Iterator[Finished]:
        results: list[CheckResult] = []
        lost: list[Request] = []
        with self._outages.ridden_out() if self._outages else nullcontext():
            processes = self._streams.processes()
            wait = TICK if (self._is_serve or self._jobs.outstanding) and not self._can_enqueue() else 0
            if self._is_coordinator(processes):
                self._coordinator.step(wait, deliver=self._is_serve)
                wait = 0
            if self._can_enqueue():
                self._enqueue(count_role("worker", processes))
            results = self._jobs.collect(wait)
            lost = self._find_lost()
            self._missing_roles.step(processes)
        yield Finished(results, lost)
        if self._outages and self._outages.is_down:
            self._missing_roles.note_outage()
        yield from self._local.collect()

    def drain(self) -> None:
        store = self._recorder.store
        last = store.read(lambda state: state.log.position)
        names = [consumer.name for consumer in consumers(lambda: self._config.rules)]

        def is_pending(state: ReadModel) -> bool:
            return any(state.work.pending(name, 1, last) for name in names)

        while store.read(is_pending):
            if not self._play_missing_roles():
                time.sleep(TICK / 2)

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        if not self._is_serve:  # `serve` hands out batches at every poll, whether or not anyone takes them.
            has_deliverer = bool(count_role("delivery", self._streams.processes()))
            self._coordinator.step(deliver=has_deliverer)
            if not has_deliverer:
                return routes
        return [route for route in routes if route.is_local]

    def publish(self) -> None:
        if self._is_serve:
            with suppress(RedisError):
                self._coordinator.broadcast.publish()
        else:
            self._coordinator.broadcast.publish()
            self._play_missing_roles()

    def finish(self) -> Iterator[Finished]:
        yield from self._local.join()
        with suppress(RedisError):
            self._coordinator.step(deliver=False)
            yield Finished(self._jobs.collect())
            self.leave()

    def leave(self) -> None:
        """Withdraw the jobs that no worker has taken, and take this process's names out of Redis."""
        self._jobs.close()
        self._missing_roles.leave()

    def _is_coordinator(self, processes: Sequence[Process]) -> bool:
        return self._is_serve or not count_role("serve", processes)

    def _play_missing_roles(self) -> bool:
        """Returns whether there was anything to do."""
        processes = self._streams.processes()
        coordinated = self._is_coordinator(processes) and self._coordinator.step(deliver=False)
        return self._missing_roles.consume(processes) or coordinated

    def _can_enqueue(self) -> bool:
        """Requests wait while earlier jobs do: busy workers then get a few large jobs, which they fetch faster."""
        return bool(self._waiting) and not (self._jobs.outstanding and self._jobs.queued())

    def _enqueue(self, workers: int) -> None:
        # A job fetches its hosts in parallel, so each job gets as many different hosts as it can.
        mixed = [request for request in chain(*zip_longest(*by_host(self._waiting))) if request]
        self._waiting = []
        self._jobs.submit(mixed, workers)

    def _find_lost(self) -> list[Request]:
        if time.monotonic() - self._searched_at < _LOST_JOB_SEARCH_SECONDS:
            return []
        self._searched_at = time.monotonic()
        lost = self._jobs.lost(self._streams.processes())
        if lost and self._is_serve:
            checks = counted(len(lost), "check was", "checks were")
            logger.warning("%s lost with a worker or with Redis, and will be made again", checks)
        return lost
