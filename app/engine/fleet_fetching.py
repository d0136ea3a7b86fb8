"""`serve` on Redis: it queues jobs and is the fleet's hub. Only files and the like are checked here."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.coordinator import Coordinator
from watchline.app.engine.dispatch import Dispatch
from watchline.app.engine.fetching import TICK, OwnFetching
from watchline.app.engine.on_redis import playing
from watchline.app.engine.outages import Outages
from watchline.app.engine.planner import Planner
from watchline.app.engine.shared_spacing import SharedSpacing
from watchline.app.workspace import Workspace
from watchline.broker.heartbeats import LIFETIME, Heartbeat, Process
from watchline.broker.streams import Streams
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Request
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_SURVEY_SECONDS = 0.5
_COMMANDS = {name: f"consume {name}" for name in ("classifier", "kfm", "delivery")} | {"worker": "worker"}


class FleetFetching:
    def __init__(
        self,
        workspace: Workspace,
        recorder: Recorder,
        planner: Planner,
        streams: Streams,
        presence: Heartbeat,
        stop: Event,
    ) -> None:
        self._streams = streams
        self._recorder = recorder
        self._planner = planner
        self._own = OwnFetching(workspace, recorder, planner, SharedSpacing(streams), stop)
        self._dispatch = Dispatch(streams, presence.name)
        self._outages = Outages(streams, stop)
        self._held: list[Request] = []
        self._surveyed = 0.0
        self._last_seen: dict[str, float | None] = {}

    def configure(self, config: Configuration) -> None:
        self._own.configure(config)
        self._planner.abandoned(self._held, times.now())  # They were made from the old whitelist.
        self._held = []
        self._coordinator = Coordinator(self._streams, self._recorder, config)
        needed = [role for role in _COMMANDS if role != "delivery" or not all(map(self.keeps, config.settings.route))]
        self._last_seen = {role: self._last_seen.get(role, time.monotonic()) for role in needed}

    def keeps(self, route: Route) -> bool:
        return route.is_local

    def step(self, requests: Sequence[Request]) -> None:
        self._own.start([request for request in requests if request.source.is_local])
        self._own.collect()
        self._held += (request for request in requests if not request.source.is_local)
        with self._outages.ridden_out():
            self._coordinator.step(0 if self._held and not self._dispatch.queued() else TICK)
            # Held while jobs are queued: busy workers then get few large jobs, whose hosts they fetch in parallel.
            if self._held and not self._dispatch.queued():
                workers = playing("worker", self._streams.processes())
                held, self._held = self._held, []
                self._dispatch.submit(held, workers)
            self._planner.received(self._dispatch.collect())
            if time.monotonic() - self._surveyed >= _SURVEY_SECONDS:
                self._survey(self._streams.processes())
        if self._outages.is_down:
            # Nobody can beat while Redis is away, so a silence counts from its return.
            self._last_seen |= {role: time.monotonic() for role, seen in self._last_seen.items() if seen is not None}

    def finish(self) -> None:
        self._own.join()
        with suppress(RedisError):
            self._coordinator.step(deliver=False)
            self._planner.received(self._dispatch.collect())
            self._dispatch.close()

    def announce(self) -> None:
        with suppress(RedisError):
            self._coordinator.broadcast.announce()

    def _survey(self, processes: Sequence[Process]) -> None:
        self._surveyed = now = time.monotonic()
        if lost := self._dispatch.lost(processes):
            checks = counted(len(lost), "check was", "checks were")
            logger.warning("%s lost with a worker or with Redis, and will be made again", checks)
            self._planner.abandoned(lost, times.now())
        for role, seen in self._last_seen.items():
            if playing(role, processes):
                self._last_seen[role] = now
            elif seen is not None and now - seen > LIFETIME:
                logger.warning("no %s is running, so its work waits; start `watchline %s`", role, _COMMANDS[role])
                self._last_seen[role] = None
