"""One run: from the whitelist to the report."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC
from functools import partial

from watchline.app.config.settings import Configuration, NoWhitelistError, load_configuration
from watchline.app.engine.heartbeat import is_serving
from watchline.app.engine.holds import Holds
from watchline.app.engine.inline import InlineRunner
from watchline.app.engine.runner import Runner
from watchline.app.imports import import_catalog, import_snapshot
from watchline.app.project_notes import add_blocker
from watchline.app.reports import publish
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.clock import correct_clock, trusted
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import CheckResult, Request, RunOptions
from watchline.events.errors import UsageError, suggest
from watchline.events.hosts import held_reason
from watchline.events.sources import CATALOG_ID, Source
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.reports.rendering import Report

Progress = Callable[[int, int], None]
"""Given the number of sources checked so far, and of all."""

_STALE_ATTEMPTS = 5


@dataclass(frozen=True)
class Run:
    report: Report
    receipts: list[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        return [receipt for receipt in self.receipts if not receipt.succeeded]

    @property
    def read_nothing(self) -> bool:
        """The model catalog counts only where it is all that was asked for."""
        feeds = [receipt for receipt in self.receipts if receipt.source_id != CATALOG_ID]
        return not any(receipt.succeeded for receipt in feeds or self.receipts)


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
    config = _setup(workspace)
    wanted = {_named(workspace, config.sources, feed).id for feed in feeds}
    sources = [source for source in config.sources if not wanted or source.id in wanted]
    with workspace.store() as store:
        recorder = Recorder(store)
        with _runner(workspace, config, recorder, redis_url) as runner:
            sync_configuration(workspace, config, recorder, refresh=ask.refresh)
            receipts = _check(runner, recorder, config, sources, ask, progress)
            recorder.record_unchanged(receipts)
            runner.settle()
            report = publish(workspace, store, config, receipts, ask)
            runner.announce()
            if config.settings.route and not is_serving(workspace):
                runner.deliver()
                runner.announce()
    return Run(report, receipts)


def check_whole(
    workspace: Workspace, config: Configuration, store: Store, sources: Sequence[Source], redis_url: str | None
) -> list[CheckResult]:
    """With no "not modified", and no report: what is new waits for the next one."""
    recorder = Recorder(store)
    with _runner(workspace, config, recorder, redis_url) as runner:
        sync_configuration(workspace, config, recorder)
        receipts = _check(runner, recorder, config, sources, RunOptions(), lambda done, total: None, whole=True)
        recorder.record_unchanged(receipts)
        runner.settle()
    return receipts


def sync_configuration(
    workspace: Workspace, config: Configuration, recorder: Recorder, *, refresh: bool = False
) -> None:
    """Bring the log into line with the workspace's files."""
    import_snapshot(workspace, recorder.store, refresh=refresh)
    import_catalog(workspace, recorder.store, config.sources)
    recorder.list_routes(config.settings.route)
    recorder.list_sources(config.sources)
    correct_clock(recorder.store, config.sources)


def _setup(workspace: Workspace) -> Configuration:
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


@contextmanager
def _runner(workspace: Workspace, config: Configuration, recorder: Recorder, redis_url: str | None) -> Iterator[Runner]:
    if not redis_url:
        yield InlineRunner(workspace, config, recorder, LocalSpacing())
        return
    from watchline.app.engine.on_redis import redis_runner
    from watchline.broker.streams import Streams

    with (
        Streams.at(redis_url, config.settings.namespace) as streams,
        redis_runner(streams, workspace, config, recorder) as runner,
    ):
        yield runner


def _check(
    runner: Runner,
    recorder: Recorder,
    config: Configuration,
    sources: Sequence[Source],
    ask: RunOptions,
    progress: Progress,
    whole: bool = False,
) -> list[CheckResult]:
    """One receipt a source, in the whitelist's order."""
    receipts: dict[str, CheckResult] = {}
    remaining = sources
    for _ in range(_STALE_ATTEMPTS):
        requests, held = recorder.store.read(partial(requests_for, config, remaining, ask))
        requests = [request.model_copy(update={"whole": True}) for request in requests] if whole else requests
        receipts.update((receipt.source_id, receipt) for receipt in held)
        progress(len(receipts), len(sources))
        for batch in runner.check(requests):
            receipts.update((receipt.source_id, receipt) for receipt in batch)
            progress(len(receipts), len(sources))
        # The check that overtook ours found what is new, but did not do what was asked for.
        remaining = [source for source in remaining if ask and receipts[source.id].status == "stale"]
        if not remaining:
            break
    for source in remaining:
        overtaken = {"outcome": "hold", "reason": "other checks kept overtaking this one; run again"}
        receipts[source.id] = receipts[source.id].model_copy(update=overtaken)
    return [receipts[source.id] for source in sources]


def requests_for(
    config: Configuration, sources: Sequence[Source], ask: RunOptions, state: ReadModel
) -> tuple[list[Request], list[CheckResult]]:
    logged, now = {source.id: source for source in state.sources.all()}, times.stamp(times.now())
    known = {source.id: trusted(state, source, logged.get(source.id), now) for source in config.sources}
    holds, requests, held = Holds(config.sources, known), [], []
    for source in sorted(sources, key=lambda source: holds.turn(source, known[source.id])):
        request = config.request(source, known[source.id], ask, log=state)
        if (until := holds.until(source)) > now:
            held.append(CheckResult.unmade(request, "ratelimited", held_reason(until)))
        else:
            requests.append(request)
    return requests, held
