"""`worker` and `consume`: processes that need only Redis and their secrets."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event

from pydantic import ValidationError
from redis import RedisError

from watchline.app.engine.fleet.deliverer import Deliverer
from watchline.app.engine.fleet.fetch_job import check_allowed
from watchline.app.engine.fleet.gatekeeper import CurrentConfiguration, Gatekeeper
from watchline.app.engine.fleet.group_consumer import GroupConsumer
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.broker.heartbeats import Heartbeat
from watchline.broker.jobs import FetchWorker
from watchline.broker.outages import Outages
from watchline.broker.streams import Streams
from watchline.consumers.classifier.rules import Rules
from watchline.consumers.registry import consumers

logger = logging.getLogger(__name__)

_SLOW_JOB_SECONDS = 2.0
"""A job that takes longer is assumed to be waiting on a slow source, and the worker starts another in parallel."""


@contextmanager
def _in_fleet(streams: Streams, role: str, stop: Event) -> Iterator[tuple[Heartbeat, Outages]]:
    outages = Outages(streams, stop)
    outages.connect()
    with streams.heartbeat(role) as heartbeat:
        logger.info("%s %s is up on %s, namespace %s", role, heartbeat.name, streams.address, streams.namespace)
        yield heartbeat, outages
    logger.info("%s stopped", role)


def work(streams: Streams, stop: Event, jobs: int, workspace: Workspace) -> None:
    check = partial(check_allowed, Gatekeeper(CurrentConfiguration(workspace)), workspace.checkers, stop)
    with _in_fleet(streams, "worker", stop) as (heartbeat, outages):
        workers: dict[int, FetchWorker] = {}
        threads = Threads()

        def take_one(slot: int, taken: Event, done: Event) -> None:
            try:
                with outages.waiting_out():
                    if slot not in workers:
                        workers[slot] = FetchWorker(streams, heartbeat, check)
                    workers[slot].take_one(1, taken.set)
            finally:
                taken.set()
                done.set()

        while not stop.is_set():
            if (slot := next((slot for slot in range(jobs) if slot not in threads.busy()), None)) is None:
                time.sleep(0.02)
                continue
            threads.start(slot, partial(take_one, slot, taken := Event(), done := Event()))
            taken.wait()
            if done.wait(_SLOW_JOB_SECONDS):
                threads.join(slot)
        threads.join()
        _leave(*(worker.leave for worker in workers.values()))


class _PublishedRules:
    def __init__(self, streams: Streams, stop: Event) -> None:
        self._streams = streams
        self._stop = stop
        self._read: bytes | None = None
        self.current: Rules

    def refresh(self) -> bool:
        """Load the published rules. Return False until there are some, since the defaults might classify wrongly."""
        published = self._streams.redis.get(self._streams.rules) or b""
        if published != self._read:
            try:
                self.current = Rules.model_validate_json(published)
            except ValidationError:
                self._stop.wait(0.2)
                return False
            self._read = published
        return True


def consume(streams: Streams, stop: Event, name: str, workspace: Workspace) -> None:
    with _in_fleet(streams, name, stop) as (heartbeat, outages):
        if name == "delivery":
            _deliver(streams, stop, heartbeat, outages, workspace)
            return
        rules = _PublishedRules(streams, stop)
        [consumer] = (consumer for consumer in consumers(lambda: rules.current) if consumer.name == name)
        member = GroupConsumer(
            streams, consumer, heartbeat.name, rules.refresh if name == "classifier" else lambda: True
        )
        while not stop.is_set():
            with outages.waiting_out():
                member.step(wait=0.25)
        _leave(member.leave)


def _deliver(streams: Streams, stop: Event, heartbeat: Heartbeat, outages: Outages, workspace: Workspace) -> None:
    deliverer = Deliverer(streams, heartbeat.name, Gatekeeper(CurrentConfiguration(workspace)), stop)
    while not stop.wait(0.05):
        with outages.waiting_out():
            deliverer.step()
    deliverer.threads.join()
    _leave(deliverer.leave)


def _leave(*steps: Callable[[], None]) -> None:
    with suppress(RedisError):
        for step in steps:
            step()
