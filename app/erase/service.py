"""Planning an erasure, and carrying it out in a sequence that is safe if a crash interrupts it.

The text is needed to find its quotations, so the log is rewritten only after every file that may quote it. The steps
after that need nothing but the log.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from watchline import plugins
from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import is_serving, only_serve
from watchline.app.erase.erasure import Erasure, FileChange
from watchline.app.erase.files import file_changes, still_quoting
from watchline.app.erase.lines import ChangedLines
from watchline.app.erase.orders import Order, item_in_words
from watchline.app.erase.unfinished import note_of
from watchline.app.replay import replay
from watchline.events.erasures import ItemsErased, erased_id
from watchline.events.errors import TransportError, UsageError, WatchlineError
from watchline.projections.erasures import Erasures
from watchline.projections.read_model import ReadModel
from watchline.store import checksums
from watchline.store.rewrite import originals, rewriting, rewriting_file
from watchline.system.files import storage, sync_path, write_file

_IN_ONE_EVENT = 2000
_NAMED_AT_MOST = 10


@dataclass(frozen=True)
class ErasurePlan:
    erasure: Erasure
    log: ChangedLines
    originals: dict[Path, ChangedLines]
    files: list[FileChange]
    is_recorded: bool
    """Whether the log already says that these items are erased, with the same `allows_edits`."""
    named: list[str]
    """Descriptions of the first few items to erase."""
    alike: list[str]
    """Descriptions of the first few items in `log.alike`."""

    @property
    def is_empty(self) -> bool:
        return self.is_recorded and not (self.log.lines or self.originals or self.files)

    @property
    def types(self) -> Counter[str]:
        return Counter(self.log.types)


def unfinished(app: Watchline) -> Order | None:
    try:
        with storage("read", path := note_of(app.workspace)):
            return Order.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise UsageError(f"{path} is damaged; remove it, and give the erase command again") from None


def refuse_if_serving(app: Watchline) -> None:
    if is_serving(app.workspace):
        raise WatchlineError(
            "`watchline serve` is running, and may be about to send the text; nothing was erased. "
            "Stop it, erase, and start it again"
        )


def plan(app: Watchline, order: Order) -> ErasurePlan:
    """Work out what the erasure would change. Nothing is written."""
    store = app.existing_store()
    erasure, reports, is_recorded = store.read(partial(_standing, order))
    damaged = set(checksums.audit(store.lines()).positions(checksums.Verdict.DAMAGED, checksums.Verdict.STRAY))
    log = ChangedLines(erasure, lambda position, _: position in damaged, is_original=False)
    kept = originals(app.workspace.log)
    sound = {hash(line) for at, line in enumerate(store.lines(), 1) if at not in damaged} if kept else set()
    files = {app.workspace.log: log}
    files |= {path: ChangedLines(erasure, lambda _, line: hash(line) not in sound, is_original=True) for path in kept}
    for step in (ChangedLines.survey, ChangedLines.find):
        for path, changes in files.items():
            with rewriting_file(path) as file:
                step(changes, file.lines())

    def in_words(positions: list[int]) -> list[str]:
        return store.read(lambda state: [item_in_words(state, position) for position in positions[:_NAMED_AT_MOST]])

    return ErasurePlan(
        erasure,
        log,
        {path: files[path] for path in kept if files[path].lines},
        list(file_changes(app, erasure, reports)),
        is_recorded,
        in_words([item.position for item in erasure.items if item.position]),
        in_words(list(log.alike.values())),
    )


def _standing(order: Order, state: ReadModel) -> tuple[Erasure, set[str], bool]:
    erasure, earlier = Erasure(state, order), Erasures(state.log).latest(order.source_in(state).key)
    events = (earlier.get(erased_id(item.id)) for item in erasure.items)
    is_recorded = all(event and event.payload.allows_edits == order.allows_edits for event in events)
    return erasure, {report_id for report_id, _ in state.reports.kept()}, is_recorded


def erase(app: Watchline, order: Order) -> ErasurePlan:
    """Carry out the order, and return the plan that was applied. Repeating an interrupted order finishes it."""
    note = note_of(app.workspace)
    with _alone(app):
        # Do this even if the log is clean: it may have been pulled from a clone after the indexes were built.
        app.workspace.discard_on_demand_indexes()
        with app.writable_store.transaction():
            app.writable_store.append()  # A log that takes no writes is refused before anything is changed.
            _record_inbox(app)
            planned = plan(app, order)
            if planned.is_empty and not note.exists():
                return planned
            write_file(note, [order.model_dump_json().encode()])
            for path, changes in planned.originals.items():
                with rewriting_file(path) as original:
                    original.replace(changes.applied(original.lines()))
            for change in planned.files:
                change.make()
            _rewrite_log(app, planned)
        replay(app)  # Outside the write lock: a replay waits for searches, which may be waiting for that lock.
        with storage("remove", note):
            note.unlink()
            sync_path(note.parent)
    return planned


def _rewrite_log(app: Watchline, planned: ErasurePlan) -> None:
    """Append the `items-erased` events before rewriting, so that a changed line is always explained in the log."""
    store = app.writable_store
    if planned.log.lines or not planned.is_recorded:
        store.append(*_events(planned))
    if planned.log.lines:
        with rewriting(store) as log:
            log.replace(planned.log.applied(log.lines()))


def _events(planned: ErasurePlan) -> Iterator[ItemsErased]:
    order, lines = planned.erasure.order, sorted(planned.log.lines)
    items = list(dict.fromkeys(erased_id(item.id) for item in planned.erasure.items))
    for start in range(0, max(len(items), len(lines)), _IN_ONE_EVENT):
        yield ItemsErased(
            source_id=order.source_id or min(planned.erasure.source_ids),
            by=order.by,
            items=tuple(items[start : start + _IN_ONE_EVENT]),
            lines=tuple(lines[start : start + _IN_ONE_EVENT]),
            allows_edits=order.allows_edits,
        )


def unreached(app: Watchline, planned: ErasurePlan) -> tuple[list[Path], bool]:
    """Return the files that still quote the items, and whether all were searched. The log and reports are skipped."""
    workspace = app.workspace
    reports = app.read(lambda state: [workspace.kept_report(report_id) for report_id, _ in state.reports.kept()])
    skipped = {workspace.log, workspace.report, *reports, *originals(workspace.log)}
    return still_quoting(workspace, planned.erasure, skipped)


def _record_inbox(app: Watchline) -> None:
    """Record what waits in the Redis inbox. It may hold the text, or say that a message about it was sent."""
    if app.streams and app.broadcast:
        from watchline.app.engine.fleet.inbox_consumer import InboxConsumer  # It imports `redis`.

        with suppress(TransportError), app.streams.errors():
            app.broadcast.bind()
            InboxConsumer(app.streams, app.recorder, app.broadcast.relay).drain()


@contextmanager
def _alone(app: Watchline) -> Iterator[None]:
    """Lock out the commands that keep items' text in memory for a long time, and could write it back."""
    refuse_if_serving(app)
    with only_serve(app.workspace), ExitStack() as locks:
        for name in plugins.declared("erasure", "LOCKS"):
            with storage("lock", path := app.workspace.lock(name)):
                try:
                    locks.enter_context(FileLock(path).acquire(blocking=False))
                except Timeout:
                    raise WatchlineError(f"`watchline {name}` is at work, so nothing was erased; let it end") from None
        yield
