"""Replay: rebuilding the index, the snapshot and the reports from the log alone."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import read_heartbeat
from watchline.app.imports import feeds_to_import
from watchline.app.reports import write_report, write_snapshot
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.report_events import ReportPublished
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import Report
from watchline.projections.snapshot import Snapshot
from watchline.system.files import file_hash, holds

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReplayResult:
    lines: int
    reports: int
    snapshot: bool


def replay(app: Watchline) -> ReplayResult:
    workspace = app.workspace

    def rebuild(state: ReadModel) -> ReplayResult:
        only_there = []
        with suppress(ValueError):
            only_there = sorted(feeds_to_import(workspace, state))
        if only_there:
            # Until a run has imported them, the snapshot is the only record of those sources.
            logger.warning(
                "%s is left as it is, because the log knows nothing of %s; `watchline run` imports it",
                *(workspace.snapshot, ", ".join(only_there[:5])),
            )
        snapshot = not only_there and write_snapshot(workspace, state)
        for position, kept, latest in (written := list(_written(state))):
            write_report(workspace, _as_published(state, position), kept=kept, latest=latest)
        if state.log.ends_torn():
            logger.warning("%s:%d is passed over: it is cut off", workspace.log, state.log.position + 1)
        return ReplayResult(state.log.position, len(written), snapshot)

    store = app.existing_store()
    workspace.discard_on_demand_indexes()
    # The shared store would add the log's missing last newline, and a replay must append nothing.
    store = store if store.is_sealed() else app.private_store
    with store.transaction():
        store.rebuild_index()
        return store.read(rebuild)


def _written(state: ReadModel) -> Iterator[tuple[int, bool, bool]]:
    """The position of each report that is on disk, whether it has a file of its own, and whether it is the latest."""
    kept, last = set(dict(state.reports.kept()).values()), state.log.last_of(ReportPublished)
    return ((position, position in kept, position == last) for position in sorted(kept | {last}) if position)


def _as_published(state: ReadModel, position: int) -> Report:
    published = (written := ReadModel(state.log.as_written())).reports.at(position).payload
    return Report.of(state if published.redacted or published.quiet else written, published)


def differences(app: Watchline) -> list[tuple[str, str]]:
    """The files that differ from what a replay would write, each with its problem."""
    workspace, store = app.workspace, app.existing_store()
    with store.private_view() as fresh:
        fresh.read(lambda _: None)  # Builds its index, which is slow, before the lock is taken.
        with store.transaction():
            found = fresh.read(lambda state: list(_differing_files(workspace, state)))
            if workspace.index.exists() and store.read(_digest) != fresh.read(_digest):
                found.append((workspace.index, "differs from the log"))
    if (search := workspace.search_index()).differs():
        found.append((search.path, "differs from the log"))
    return [(workspace.relative(path), problem) for path, problem in found]


def _digest(state: ReadModel) -> object:
    return state.log.digest()


def _differing_files(workspace: Workspace, state: ReadModel) -> Iterator[tuple[Path, str]]:
    expected = {}
    if (snapshot := Snapshot(state)) and not holds(workspace.snapshot, snapshot):
        heartbeat = read_heartbeat(workspace)  # `serve` writes the snapshot a little after the log.
        expected[workspace.snapshot] = {heartbeat.snapshot_hash} if heartbeat else set()
    for position, kept, _ in _written(state):
        report = _as_published(state, position)
        expected[workspace.report] = {sha256(report.markdown().encode()).hexdigest()}
        if kept:
            expected[workspace.kept_report(report.published.report_id)] = expected[workspace.report]
    for path, hashes in expected.items():
        if (found := file_hash(path)) not in hashes:
            yield path, "differs from the log" if found else "is missing"


def replay_copy(app: Watchline, to: str | None, out: Path) -> ReplayResult:
    """Replay into a new workspace, up to a position or a time."""
    copy = Workspace(out)
    if copy.output.exists():
        raise UsageError(f"--out {out}: it has a .design folder already, which this would overwrite; name a new folder")
    store = app.existing_store()
    store.copy_to(copy.log, store.read(partial(_last_to_copy, to)))
    with Watchline(copy) as copied:
        return replay(copied)


def _last_to_copy(to: str | None, state: ReadModel) -> int:
    last = state.log.position
    if to is None:
        return last
    to = to.strip()
    if to.isascii() and to.isdigit():
        if len(to) > 18 or not 1 <= int(to) <= last:
            raise UsageError(f"--to {to}: the log's positions run from 1 to {last}")
        return int(to)
    moment, found = times.typed_moment("--to", to), 0
    for event in state.log.events_after():
        if times.parse(event.timestamp) > moment:
            break
        found = event.position
    if not found:
        raise UsageError(f"--to {to}: the log has no event as early as {times.stamp(moment)}")
    return found
