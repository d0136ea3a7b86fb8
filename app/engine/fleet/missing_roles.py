"""What is done about a role that no live process plays: `run` plays it, and `serve` warns."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet.fetch_job import check_allowed
from watchline.app.engine.fleet.gatekeeper import Gatekeeper
from watchline.app.engine.fleet.group_consumer import Member
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.broker.dispatch import Dispatcher
from watchline.broker.heartbeats import LIFETIME, Heartbeat, Process, count_role
from watchline.broker.jobs import FetchWorker
from watchline.broker.streams import Streams
from watchline.consumers.registry import consumers
from watchline.events.errors import TransportError

logger = logging.getLogger(__name__)


class MissingRoles(Protocol):
    def configure(self, config: Configuration) -> None: ...

    def step(self, processes: Sequence[Process]) -> None:
        """Called while checks are under way, with the processes that are alive."""

    def consume(self, processes: Sequence[Process]) -> bool:
        """Called after the checks, as without Redis. Returns whether it did the work of any missing consumer."""

    def note_outage(self) -> None:
        """Called while Redis is away."""

    def leave(self) -> None:
        """Take out of Redis the names under which roles were played."""


class StandIns(MissingRoles):
    """For `run`, which so works with a whole fleet, part of one or none."""

    def __init__(
        self, workspace: Workspace, config: Configuration, streams: Streams, heartbeat: Heartbeat, jobs: Dispatcher
    ) -> None:
        self._config = config
        self._jobs = jobs
        check = partial(check_allowed, Gatekeeper(lambda: self._config), workspace.checkers, None)
        self._worker = FetchWorker(streams, heartbeat, check)
        self._threads = Threads()
        self._members = [Member(streams, one, heartbeat.name) for one in consumers(lambda: self._config.rules)]

    def configure(self, config: Configuration) -> None:
        self._config = config

    def step(self, processes: Sequence[Process]) -> None:
        if not self._jobs.outstanding:
            self._threads.join()
        elif not count_role("worker", processes) and not self._threads.busy():
            self._threads.start("worker", self._work)

    def consume(self, processes: Sequence[Process]) -> bool:
        worked = False
        for member in self._members:
            while not count_role(member.consumer.name, processes) and member.step():
                worked = True
        return worked

    def note_outage(self) -> None:
        """An outage ends a run."""

    def leave(self) -> None:
        self._worker.leave()
        for member in self._members:
            member.leave()

    def _work(self) -> None:
        """On a thread, so that each check is recorded, and shown as progress, while its job goes on."""
        with suppress(RedisError, TransportError):  # The main thread meets the outage too, and reports it.
            while self._jobs.outstanding and self._worker.take_one():
                pass


class RoleWarnings(MissingRoles):
    """For `serve`. It warns once each time that a role falls silent."""

    def __init__(self, config: Configuration) -> None:
        self._last_seen: dict[str, float | None] = {}
        """By role that is needed. None once it has been warned of."""
        self.configure(config)

    def configure(self, config: Configuration) -> None:
        needed = [consumer.name for consumer in consumers(lambda: config.rules)]
        if not all(route.is_local for route in config.settings.route):
            needed.append("delivery")
        self._last_seen = {role: self._last_seen.get(role, time.monotonic()) for role in (*needed, "worker")}

    def step(self, processes: Sequence[Process]) -> None:
        now = time.monotonic()
        for role, seen in self._last_seen.items():
            if count_role(role, processes):
                self._last_seen[role] = now
            elif seen is not None and now - seen > LIFETIME:
                command = role if role == "worker" else f"consume {role}"
                logger.warning("no %s is running, so its work waits; start `watchline %s`", role, command)
                self._last_seen[role] = None

    def consume(self, processes: Sequence[Process]) -> bool:
        return False

    def note_outage(self) -> None:
        """No process can send a heartbeat while Redis is away, so a silence counts from its return."""
        self._last_seen |= {role: time.monotonic() for role, seen in self._last_seen.items() if seen is not None}

    def leave(self) -> None:
        """It played no role."""
