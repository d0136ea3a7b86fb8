"""Replay: every projection again, from the log alone."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from watchline.app.api import ReplayResult
from watchline.app.engine.heartbeat import read_heartbeat
from watchline.app.imports import feeds_to_import
from watchline.app.reports import write_report, write_snapshot
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.envelope import Event, decode
from watchline.events.errors import UsageError
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.reports.rendering import Report
from watchline.projections.snapshot import Snapshot
from watchline.store.log import Log
from watchline.system.files import file_hash, holds

logger = logging.getLogger(__name__)


def replay(workspace: Workspace) -> ReplayResult:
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
        reports = state.reports.all()
        for report_id, position in dict(reports).items():
            write_report(workspace, _as_published(state, position), latest=report_id == reports[-1][0])
        if state.log.ends_torn():
            logger.warning("%s:%d is passed over: it is cut off", workspace.log, state.log.position + 1)
        return ReplayResult(state.log.position, len(reports), snapshot)

    store = workspace.existing_store()
    workspace.search_index().discard()  # The next search rebuilds it, so a replay does not wait for that.
    # The shared index would add the missing newline, and a replay appends nothing.
    with store if store.log.is_sealed() else Store(store.log, None) as store, store.transaction():
        store.rebuild_index()
        return store.read(rebuild)


def _as_published(state: ReadModel, position: int) -> Report:
    published = (written := ReadModel(state.log.as_written())).reports.at(position).payload
    return Report.of(state if published.redacted else written, published)


def differences(workspace: Workspace) -> list[tuple[str, str]]:
    """Each file that is not what a replay would make, and how."""
    with workspace.existing_store() as store, Store(store.log, None) as fresh:
        fresh.read(lambda _: None)  # The long part, done before the lock is taken.
        with store.transaction():
            found = fresh.read(lambda state: list(_differing_files(workspace, state)))
            if workspace.index.exists() and store.read(lambda state: state.log.digest()) != fresh.read(
                lambda state: state.log.digest()
            ):
                found.append((workspace.index, "differs from the log"))
    if (search := workspace.search_index()).differs():
        found.append((search.path, "differs from the log"))
    return [(workspace.relative(path), problem) for path, problem in found]


def _differing_files(workspace: Workspace, state: ReadModel) -> Iterator[tuple[Path, str]]:
    expected = {}
    if (snapshot := Snapshot(state)) and not holds(workspace.snapshot, snapshot):
        pulse = read_heartbeat(workspace)  # `serve` writes it a little after the log.
        expected[workspace.snapshot] = {pulse.snapshot_hash} if pulse else set()
    for report_id, position in state.reports.all():
        markdown = _as_published(state, position).markdown()
        expected[workspace.kept_report(report_id)] = expected[workspace.report] = {
            sha256(markdown.encode()).hexdigest()
        }
    for path, hashes in expected.items():
        if (found := file_hash(path)) not in hashes:
            yield path, "differs from the log" if found else "is missing"


def copy_until(workspace: Workspace, to: str | None, out: Path) -> Workspace:
    """A new workspace with the log as it was."""
    copy = Workspace(out)
    if copy.output.exists():
        raise UsageError(f"--out {out}: it has a .design folder already, which this would overwrite; name a new folder")
    with workspace.existing_store() as store:
        last = store.read(lambda state: state.log.position)
    if to is not None:
        last = _position(store.log, to.strip(), last)
    lines = (line.text for line in islice(store.log.lines(), last))
    while chunk := list(islice(lines, 20_000)):
        Log(copy.log).append(chunk)
    return copy


def _position(log: Log, to: str, last: int) -> int:
    if to.isascii() and to.isdigit():
        if len(to) > 18 or not 1 <= int(to) <= last:
            raise UsageError(f"--to {to}: the log's positions run from 1 to {last}")
        return int(to)
    moment, found = times.typed_moment("--to", to), 0
    for position, line in enumerate(islice(log.lines(), last), 1):
        if isinstance(event := decode(position, line.text), Event):
            if times.parse(event.timestamp) > moment:
                break
            found = position
    if not found:
        raise UsageError(f"--to {to}: the log has no event as early as {times.stamp(moment)}")
    return found
