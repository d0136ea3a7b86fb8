"""One run: from the whitelist to the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from watchline.app.application import Watchline
from watchline.app.config.settings import Configuration, NoWhitelistError
from watchline.app.config.whitelist.reader import FORM
from watchline.app.engine.heartbeat import is_serving
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.engine.pings import Pinger
from watchline.app.engine.readiness import mark_run
from watchline.app.engine.run_plan import RunPlan
from watchline.app.engine.scheduler import CheckQueue, Scheduler
from watchline.app.engine.validators import WithValidators
from watchline.app.imports import import_catalog, import_snapshot
from watchline.app.project_notes import add_blocker
from watchline.app.queues import queue_for_run
from watchline.app.reports import publish
from watchline.app.routing.filings import record_filings
from watchline.app.routing.router import Router
from watchline.app.stories.child import stories_in_a_child
from watchline.consumers.recorder.clock import correct_clock
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.errors import FileError, UsageError, suggest
from watchline.events.source_events import PAUSED
from watchline.events.sources import Source
from watchline.projections.reports.rendering import Report
from watchline.store.runner import Progress


@dataclass(frozen=True)
class Run:
    report: Report
    results: list[CheckResult]
    unlisted: frozenset[str]
    """The ids of the sources that the user did not list."""

    @property
    def failures(self) -> list[CheckResult]:
        """The failed checks. Paused sources count only if nothing was read, so that cannot pass for "nothing new"."""
        spared = () if self.read_nothing else (PAUSED,)
        return [result for result in self.results if not result.succeeded and result.outcome not in spared]

    @property
    def paused(self) -> list[str]:
        return [result.source_id for result in self.results if result.outcome == PAUSED]

    @property
    def read_nothing(self) -> bool:
        """Whether no check succeeded. An unlisted source counts only if no listed source was asked for."""
        listed = [result for result in self.results if result.source_id not in self.unlisted]
        return bool(self.results) and not any(result.succeeded for result in listed or self.results)


def run_options(refresh: bool, since: str | None) -> RunOptions:
    if since is None:
        return RunOptions(refresh=refresh)
    if refresh:
        raise UsageError("--refresh and --since cannot be used together: one surfaces nothing, the other a backlog")
    try:
        return RunOptions(since=times.whole_seconds(times.stamp(times.typed_date(since))))
    except (ValueError, OverflowError):
        raise UsageError(f'--since "{since}" is not a date; write YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ') from None


def run(
    app: Watchline, options: RunOptions, names: Sequence[str] = (), progress: Progress = lambda done, total: None
) -> Run:
    """Check the named sources, or all of them if none is named."""
    config = _configuration(app)
    require_sources(app)
    wanted = {_named(app, name).id for name in names}
    sources = [source for source in config.sources if not wanted or source.id in wanted]
    plan = RunPlan(config, sources, options.model_copy(update={"batched": True}), progress)
    with queue_for_run(app) as queue:
        sync_configuration(app, config, refresh=options.refresh)
        router = Router(app.workspace, app.writable_store, config)
        results = _check(app, plan, queue, router)
        report = publish(app.workspace, app.writable_store, config, results, options)
        if router.due_digests():
            router.make_digests(is_quiet=report.published.mode == "normal" and not report.items)
        queue.publish()
        if config.settings.route and not is_serving(app.workspace):
            _deliver(app, Scheduler(app.writable_store, plan, queue), queue)
            queue.publish()
        queue.consume()  # Otherwise the consumers' groups would lag by the events that were just published.
    done = Run(report, results, config.unlisted)
    if not (names or done.read_nothing):
        mark_run(app.workspace, config.settings.schedule.interval)
        Pinger().ping(config.settings.heartbeat)
    return done


def check_sources(
    app: Watchline, config: Configuration, sources: Sequence[Source], progress: Progress = lambda done, total: None
) -> list[CheckResult]:
    """Fetch each source's whole document, and write no report: what is new waits for the next one."""
    with queue_for_run(app) as queue:
        sync_configuration(app, config)
        plan = RunPlan(config, sources, RunOptions(), progress, whole=True)
        results = _check(app, plan, queue, Router(app.workspace, app.writable_store, config))
        app.recorder.record_unchanged(results)
        return results


def sync_configuration(app: Watchline, config: Configuration, *, refresh: bool = False) -> None:
    """Bring the log into line with the workspace's files."""
    import_snapshot(app.workspace, app.writable_store, config.sources, refresh=refresh)
    import_catalog(app.workspace, app.writable_store, config.sources)
    app.recorder.list_routes(config.settings.route)
    app.recorder.list_sources(config.sources)
    record_filings(app.writable_store, config)
    correct_clock(app.writable_store, config.sources)


def require_sources(app: Watchline) -> None:
    """A workspace may be empty, but a run over nothing must not pass for "nothing new"."""
    if not app.configuration.sources:
        fix = f"use `watchline sources add URL`, or add a line such as: {FORM}"
        raise FileError(app.workspace.whitelist, 1, f"it lists no sources; {fix}")


def _configuration(app: Watchline) -> Configuration:
    try:
        return app.configuration
    except NoWhitelistError:
        missing = app.workspace.relative(app.workspace.whitelist)
        add_blocker(app.workspace.output, "missing-artifact", f"{missing} not found")
        raise


def _named(app: Watchline, name: str) -> Source:
    by_id = {source.id: source for source in app.configuration.sources}
    if source := by_id.get(name.strip().lower()):
        return source
    tag = add_blocker(app.workspace.output, "missing-artifact", f"feed-id {name} not present in whitelist")
    raise UsageError(f"{tag} For --source, {suggest(name, by_id)}")


def _check(app: Watchline, plan: RunPlan, queue: CheckQueue, router: Router) -> list[CheckResult]:
    """Step until the plan is done and the consumers have caught up. Return a result per source, in whitelist order."""
    with WithValidators(plan, app.workspace) as conditional:
        scheduler = Scheduler(app.writable_store, conditional, queue)
        while not plan.is_done:
            scheduler.step()
    with stories_in_a_child(app.workspace, app.writable_store, app.settings.stories):
        scheduler.drain()
    router.route_alerts()
    return plan.results()


def _deliver(app: Watchline, scheduler: Scheduler, queue: CheckQueue) -> None:
    deliveries, routes = DeliveryWorkers(app.workspace, app.recorder), app.settings.route

    def step() -> None:
        deliveries.step(queue.hand_over(routes))
        scheduler.step()

    deliveries.finish(routes, step)
