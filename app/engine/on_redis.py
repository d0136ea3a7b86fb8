"""The Redis runner: fetches are RQ jobs and consumers read streams.

It plays each part itself that no live process plays, so it works with a whole fleet, part of one or none.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from redis import RedisError

from watchline.app.config.settings import Configuration
from watchline.app.engine.coordinator import Coordinator
from watchline.app.engine.dispatch import Dispatch
from watchline.app.engine.gatekeeper import Gatekeeper
from watchline.app.engine.group_consumer import Member
from watchline.app.engine.inline import InlineRunner
from watchline.app.engine.jobs import FetchWorker
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.engine.shared_spacing import SharedSpacing
from watchline.app.engine.threads import Threads
from watchline.app.workspace import Workspace
from watchline.broker.heartbeats import Heartbeat, Process
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers
from watchline.events.checks import CheckResult, Request
from watchline.events.errors import TransportError
from watchline.projections.read_model import ReadModel

_IDLE = 0.05
_ATTEMPTS = 5


@contextmanager
def redis_runner(
    streams: Streams, workspace: Workspace, config: Configuration, recorder: Recorder
) -> Iterator["RedisRunner"]:
    streams.verify()
    with streams.errors(), streams.presence("run") as presence:
        streams.bind(recorder.store.read(lambda state: state.log.log_id))
        runner = RedisRunner(streams, presence, workspace, config, recorder)
        try:
            yield runner
        except KeyboardInterrupt:
            with suppress(RedisError):
                runner.leave()
            raise
        runner.leave()


def playing(role: str, processes: Sequence[Process]) -> int:
    return sum(process.role == role for process in processes)


class RedisRunner:
    def __init__(
        self, streams: Streams, presence: Heartbeat, workspace: Workspace, config: Configuration, recorder: Recorder
    ) -> None:
        self._streams = streams
        self._store = recorder.store
        self._routes = config.settings.route
        self._local = InlineRunner(workspace, config, recorder, SharedSpacing(streams))
        self._deliveries = DeliveryWorkers(workspace, recorder)
        self._coordinator = Coordinator(streams, recorder, config)
        self._dispatch = Dispatch(streams, presence.name)
        self._worker = FetchWorker(streams, presence, workspace.checkers, Gatekeeper(lambda: config))
        self._own_worker = Threads()
        self._members = [Member(streams, consumer, presence.name) for consumer in consumers(lambda: config.rules)]

    def check(self, requests: Sequence[Request]) -> Iterator[list[CheckResult]]:
        self._coordinator.greet()
        remote = [request for request in requests if not request.source.is_local]
        self._dispatch.submit(remote, playing("worker", self._streams.processes()))
        yield from self._local.check([request for request in requests if request.source.is_local])
        losses: Counter[str] = Counter()
        while self._dispatch.outstanding:
            processes = self._streams.processes()
            if not playing("worker", processes) and not self._own_worker.busy():
                self._own_worker.start("worker", self._work_off_jobs)
            worked = self._work_off_streams(processes)
            yield self._dispatch.collect(0 if worked else _IDLE)
            lost = self._dispatch.lost(self._streams.processes())
            losses.update(request.source.id for request in lost)
            yield [_given_up(request) for request in lost if losses[request.source.id] >= _ATTEMPTS]
            again = [request.anew() for request in lost if losses[request.source.id] < _ATTEMPTS]
            self._dispatch.submit(again, playing("worker", processes))
        self._own_worker.join()

    def settle(self) -> None:
        last = self._store.read(lambda state: state.log.position)

        def owed(state: ReadModel) -> bool:
            return any(state.work.pending(member.consumer.name, 1, last) for member in self._members)

        while self._store.read(owed):
            if not self._work_off_streams(self._streams.processes()):
                time.sleep(_IDLE)

    def deliver(self) -> None:
        def step() -> None:
            fleet = bool(playing("delivery", self._streams.processes()))
            self._coordinator.step(deliver=fleet)
            self._deliveries.step([route for route in self._routes if route.is_local or not fleet])

        self._deliveries.finish(self._routes, step)

    def announce(self) -> None:
        self._coordinator.broadcast.announce()
        self._work_off_streams(self._streams.processes())

    def leave(self) -> None:
        self._dispatch.close()
        self._worker.leave()
        for member in self._members:
            member.leave()

    def _work_off_jobs(self) -> None:
        """On a thread, so that each check is recorded, and shown as progress, while its job goes on."""
        with suppress(RedisError, TransportError):  # The main thread meets the outage too, and reports it.
            while self._dispatch.outstanding and self._worker.take_one():
                pass

    def _work_off_streams(self, processes: Sequence[Process]) -> bool:
        worked = not playing("serve", processes) and self._coordinator.step(deliver=False)
        for member in self._members:
            while not playing(member.consumer.name, processes) and member.step():
                worked = True
        return worked


def _given_up(request: Request) -> CheckResult:
    return CheckResult.unmade(request, "error", f"its fetch job was lost {_ATTEMPTS} times; see the workers' logs")
