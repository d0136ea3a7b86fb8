"""Planning a repair, and putting it in place."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import is_serving
from watchline.app.ops.log_check import LogVerifier
from watchline.app.repair.new_log import NewLog, in_memory
from watchline.app.repair.pieces import RepairNote, read_pieces
from watchline.app.repair.rebuild import Rebuild
from watchline.app.repair.sides import sides_of
from watchline.app.replay import replay
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import StorageError, UsageError
from watchline.events.repairs import LogRepaired
from watchline.events.report_events import ReportPublished
from watchline.store.checksums import Verdict, audit
from watchline.store.log import line_text
from watchline.store.rewrite import next_original, rewriting, rewriting_file
from watchline.system.files import storage, write_file

_ATTEMPTS = 4


class Repair(NamedTuple):
    lines: list[bytes]
    event: LogRepaired
    notes: list[RepairNote]
    first_moved: int
    """The first line whose position changes, or 0."""
    former_reports: set[str]
    """The ids that the original's reports had."""


def planned(read: Callable[[], Iterable[bytes]], original: str, now: str) -> Repair:
    """Build a repaired log that passes `log verify`. If an event fails that, the log is built again without it."""
    untrue: dict[int, str] = {}
    for _ in range(_ATTEMPTS):
        pieces = read_pieces(read())
        with in_memory() as store:
            rebuild = Rebuild(NewLog(store), pieces, untrue, now)
            event = rebuild.write(sides_of(pieces), original)
        if not (problems := list(LogVerifier().problems(rebuild.log.lines))):
            reports = (one for one in pieces.all if one.is_event and one.type == ReportPublished.type)
            notes = sorted(dict.fromkeys(rebuild.notes), key=lambda note: (not note.line, note.line))
            return Repair(
                rebuild.log.lines, event, notes, rebuild.first_moved, {one.body["report_id"] for one in reports}
            )
        untrue = {rebuild.origins.get(position, 0): problem for position, problem in problems} | untrue
    position, problem = problems[0]
    raise StorageError(
        f"the log cannot be repaired, and is left as it is (near line {rebuild.origins.get(position, position)}: "
        f"{problem}); put back one side of the merge or a backup, and the next run fetches the rest"
    )


def needs_repair(app: Watchline) -> bool:
    return any(LogVerifier().problems(app.existing_store().lines()))


def preview(app: Watchline) -> Repair:
    """Plan a repair, without taking a lock or writing anything."""
    return planned(app.existing_store().lines, _name(app.workspace), times.stamp(times.now()))


def refuse_while_serving(workspace: Workspace) -> None:
    if is_serving(workspace):
        raise UsageError("`watchline serve` is running, and has work under way on the old positions; stop it first")


def repair(app: Watchline) -> Repair:
    workspace, store = app.workspace, app.writable_store
    with store.transaction():
        refuse_while_serving(workspace)
        with rewriting(store) as old:
            plan = planned(lambda: map(line_text, old.lines()), _name(workspace), times.stamp(times.now()))
            write_file(_unfinished(workspace), [" ".join(plan.former_reports).encode()])
            workspace.discard_on_demand_indexes()
            old.replace((line + b"\n" for line in plan.lines), keep_as=next_original(workspace.log))
        finish(app)
    return plan


def finish(app: Watchline) -> bool:
    """Rebuild the files that derive from the log, if a repair has not yet done so, as after an interruption."""
    workspace = app.workspace
    if not (unfinished := _unfinished(workspace)).exists():
        return False
    replay(app)
    _keep_both_sides(workspace.output / "intel" / "insights.jsonl")
    kept = app.read(lambda state: {report_id for report_id, _ in state.reports.kept()})
    with storage("write to", workspace.output):
        for report_id in set(unfinished.read_text(encoding="utf-8").split()) - kept:
            workspace.kept_report(report_id).unlink(missing_ok=True)
        unfinished.unlink()
    return True


def _keep_both_sides(path: Path) -> None:
    """Remove git's conflict markers from a file. Every run appends to it too, so it conflicts whenever the log does."""
    if path.is_file():
        with rewriting_file(path) as file:
            if markers := set(audit(map(line_text, file.lines())).positions(Verdict.MARKER)):
                file.replace(line for position, line in enumerate(file.lines(), 1) if position not in markers)


def _unfinished(workspace: Workspace) -> Path:
    """The file that marks an unfinished repair. It lists the old report ids, so that their files can be deleted."""
    return workspace.lock("repair").with_suffix(".unfinished")


def _name(workspace: Workspace) -> str:
    return next_original(workspace.log).relative_to(workspace.log.parent).as_posix()
