"""The queue on Redis: checks are RQ jobs, and consumers read streams. Files and other local sources are read here."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, zip_longest

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet.coordinator import Coordinator
from watchline.app.engine.fleet.fallbacks import Fallback, StandIn
from watchline.app.engine.fleet.host_spacing import HostSpacing
from watchline.app.engine.local_checks import LocalChecks
from watchline.app.engine.scheduler import TICK, Finished
from watchline.app.workspace import Workspace
from watchline.broker.dispatch import Dispatcher
from watchline.broker.heartbeats import count_role, process_name
from watchline.broker.outages import through_failover
from watchline.broker.streams import Streams
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import CheckResult, Request
from watchline.producers.fetcher import by_host
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_LOST_JOB_SEARCH_SECONDS = 0.5
_ENQUEUED_AT_ONCE = 5000


@contextmanager
def for_run(
    workspace: Workspace, config: Configuration, recorder: Recorder, streams: Streams
) -> Iterator["RedisQueue"]:
    through_failover(streams, streams.verify, is_first=True)
    with streams.errors(), streams.heartbeat("run") as heartbeat:
        streams.bind(recorder.store.read(lambda state: state.log.log_id))
        checks = LocalChecks(workspace, recorder, spacing := HostSpacing(streams))
        fallback = StandIn(config, streams, heartbeat, workspace.checkers)
        queue = RedisQueue(config, recorder, checks, spacing, streams, fallback)
        try:
            yield queue
        except KeyboardInterrupt:
            with suppress(RedisError):
                queue.leave()
            raise
        fallback.using_redis(queue.leave)


class RedisQueue:
    note = ""

    def __init__(
        self,
        config: Configuration,
        recorder: Recorder,
        checks: LocalChecks,
        spacing: HostSpacing,
        streams: Streams,
        fallback: Fallback,
    ) -> None:
        self._recorder = recorder
        self._checks = checks
        self._streams = streams
        self._spacing = spacing
        self._fallback = fallback
        self._jobs = Dispatcher(streams, process_name())
        self._coordinator = Coordinator(streams, recorder, config)
        self._waiting: list[Request] = []
        self._has_submitted = False
        """Whether the latest `submit` had any requests. If so, the next poll does not wait."""
        self._has_handed_over = False
        """Whether routes were left to the fleet's deliverers. If so, each poll offers them what is due."""
        self._searched_at = 0.0
        self._lost: list[Request] = []
        self.obstacle = ""

    def configure(self, config: Configuration) -> list[Request]:
        self._coordinator = Coordinator(self._streams, self._recorder, config)
        self._fallback.configure(config)
        waiting, self._waiting = self._waiting, []
        return waiting + self._checks.take_waiting()

    def submit(self, requests: Sequence[Request]) -> None:
        self._waiting += (request for request in requests if not request.source.is_local)
        self._checks.submit([request for request in requests if request.source.is_local])
        self._has_submitted = bool(requests)

    def poll(self) -> Iterator[Finished]:
        results = self._fallback.using_redis(self._step)
        lost, self._lost = self._lost, []
        yield Finished(results, lost)
        yield from self._checks.collect()

    def consume(self) -> None:
        self._fallback.using_redis(self._fallback.consume)

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        self._has_handed_over = not self._fallback.delivers()
        return [route for route in routes if route.is_local or not self._has_handed_over]

    def publish(self) -> None:
        self._fallback.using_redis(self._coordinator.broadcast.publish)

    def finish(self) -> Iterator[Finished]:
        self._checks.join()
        yield from self._checks.collect()
        with suppress(RedisError):
            self._coordinator.step(deliver=False)
            yield Finished(self._jobs.collect())
            self.leave()

    def leave(self) -> None:
        """Withdraw the jobs that no worker has taken, and remove this process's names from Redis."""
        self._jobs.close()
        self._fallback.leave()

    def abandon(self) -> list[Request]:
        """Give up after a Redis failure, and return every request for the workers that has not been yielded yet."""
        return [*self._waiting, *self._jobs.abandon(), *self._lost]

    def _step(self) -> list[CheckResult]:
        self._spacing.share()
        processes = self._streams.processes()
        wait = 0 if self._has_submitted or self._can_enqueue() else TICK
        if self._fallback.coordinates(processes):
            self._coordinator.step(wait, deliver=self._has_handed_over)
            wait = 0
        if self._can_enqueue():
            self._enqueue(count_role("worker", processes))
        self._lost += self._find_lost()
        self._fallback.step(processes, self._jobs)
        results = self._jobs.collect(wait)
        needs_worker = self._jobs.outstanding and not count_role("worker", processes)
        self.obstacle = "checks are due, and no worker is running" if needs_worker else ""
        return results

    def _can_enqueue(self) -> bool:
        """Hold requests back while earlier jobs are queued: busy workers then get a few large jobs, which is faster."""
        return bool(self._waiting) and not (self._jobs.outstanding and self._jobs.queued())

    def _enqueue(self, workers: int) -> None:
        # A job fetches its hosts in parallel, so each job gets as many different hosts as it can.
        taken, self._waiting = self._waiting[:_ENQUEUED_AT_ONCE], self._waiting[_ENQUEUED_AT_ONCE:]
        mixed = [request for request in chain(*zip_longest(*by_host(taken))) if request]
        self._jobs.submit(mixed, workers)

    def _find_lost(self) -> list[Request]:
        if time.monotonic() - self._searched_at < _LOST_JOB_SEARCH_SECONDS:
            return []
        self._searched_at = time.monotonic()
        lost = self._jobs.lost(self._streams.processes())
        if lost:
            checks = counted(len(lost), "check was", "checks were")
            logger.warning("%s lost with a worker or with Redis, and will be made again", checks)
        return lost
