"""`serve`: keeps the scheduler going, follows edits to the configuration, and writes snapshots and reports."""

import logging
import math
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from threading import Event

from watchline.app.application import Watchline
from watchline.app.background import work_in_background
from watchline.app.config.reload import ConfigurationReloader
from watchline.app.config.schedule import Schedule, report_is_due
from watchline.app.config.settings import Configuration
from watchline.app.engine.heartbeat import HeartbeatKeeper, only_serve
from watchline.app.engine.liveness import Liveness
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.engine.pings import Pinger
from watchline.app.engine.readiness import ServeMark
from watchline.app.engine.scheduler import TICK, CheckQueue, Scheduler
from watchline.app.engine.serve_plan import ServePlan
from watchline.app.engine.snapshot_keeper import SnapshotKeeper, last_line
from watchline.app.engine.validators import WithValidators
from watchline.app.engine.waiting import WaitForChecks
from watchline.app.ops.coverage import RESUMED, not_covered
from watchline.app.ops.source_status import source_row
from watchline.app.queues import queue_for_serve
from watchline.app.reports import publish
from watchline.app.routing.serving import ServeRouter
from watchline.app.run import sync_configuration
from watchline.consumers.delivery.routes import are_listed
from watchline.consumers.recorder.clock import correct_clock, is_unset
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.errors import ContractError, StorageError
from watchline.events.report_events import ReportPublished
from watchline.events.source_events import PAUSED, SourceListed, SourcePaused
from watchline.events.work import RouteClosed, RouteOpened
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import summary_line
from watchline.store.damage import Finding, MergedLogError
from watchline.system.files import file_mark
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_NO_CLOCK = "the clock is not set, so checks do not fall due; set it"
_UPKEEP_SECONDS = 0.5
_LONGEST_REST_SECONDS = 1.0
_ALERT_SECONDS = 3.0
"""For this long after the log has changed, `serve` does not rest: results, alerts and deliveries may follow."""
_CALM_SECONDS = 5.0
"""Once the log is quiet, the work that usually follows only a new event is still done at this interval."""
_MANY_SOURCES = 2000
"""With more sources than this, checks continue while a report collects the state of each source."""


def serve(app: Watchline, overrides: Mapping[str, object], stop: Event, beside: AbstractContextManager[object]) -> None:
    """Serve until `stop` is set.

    `overrides` are fields of the schedule, given on the command line. `beside` is a context that stays entered while
    this runs.
    """
    app.reload()
    config = app.configuration
    with only_serve(app.workspace):
        ServeMark(app.workspace).remove()  # Remove any mark that an earlier process left.
        with beside, queue_for_serve(app, stop) as queue:
            _ServeLoop(app, config, overrides, queue, stop).run()


def _batch_seconds(sources: int) -> float:
    """Seconds between records of the checks that found nothing. Each batch rewrites an index row per source."""
    return times.HOUR * min(max(1, sources / 2500), 4)


class _ServeLoop:
    def __init__(
        self, app: Watchline, config: Configuration, overrides: Mapping[str, object], queue: CheckQueue, stop: Event
    ) -> None:
        self._app = app
        self._workspace = app.workspace
        self._store = app.writable_store
        self._overrides = overrides
        self._plan = ServePlan(config, config.settings.schedule)
        self._queue = queue
        self._conditional = WithValidators(self._plan, app.workspace)
        self._scheduler = Scheduler(self._store, self._conditional, queue)
        self._stop = stop
        self._deliveries = DeliveryWorkers(app.workspace, app.recorder, stop)
        self._reloader = ConfigurationReloader(app.workspace, app.files_read)
        self._unchanged_recorded_at = time.monotonic()
        self._next_upkeep = self._changed_at = self._calm_until = 0.0
        self._heartbeat = HeartbeatKeeper(app.workspace, self._plan.checked)
        self._snapshot = SnapshotKeeper(app.workspace, self._store, self._heartbeat)
        self._last_report: tuple[int, datetime | None] = (0, None)
        self._last_report_as_of: object = None
        self._retries = self._last_pause = self._last_route_change = self._last_listing = 0
        self._log_mark: object = None
        self._report_wait, self._digest_wait = (WaitForChecks(self._plan, self._store) for _ in range(2))
        self._report_thread = ThreadPoolExecutor(1)
        self._report_results: Future[list[CheckResult]] | None = None
        self._router = ServeRouter(app.workspace, self._store, config)
        self._liveness, self._mark, self._pinger = Liveness(), ServeMark(app.workspace), Pinger()
        self._can_write = True
        self._damage: Finding | None = None
        self._configure(config)

    def run(self) -> None:
        background = work_in_background(self._app, lambda: self._config.settings, self._stop)
        with self._heartbeat.answering(), self._conditional, background, self._report_thread:
            with self._router:
                self._loop()
            self._scheduler.finish()
            self._deliveries.threads.join()
            self._record_unchanged()
            self._snapshot.finish(self._config.sources)
        self._queue.publish()
        logger.info("serve stopped")

    def _loop(self) -> None:
        last_error = ""
        while not self._stop.is_set():
            try:
                self._step()
                self._rest()
                last_error = ""
            except StorageError as error:
                self._can_write, self._calm_until = False, 0
                self._mark.remove()
                if str(error) != last_error:
                    logger.error("%s. Trying again until it works", last_error := str(error))
                self._stop.wait(1)

    def _rest(self) -> None:
        """While idle, sleep until a check is due, and watch only the sizes and times of a few files."""
        now, due = time.monotonic(), self._plan.next_due()
        if self._scheduler.is_busy or now - self._changed_at < _ALERT_SECONDS:
            return
        until = now + min(_LONGEST_REST_SECONDS, (due - times.now()).total_seconds() if due else math.inf)
        while (left := until - time.monotonic()) > 0 and not self._stop.wait(min(left, 2 * TICK)):
            if file_mark(self._workspace.log) != self._log_mark or self._reloader.is_due(self._config):
                return

    def _step(self) -> None:
        if not (is_calm := self._is_calm()):
            self._follow_log()
            self._withdraw_if_paused()
        self._reload()
        if not is_calm:
            self._keep_routes()
            self._keep_sources()
        self._scheduler.step()
        if not is_calm:
            self._queue.consume()
            self._router.route_alerts()
        self._deliveries.step(self._queue.hand_over(self._config.settings.route))
        if (now := time.monotonic()) >= self._next_upkeep:
            self._next_upkeep = now + _UPKEEP_SECONDS
            if self._plan.has_future_times:
                self._plan.forget(correct_clock(self._store, self._config.sources))
            if now - self._unchanged_recorded_at >= _batch_seconds(len(self._config.sources)):
                self._record_unchanged()
            self._report_if_due()
            self._make_digests_if_due()
            self._snapshot.step(self._config.sources, self._log_end)
            # A check that gave no result may have met a full disk.
            self._heartbeat.keep(is_in_doubt=not self._can_write or self._retries != self._plan.retries)
            self._can_write, self._retries = True, self._plan.retries
        if self._can_write:
            self._show_life(now)

    def _is_calm(self) -> bool:
        now, mark = time.monotonic(), file_mark(self._workspace.log)
        if mark != self._log_mark:
            self._log_mark, self._changed_at = mark, now
        if not (is_calm := self._changed_at + _ALERT_SECONDS < now < self._calm_until):
            self._calm_until = now + _CALM_SECONDS
        return is_calm

    def _show_life(self, now: float) -> None:
        """Update the heartbeat and readiness, and ping. Only a whole step gets here, so a stuck loop goes silent."""
        settings, scheduler = self._config.settings, self._scheduler
        before = self._liveness.problem
        obstacle = _NO_CLOCK if is_unset(times.stamp(times.now())) else self._queue.obstacle
        self._liveness.observe(now, scheduler.answers, obstacle, settings.limits, is_busy=scheduler.is_busy)
        if self._liveness.problem not in (before, self._queue.obstacle):  # The queue warns of its own obstacle.
            logger.warning("%s", self._liveness.problem)
        self._heartbeat.stepped_at = now
        self._mark.keep(self._liveness.problem, self._queue.note)
        if settings.heartbeat.url and self._liveness.take_ping(now, settings.heartbeat.every):
            self._pinger.start(settings.heartbeat, self._queue.note)

    def _configure(self, config: Configuration) -> None:
        self._router.end_turn()
        self._app.recorder.record_unchanged(self._plan.release(config))
        last_listing = self._store.read(lambda state: state.log.last_of(SourceListed))
        sync_configuration(self._app, config)
        self._last_listing = last_listing
        self._report_results = None
        self._config, self._changed_at = config, time.monotonic()
        self._router.configure(config)
        self._schedule: Schedule = config.settings.schedule.model_copy(update=self._overrides)
        self._plan.replan(config, self._schedule)
        self._scheduler.configure(config)
        self._log_end = self._store.read(last_line)
        streams = self._app.streams
        self._heartbeat.update(interval=self._schedule.interval, redis=streams.address if streams else None)
        self._heartbeat.update(batch_seconds=_batch_seconds(len(config.sources)))
        self._heartbeat.keep(is_in_doubt=True)

    def _follow_log(self) -> None:
        position, line = self._log_end
        found, end, damage = self._store.read(
            lambda state: (state.log.line_at(position), last_line(state), state.log.damage())
        )
        if damage and damage.is_merge:
            raise MergedLogError(damage.in_words())
        if found != line or damage != self._damage:
            # The log was restored, or has lost a line. It may not know these sources and routes.
            self._plan.start_again()
            self._last_report, self._last_report_as_of = (0, None), None
            self._configure(self._config)
        self._log_end, self._damage = end, damage

    def _reload(self) -> None:
        if config := self._reloader.take(self._config):
            try:
                self._configure(config)
            except (ContractError, StorageError) as error:
                self._reloader.refused(error)
            else:
                sources, routes = counted(len(config.sources), "source"), counted(len(config.settings.route), "route")
                logger.info("reloaded: %s, %s", sources, routes)

    def _keep_routes(self) -> None:
        """Record the routes again if another process has recorded those of an edit that has since been undone."""
        last = self._store.read(lambda state: max(state.log.last_of(RouteOpened), state.log.last_of(RouteClosed)))
        if last != self._last_route_change and self._reloader.is_current(self._config):
            if not self._store.read(partial(are_listed, routes := self._config.settings.route)):
                self._app.recorder.list_routes(routes)
            self._last_route_change = last

    def _keep_sources(self) -> None:
        """List the sources again if another process has renamed one from an older whitelist.

        Otherwise no check of that source could be recorded.
        """
        last = self._store.read(lambda state: state.log.last_of(SourceListed))
        if last != self._last_listing and self._reloader.is_current(self._config):
            self._app.recorder.list_sources(self._config.sources)
            self._last_listing = last

    def _withdraw_if_paused(self) -> None:
        """When a source is paused, plan the waiting checks again, since one of them may be for that source."""
        if self._last_pause != (last_pause := self._store.read(lambda state: state.log.last_of(SourcePaused))):
            self._last_pause = last_pause
            self._scheduler.configure(self._config)

    def _record_unchanged(self) -> None:
        self._app.recorder.record_unchanged(self._plan.unchanged.values())
        self._plan.unchanged.clear()
        self._unchanged_recorded_at = time.monotonic()

    def _report_if_due(self) -> None:
        def last_report(state: ReadModel) -> tuple[int, datetime | None]:
            if (position := state.log.last_of(ReportPublished)) == self._last_report[0]:
                return self._last_report
            return position, times.parse(state.log.event_at(position).timestamp) if position else None

        if self._last_report_as_of != (mark := file_mark(self._workspace.log)):
            self._last_report, self._last_report_as_of = self._store.read(last_report), mark
        is_due = report_is_due(self._last_report[1], self._schedule, times.now())
        if is_due and self._config.sources:
            if (results := self._results_to_report()) is None:
                return
            report = publish(self._workspace, self._store, self._config, results, RunOptions(), times_in_snapshot=False)
            logger.info("report %s: %s", report.published.report_id, summary_line(report.published))
        self._report_results = None
        self._report_wait.end()

    def _results_to_report(self) -> list[CheckResult] | None:
        """Each source's latest result for the report, or None until the results are ready."""
        if not self._report_results:
            if not self._is_over(self._report_wait):
                return None
            query = partial(_latest_results, self._config, self._schedule)
            self._report_results = self._report_thread.submit(self._store.read, query)
        if not wait([self._report_results], 0 if len(self._config.sources) > _MANY_SOURCES else None).done:
            return None
        done, self._report_results = self._report_results, None
        return done.result()

    def _make_digests_if_due(self) -> None:
        if self._router.has_due_digests():
            if not self._is_over(self._digest_wait):
                return
            self._router.make_digests()
        self._digest_wait.end()

    def _is_over(self, checks: WaitForChecks) -> bool:
        """Whether the wait is over. If it is, the checks that found nothing are recorded first."""
        if is_over := checks.is_over():
            self._record_unchanged()
        return is_over


def _latest_results(config: Configuration, schedule: Schedule, state: ReadModel) -> list[CheckResult]:
    """Each source's latest result. An overdue source counts as failed, so the report does not call it read."""
    now, known = times.now(), {source.id: source for source in state.sources.all()}
    rows = [source_row(state, source, known.get(source.id), schedule, as_of=now) for source in config.sources]
    left_out, results = not_covered(state, rows, times.stamp(now)), []
    for source, row in zip(config.sources, rows, strict=True):
        if source.is_push:
            continue
        request = config.request(source, known.get(source.id), RunOptions())
        if row["state"] == PAUSED:
            results.append(CheckResult.unmade(request, PAUSED, row["reason"]))
        elif row["outcome"] and {"overdue", RESUMED}.isdisjoint(left_out.get(source.id, ())):
            results.append(CheckResult.unmade(request, row["outcome"], row["reason"]))
        else:
            results.append(CheckResult.unmade(request, "hold", "its check is overdue; see `watchline status`"))
    return results
