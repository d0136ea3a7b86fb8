"""`serve`: the scheduler and the keeper of the log's files. Without Redis it is everything else too."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from threading import Event

from watchline.app.config.reload import Edits
from watchline.app.config.schedule import Schedule, report_is_due
from watchline.app.config.settings import Configuration, load_configuration
from watchline.app.engine.fetching import Fetching, OwnFetching
from watchline.app.engine.heartbeat import ServeHeartbeat, only_serve, write_heartbeat
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.engine.planner import Planner
from watchline.app.engine.run import sync_configuration
from watchline.app.imports import import_snapshot
from watchline.app.ops.coverage import not_covered
from watchline.app.ops.standing import source_row
from watchline.app.reports import publish, write_snapshot
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.clock import correct_clock
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.errors import ContractError, StorageError
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import summary_line
from watchline.system.files import file_hash
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_REPORT_PATIENCE = 120
"""Seconds for which a report waits for the checks that were under way when it fell due."""
_CONSUMER_PATIENCE = 10


def serve(workspace: Workspace, redis_url: str | None, overrides: Mapping[str, object], stop: Event) -> None:
    """`overrides` are fields of the schedule, given on the command line."""
    config = load_configuration(workspace)
    with only_serve(workspace), workspace.store() as store:
        recorder = Recorder(store)
        planner = Planner(config, config.settings.schedule)
        with _fetching(workspace, config, recorder, planner, redis_url, stop) as fetching:
            _Server(workspace, config, overrides, recorder, planner, fetching, stop).run()


@contextmanager
def _fetching(
    workspace: Workspace,
    config: Configuration,
    recorder: Recorder,
    planner: Planner,
    redis_url: str | None,
    stop: Event,
) -> Iterator[Fetching]:
    sources = counted(len(config.sources), "source")
    if not redis_url:
        logger.info("serving %s in one process, with no Redis", sources)
        yield OwnFetching(workspace, recorder, planner, LocalSpacing(), stop)
        return
    from watchline.app.engine.fleet_fetching import FleetFetching
    from watchline.app.engine.outages import Outages
    from watchline.broker.streams import Streams

    with Streams.at(redis_url, config.settings.namespace) as streams:
        Outages(streams, stop).connect()
        with streams.presence("serve") as presence:
            logger.info("serving %s on %s, namespace %s", sources, streams.address, streams.namespace)
            yield FleetFetching(workspace, recorder, planner, streams, presence, stop)


def _end(state: ReadModel) -> tuple[int, bytes]:
    return state.log.position, state.log.line_at(state.log.position)


class _Server:
    def __init__(
        self,
        workspace: Workspace,
        config: Configuration,
        overrides: Mapping[str, object],
        recorder: Recorder,
        planner: Planner,
        fetching: Fetching,
        stop: Event,
    ) -> None:
        self._workspace = workspace
        self._overrides = overrides
        self._recorder = recorder
        self._store = recorder.store
        self._planner = planner
        self._fetching = fetching
        self._stop = stop
        self._deliveries = DeliveryWorkers(workspace, recorder, stop)
        self._edits = Edits(workspace)
        self._flushed = time.monotonic()
        self._next_upkeep = self._next_snapshot = 0.0
        self._snapshot_of: object = None
        self._snapshot_hash = ""
        self._report_awaits: tuple[float, dict[str, str | None]] | None = None
        self._adopt(config)

    def run(self) -> None:
        trouble = ""
        while not self._stop.is_set():
            try:
                self._step()
                trouble = ""
            except StorageError as error:
                if str(error) != trouble:
                    logger.error("%s. Trying again until it works", trouble := str(error))
                self._stop.wait(1)
        self._fetching.finish()
        self._deliveries.threads.join()
        self._flush()
        self._write_snapshot()
        self._fetching.announce()
        logger.info("serve stopped")

    def _step(self) -> None:
        self._reload()
        self._fetching.step(self._store.read(partial(self._planner.take_due, times.now())))
        self._deliveries.step([route for route in self._config.settings.route if self._fetching.keeps(route)])
        if (now := time.monotonic()) >= self._next_upkeep:
            self._next_upkeep = now + max(0.5, len(self._config.sources) / 1000)
            self._planner.forget(correct_clock(self._store, self._config.sources))
            if now - self._flushed >= times.HOUR:
                self._flush()
            self._report_if_due()
            if now >= self._next_snapshot:
                self._write_snapshot()
            self._beat()

    def _adopt(self, config: Configuration) -> None:
        sync_configuration(self._workspace, config, self._recorder)
        self._config = config
        self._schedule: Schedule = config.settings.schedule.model_copy(update=self._overrides)
        self._planner.replan(config, self._schedule)
        self._fetching.configure(config)
        self._log_end = self._store.read(_end)
        self._beat()

    def _reload(self) -> None:
        position, line = self._log_end
        found, end = self._store.read(lambda state: (state.log.line_at(position), _end(state)))
        if found != line:
            # The log was restored. It may not know these sources and routes, and lacks what later checks relied on.
            self._planner.quiet.clear()
            self._planner.checked.clear()
            self._adopt(self._config)
        self._log_end = end
        if config := self._edits.take(self._config):
            try:
                self._adopt(config)
            except ContractError as error:
                self._edits.refused(error)
            else:
                sources, routes = counted(len(config.sources), "source"), counted(len(config.settings.route), "route")
                logger.info("reloaded: %s, %s", sources, routes)

    def _flush(self) -> None:
        self._recorder.record_unchanged(self._planner.quiet.values())
        self._planner.quiet.clear()
        self._flushed = time.monotonic()

    def _beat(self) -> None:
        pulse = ServeHeartbeat(
            interval=self._schedule.interval, checked=self._planner.checked, snapshot_hash=self._snapshot_hash
        )
        write_heartbeat(self._workspace, pulse)

    def _write_snapshot(self) -> None:
        started = time.monotonic()
        with self._store.transaction():
            if (
                mark := self._store.read(lambda state: state.sources.snapshot_mark())
            ) == self._snapshot_of and self._workspace.snapshot.exists():
                return
            if self._snapshot_hash != file_hash(self._workspace.snapshot):
                import_snapshot(self._workspace, self._store, refresh=False)
            self._store.read(partial(write_snapshot, self._workspace))
            self._snapshot_of, self._snapshot_hash = mark, file_hash(self._workspace.snapshot)
            self._beat()
        # Nothing is recorded while it is written, so a large one gets a hundredth of the time at most.
        self._next_snapshot = started + 100 * (time.monotonic() - started)

    def _report_if_due(self) -> None:
        def last_report(state: ReadModel) -> str | None:
            return state.reports.at(reports[-1][1]).timestamp if (reports := state.reports.all()) else None

        last = self._store.read(last_report)
        if not report_is_due(times.parse(last) if last else None, self._schedule, times.now()):
            self._report_awaits = None
            return
        planner = self._planner
        if self._report_awaits is None:
            self._report_awaits = (time.monotonic(), {name: planner.checked.get(name) for name in planner.under_way})
        since, awaited = self._report_awaits
        listed = {source.id for source in self._config.sources}
        unanswered = any(planner.checked.get(name) == before for name, before in awaited.items() if name in listed)
        waited = time.monotonic() - since
        if (unanswered and waited < _REPORT_PATIENCE) or (
            waited < _CONSUMER_PATIENCE and self._store.read(lambda state: state.work.consumers_behind())
        ):
            return
        self._flush()
        report = publish(self._workspace, self._store, self._config, self._store.read(self._standing), RunOptions())
        logger.info("report %s: %s", report.published.report_id, summary_line(report.published))
        self._report_awaits = None

    def _standing(self, state: ReadModel) -> list[CheckResult]:
        """Each source's latest check. One that nobody has been checking must not pass for read."""
        known = {source.id: source for source in state.sources.all()}
        rows = [source_row(state, source, known.get(source.id), self._schedule) for source in self._config.sources]
        left_out, receipts = not_covered(state, rows, times.stamp(times.now())), []
        for source, row in zip(self._config.sources, rows, strict=True):
            request = self._config.request(source, known.get(source.id), RunOptions())
            if row["outcome"] and "overdue" not in left_out.get(source.id, ()):
                receipts.append(CheckResult.unmade(request, row["outcome"], row["reason"]))
            else:
                receipts.append(CheckResult.unmade(request, "hold", "its check is overdue; see `watchline status`"))
        return receipts
