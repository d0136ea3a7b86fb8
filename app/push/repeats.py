"""Remembering recent signed messages, across restarts too. Recording a repeated message could undo a later edit."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from watchline.app.application import Watchline
from watchline.app.ops.bookmarks import bookmark_at, position_of
from watchline.app.push.emitting import EmitResult, emit
from watchline.app.push.items import PushedItem
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.projections.read_model import ReadModel
from watchline.system.files import storage, write_file

WINDOW_SECONDS = 300
"""How far a signature's time may be from this host's clock, either way. So a message is valid for twice as long."""


def emit_once(app: Watchline, name: str, items: Sequence[PushedItem], digest: str) -> EmitResult:
    """Emit the items, unless a message with this digest was recorded lately.

    Each message gets a file, in a folder for each period. The file holds a bookmark of the log's end, which shows
    whether the log has been restored since. The files are kept with the locks, which git ignores.
    """
    period, root = int(times.now().timestamp()) // (2 * WINDOW_SECONDS + 1), app.workspace.output / "locks" / "pushed"
    recent = [root / str(one) for one in (period, period - 1)]
    with app.workspace.locked("push"), storage("write", root):
        for folder in set(root.glob("*")).difference(recent):
            shutil.rmtree(folder)
        marks = [path.read_text() for folder in recent if (path := folder / digest).exists()]
        is_taken = bool(marks) and app.read(partial(_still_has, marks[0]))
        result = app.read(partial(_repeat, name, len(items))) if is_taken else emit(app, name, items)
        write_file(recent[0] / digest, [app.read(lambda state: bookmark_at(state, state.log.position)).encode()])
    return result


def _still_has(bookmark: str, state: ReadModel) -> bool:
    with suppress(UsageError):
        position_of(state, bookmark)
        return True
    return False


def _repeat(name: str, count: int, state: ReadModel) -> EmitResult:
    source = state.sources.get(name)
    return EmitResult(name, 0, 0, count, bool(source and source.muted_at))
