"""The queue of `serve` in a fleet: Redis while that works, and this process alone while it does not."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event

from redis import ResponseError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet import deliverer
from watchline.app.engine.fleet.coordinator import Coordinator
from watchline.app.engine.fleet.fallbacks import WarnAndWait
from watchline.app.engine.fleet.host_spacing import HostSpacing
from watchline.app.engine.fleet.recovery import Recovery, steady_seconds
from watchline.app.engine.fleet.redis_queue import RedisQueue
from watchline.app.engine.fleet.second_recorder import second_recorder
from watchline.app.engine.fleet.taken_checks import TakenChecks
from watchline.app.engine.fleet.taken_routes import TakenRoutes
from watchline.app.engine.local_checks import ThreadedChecks
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.engine.scheduler import Finished
from watchline.app.workspace import Workspace
from watchline.broker.streams import Streams
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import Request
from watchline.events.errors import TransportError, UnfitRedisError
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_NO_REDIS = "Redis cannot be used"


@contextmanager
def for_serve(
    workspace: Workspace, config: Configuration, recorder: Recorder, streams: Streams, stop: Event
) -> Iterator["ServeQueue"]:
    outage = None
    try:
        streams.verify()
    except UnfitRedisError:
        raise
    except TransportError as error:
        outage = error
    sources = counted(len(config.sources), "source")
    logger.info("serving %s on %s, namespace %s", sources, streams.address, streams.namespace)
    with streams.heartbeat("serve", is_down=bool(outage)), second_recorder(workspace, streams):
        queue = ServeQueue(workspace, config, recorder, streams, stop, outage)
        try:
            yield queue
        finally:
            queue.close()


class ServeQueue:
    def __init__(
        self,
        workspace: Workspace,
        config: Configuration,
        recorder: Recorder,
        streams: Streams,
        stop: Event,
        outage: TransportError | None = None,
    ) -> None:
        self._config = config
        self._recorder = recorder
        self._streams = streams
        self._spacing = HostSpacing(streams)
        self._checks = TakenChecks(recorder)
        self._routes = TakenRoutes(workspace, recorder)
        self._threads = ThreadedChecks(workspace, self._checks, self._spacing, stop)
        self._alone = LocalQueue(config, recorder, self._threads)
        self._fleet: RedisQueue | None = None
        self._former_fleet: RedisQueue | None = None
        self._recovery: Recovery | None = None
        self._switched_at = time.monotonic()
        self._steady = 0.0
        self._withdrawn: list[Request] = []
        self._waiting: list[Request] = []
        """The requests that wait for Redis to return, when `redis.take-over` is off."""
        if outage:
            self._take_over(outage)
        else:
            self._join_fleet()

    @property
    def obstacle(self) -> str:
        if self._fleet:
            return self._fleet.obstacle
        if not self._takes_over:
            return _NO_REDIS
        if not (put_off := self._checks.put_off):
            return ""
        paused = self._recorder.store.read(lambda state: state.sources.paused())
        is_stopped = all(one.id in put_off or one.id in paused or one.is_push for one in self._config.sources)
        return f"{_NO_REDIS}, and serve can read no source without the workers" if is_stopped else ""

    @property
    def note(self) -> str:
        if self._fleet:
            return ""
        if not self._takes_over:
            return f"{_NO_REDIS}, so the fleet's work waits"
        left = (("source", len(self._checks.put_off)), ("route", len(self._routes.put_off)))
        failing = " and ".join(counted(count, name) for name, count in left if count)
        return f"{_NO_REDIS}, so serve does the fleet's work itself" + f", except for {failing}" * bool(failing)

    @property
    def _takes_over(self) -> bool:
        return self._config.settings.redis.take_over

    def configure(self, config: Configuration) -> list[Request]:
        self._config = config
        listed = {source.id for source in config.sources}
        self._checks.put_off = {name: one for name, one in self._checks.put_off.items() if name in listed}
        self._routes.put_off.clear()
        withdrawn = [*self._alone.configure(config), *self._waiting, *self._withdrawn]
        self._waiting, self._withdrawn = [], []
        self._checks.forget(withdrawn)
        return withdrawn + (self._fleet.configure(config) if self._fleet else [])

    def submit(self, requests: Sequence[Request]) -> None:
        if self._fleet:
            self._fleet.submit(requests)
        elif self._takes_over:
            self._checks.take(requests)
            self._alone.submit(requests)
        else:
            self._waiting += (request for request in requests if not request.source.is_local)
            self._alone.submit([request for request in requests if request.source.is_local])

    def poll(self) -> Iterator[Finished]:
        try:
            for finished in (self._fleet or self._alone).poll():
                yield from self._checks.sorted_out(finished, has_fleet=bool(self._fleet))
        except TransportError as error:
            self._take_over(error)
        if self._recovery and self._recovery.is_done():
            self._hand_back()
        if withdrawn := self._withdrawn:
            self._withdrawn = []
            yield Finished(withdrawn=withdrawn)

    def consume(self) -> None:
        if not self._fleet and self._takes_over:
            self._alone.consume()

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        if self._fleet:
            # A message that is still being sent from here must not be offered to a deliverer too.
            if not self._routes.threads.busy():
                return self._fleet.hand_over(routes)
        # After OFFER_SECONDS, no deliverer will start a batch that Redis still holds.
        elif self._takes_over and time.monotonic() - self._switched_at > deliverer.OFFER_SECONDS:
            self._routes.ending.clear()
            self._routes.step([route for route in routes if not route.is_local])
        return [route for route in routes if route.is_local]

    def publish(self) -> None:
        if self._fleet:
            with suppress(TransportError):  # The next start publishes the rest.
                self._fleet.publish()

    def finish(self) -> Iterator[Finished]:
        self.close()
        for finished in (self._fleet or self._alone).finish():
            yield from self._checks.sorted_out(finished, has_fleet=True)

    def close(self) -> None:
        self._routes.ending.set()
        self._routes.threads.join()
        if self._recovery:
            self._recovery.end()

    def _join_fleet(self) -> None:
        """Open a queue on Redis. Each queue has a new name, so that workers drop the jobs from before an outage."""
        fallback = WarnAndWait(self._config, self._streams)
        self._fleet = RedisQueue(self._config, self._recorder, self._threads, self._spacing, self._streams, fallback)

    def _take_over(self, error: TransportError) -> None:
        then = "serve does the fleet's work itself" if self._takes_over else "the fleet's work waits"
        logger.warning("%s. Until it works again, %s", error, then)
        if self._fleet:
            self._withdrawn += self._fleet.abandon()
        self._fleet, self._former_fleet = None, self._fleet
        self._spacing.leave()
        self._routes.put_off.clear()
        self._steady = steady_seconds(self._steady, time.monotonic() - self._switched_at)
        self._switched_at = time.monotonic()
        self._recovery = Recovery(self._catch_redis_up, self._steady)

    def _catch_redis_up(self) -> None:
        """Bring Redis up to date with the log.

        This runs on the recovery's thread. A full Redis is emptied of this process's jobs and of whatever the log can
        supply again.
        """
        self._streams.verify()
        with self._streams.errors():
            if self._former_fleet:
                with suppress(ResponseError):
                    self._former_fleet.leave()
                self._former_fleet = None
            Coordinator(self._streams, self._recorder, self._config).step(deliver=False)

    def _hand_back(self) -> None:
        logger.info("Redis is back, and its streams have caught up; the fleet does the work again")
        self._routes.ending.set()
        unbegun = self._threads.take_waiting()
        self._checks.forget(unbegun)
        self._withdrawn += [*unbegun, *self._checks.release(), *self._waiting]
        self._waiting, self._recovery, self._switched_at = [], None, time.monotonic()
        self._join_fleet()
