"""The queue of a process that does everything itself. Its consumers and subscribers read the log."""

from collections.abc import Iterator, Sequence

from watchline.app.config.settings import Configuration
from watchline.app.engine.local_checks import LocalChecks
from watchline.app.engine.scheduler import TICK, Finished
from watchline.consumers.delivery.routes import Route
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import Consumer, consumers
from watchline.events.checks import Request

_CONSUMER_BATCH = 2000


class LocalQueue:
    obstacle = note = ""

    def __init__(self, config: Configuration, recorder: Recorder, checks: LocalChecks) -> None:
        self._config = config
        self._recorder = recorder
        self._checks = checks

    def configure(self, config: Configuration) -> list[Request]:
        self._config = config
        return self._checks.take_waiting()

    def submit(self, requests: Sequence[Request]) -> None:
        self._checks.submit(requests)

    def poll(self) -> Iterator[Finished]:
        return self._checks.collect(TICK)

    def consume(self) -> None:
        for consumer in consumers(lambda: self._config.rules):
            self._catch_up(consumer)

    def hand_over(self, routes: Sequence[Route]) -> Sequence[Route]:
        return routes

    def publish(self) -> None:
        """Do nothing, since subscribers read the log itself."""

    def finish(self) -> Iterator[Finished]:
        self._checks.join()
        return self._checks.collect()

    def _catch_up(self, consumer: Consumer) -> None:
        while causes := self._recorder.store.read(lambda state: state.work.pending(consumer.name, _CONSUMER_BATCH)):
            self._recorder.record_results(consumer.results(causes))
