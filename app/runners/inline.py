"""The inline runner: one process and no server. The log itself is the queue."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from watchline.consumers.recorder import Recorder
from watchline.consumers.registry import Consumer
from watchline.events.checks import Receipt, Request
from watchline.producers.fetcher import check_all
from watchline.producers.spacing import LocalSpacing, Spacing
from watchline.projections.state import State

_BATCH = 2000


class InlineRunner:
    def __init__(
        self,
        recorder: Recorder,
        consumers: Sequence[Consumer],
        workspace: Path,
        spacing: Spacing | None = None,
    ) -> None:
        self._recorder = recorder
        self._consumers = consumers
        self._workspace = workspace
        self._spacing = spacing or LocalSpacing()

    def check(self, requests: Sequence[Request]) -> Iterator[list[Receipt]]:
        with closing(check_all(requests, self._spacing, self._workspace)) as batches:
            for checks in batches:
                yield self._recorder.record_checks(checks)

    def settle(self) -> None:
        for consumer in self._consumers:
            while causes := self._recorder.ledger.read(partial(State.pending, consumer=consumer.name, limit=_BATCH)):
                self._recorder.record_results(consumer.results(causes))

    def announce(self) -> None:
        """Inline subscribers read the log, so it is already shown."""
