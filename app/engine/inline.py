"""The inline runner: one process and no server. The log itself is the queue."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from threading import Event

from watchline.app.config.settings import Configuration
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers, pending_causes
from watchline.events.checks import CheckResult, Request
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import Spacing

_BATCH = 2000


class InlineRunner:
    def __init__(self, workspace: Workspace, config: Configuration, recorder: Recorder, spacing: Spacing) -> None:
        self._workspace = workspace
        self._config = config
        self._recorder = recorder
        self._spacing = spacing

    def check(self, requests: Sequence[Request], stop: Event | None = None) -> Iterator[list[CheckResult]]:
        with closing(
            check_all(requests, self._spacing, self._workspace.root, stop, self._workspace.checkers)
        ) as batches:
            for checks in batches:
                yield self._recorder.record_checks(checks)

    def settle(self) -> None:
        for consumer in consumers(lambda: self._config.rules):
            while causes := self._recorder.store.read(partial(pending_causes, consumer.name, _BATCH, None)):
                self._recorder.record_results(consumer.results(causes))

    def deliver(self) -> None:
        from watchline.app.engine.local_delivery import DeliveryWorkers

        deliveries, routes = DeliveryWorkers(self._workspace, self._recorder), self._config.settings.route
        deliveries.finish(routes, partial(deliveries.step, routes))

    def announce(self) -> None:
        """Inline subscribers read the log, so it is already shown."""
