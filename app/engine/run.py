"""One run: from the whitelist to the report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC

from watchline.app.config.settings import Configuration, NoWhitelistError, load_configuration
from watchline.app.engine.heartbeat import is_serving
from watchline.app.engine.queues import open_queue
from watchline.app.engine.run_plan import Progress, RunPlan
from watchline.app.engine.scheduler import Scheduler, WorkQueue
from watchline.app.imports import import_catalog, import_snapshot
from watchline.app.project_notes import add_blocker
from watchline.app.reports import publish
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.clock import correct_clock
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import CATALOG_ID, Source
from watchline.projections.read_model import Store
from watchline.projections.reports.rendering import Report


@dataclass(frozen=True)
class Run:
    report: Report
    results: list[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        return [result for result in self.results if not result.succeeded]

    @property
    def read_nothing(self) -> bool:
        """The model catalog counts only where it is all that was asked for."""
        feeds = [result for result in self.results if result.source_id != CATALOG_ID]
        return not any(result.succeeded for result in feeds or self.results)


def asked_for(refresh: bool, since: str | None) -> RunOptions:
    if since is None:
        return RunOptions(refresh=refresh)
    if refresh:
        raise UsageError("--refresh and --since cannot be used together: one surfaces nothing, the other a backlog")
    try:
        if not re.match(r"\d{4}-\d\d-\d\d($|[T ])", written := since.strip().upper()):
            raise ValueError(since)
        return RunOptions(since=times.whole_seconds(times.stamp(times.parse(written).astimezone(UTC))))
    except (ValueError, OverflowError):
        raise UsageError(f'--since "{since}" is not a date; write YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ') from None


def run(
    workspace: Workspace,
    ask: RunOptions,
    feeds: Sequence[str] = (),
    redis_url: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Run:
    config = _load(workspace)
    wanted = {_named(workspace, config.sources, feed).id for feed in feeds}
    sources = [source for source in config.sources if not wanted or source.id in wanted]
    with workspace.store() as store:
        recorder = Recorder(store)
        with open_queue(workspace, config, recorder, redis_url) as queue:
            sync_configuration(workspace, config, recorder, refresh=ask.refresh)
            results = _check(recorder, RunPlan(config, sources, ask, progress), queue)
            report = publish(workspace, store, config, results, ask)
            queue.publish()
            if config.settings.route and not is_serving(workspace):
                _deliver(workspace, config, recorder, queue)
                queue.publish()
    return Run(report, results)


def check_whole(
    workspace: Workspace, config: Configuration, store: Store, sources: Sequence[Source], redis_url: str | None
) -> list[CheckResult]:
    """Fetch each source's whole document, and write no report: what is new waits for the next one."""
    recorder = Recorder(store)
    with open_queue(workspace, config, recorder, redis_url) as queue:
        sync_configuration(workspace, config, recorder)
        return _check(recorder, RunPlan(config, sources, RunOptions(), whole=True), queue)


def sync_configuration(
    workspace: Workspace, config: Configuration, recorder: Recorder, *, refresh: bool = False
) -> None:
    """Bring the log into line with the workspace's files."""
    import_snapshot(workspace, recorder.store, refresh=refresh)
    import_catalog(workspace, recorder.store, config.sources)
    recorder.list_routes(config.settings.route)
    recorder.list_sources(config.sources)
    correct_clock(recorder.store, config.sources)


def _load(workspace: Workspace) -> Configuration:
    try:
        return load_configuration(workspace)
    except NoWhitelistError:
        add_blocker(workspace, "missing-artifact", f"{workspace.relative(workspace.whitelist)} not found")
        raise


def _named(workspace: Workspace, sources: Sequence[Source], feed: str) -> Source:
    by_id = {source.id: source for source in sources}
    if source := by_id.get(feed.strip().lower()):
        return source
    tag = add_blocker(workspace, "missing-artifact", f"feed-id {feed} not present in whitelist")
    raise UsageError(f"{tag} For --source, {suggest(feed, by_id)}")


def _check(recorder: Recorder, plan: RunPlan, queue: WorkQueue) -> list[CheckResult]:
    """Step until the plan is done and the consumers have caught up. One result a source, in the whitelist's order."""
    scheduler = Scheduler(recorder.store, plan, queue)
    while not plan.is_done:
        scheduler.step()
    recorder.record_unchanged(results := plan.results())
    queue.drain()
    return results


def _deliver(workspace: Workspace, config: Configuration, recorder: Recorder, queue: WorkQueue) -> None:
    # Imported here, so that a run without routes does not wait for the senders to load.
    from watchline.app.engine.local_delivery import DeliveryWorkers

    deliveries, routes = DeliveryWorkers(workspace, recorder), config.settings.route
    deliveries.finish(routes, lambda: deliveries.step(queue.hand_over(routes)))
