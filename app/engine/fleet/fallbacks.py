"""What the log's host does when a part of its fleet is missing: `run` stands in for it, and `serve` warns and waits."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet.fetch_job import check_allowed
from watchline.app.engine.fleet.gatekeeper import Gatekeeper
from watchline.app.engine.fleet.group_consumer import GroupConsumer
from watchline.app.engine.threads import Threads
from watchline.broker.dispatch import Dispatcher
from watchline.broker.heartbeats import LIFETIME, Heartbeat, Process, count_role
from watchline.broker.jobs import FetchWorker
from watchline.broker.outages import through_failover
from watchline.broker.streams import Streams
from watchline.consumers.registry import consumers
from watchline.events.errors import TransportError
from watchline.projections.work.queries import consumer_names

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Fallback:
    def using_redis(self, call: Callable[[], T]) -> T:
        """Make the call. An outage that is not waited out is raised as a TransportError."""
        raise NotImplementedError

    def coordinates(self, processes: Sequence[Process]) -> bool:
        return True

    def step(self, processes: Sequence[Process], jobs: Dispatcher) -> None:
        """Called at each poll, with the processes that are alive."""
        raise NotImplementedError

    def configure(self, config: Configuration) -> None:
        """Called when the configuration has been edited."""

    def consume(self) -> None:
        """Do the work of the consumers that are missing, if this process stands in for them."""

    def delivers(self) -> bool:
        """Whether this process delivers on every route itself."""
        return False

    def leave(self) -> None:
        """Remove from Redis the worker and consumer names that this process used as a stand-in."""


class StandIn(Fallback):
    """Does the work of each missing role, so `run` works with any part of a fleet. Waits out a Redis failover."""

    def __init__(self, config: Configuration, streams: Streams, heartbeat: Heartbeat, checkers: Path) -> None:
        self._streams = streams
        check = partial(check_allowed, Gatekeeper(lambda: config), checkers, None)
        self._worker = FetchWorker(streams, heartbeat, check)
        self._threads = Threads()
        self._members = [GroupConsumer(streams, one, heartbeat.name) for one in consumers(lambda: config.rules)]

    def using_redis(self, call: Callable[[], T]) -> T:
        return through_failover(self._streams, call)

    def coordinates(self, processes: Sequence[Process]) -> bool:
        return not count_role("serve", processes)

    def step(self, processes: Sequence[Process], jobs: Dispatcher) -> None:
        if not jobs.outstanding:
            self._threads.join()
        elif not count_role("worker", processes) and not self._threads.busy():
            self._threads.start("worker", partial(self._work, jobs))

    def consume(self) -> None:
        processes = self._streams.processes()
        for member in self._members:
            while not count_role(member.consumer.name, processes) and member.step():
                pass

    def delivers(self) -> bool:
        return not count_role("delivery", self.using_redis(self._streams.processes))

    def leave(self) -> None:
        self._worker.leave()
        for member in self._members:
            member.leave()

    def _work(self, jobs: Dispatcher) -> None:
        """Take fetch jobs. This runs on a thread, so each check is recorded and shown before its job ends."""
        with suppress(RedisError, TransportError):  # The main thread meets the outage too, and reports it.
            while jobs.outstanding and self._worker.take_one():
                pass


class WarnAndWait(Fallback):
    """Warns once each time that a role falls silent. A new instance after each outage restarts the timers."""

    def __init__(self, config: Configuration, streams: Streams) -> None:
        self._streams = streams
        self._last_seen: dict[str, float | None] = {}
        """When each needed role was last alive, or None once its absence has been logged."""
        self.configure(config)

    def using_redis(self, call: Callable[[], T]) -> T:
        with self._streams.errors():
            return call()

    def configure(self, config: Configuration) -> None:
        needed = list(consumer_names())
        if not all(route.is_local for route in config.settings.route):
            needed.append("delivery")
        self._last_seen = {role: self._last_seen.get(role, time.monotonic()) for role in (*needed, "worker")}

    def step(self, processes: Sequence[Process], jobs: Dispatcher) -> None:
        now = time.monotonic()
        for role, seen in self._last_seen.items():
            if count_role(role, processes):
                self._last_seen[role] = now
            elif seen is not None and now - seen > LIFETIME:
                command = role if role == "worker" else f"consume {role}"
                logger.warning("no %s is running, so its work waits; start `watchline %s`", role, command)
                self._last_seen[role] = None
