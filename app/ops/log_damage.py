"""Whether the log is known to be damaged: by the index, or by the last `log verify`.

What `log verify` found is kept in a file of its own, since a rebuild of the index would not find all of it again.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from watchline.app.workspace import Workspace
from watchline.events.errors import StorageError
from watchline.projections.read_model import ReadModel
from watchline.store.damage import damaged_at
from watchline.system.files import write_file


def remember(workspace: Workspace, problems: Sequence[tuple[int, str]]) -> None:
    """Store the first problem that `log verify` found, or clear it if there is none. A write error is ignored."""
    with suppress(StorageError, OSError):
        if problems:
            position, problem = problems[0]
            bookmark = workspace.private_store().bookmark(position)
            write_file(_path(workspace), [orjson.dumps([position, problem, bookmark])])
        else:
            _path(workspace).unlink(missing_ok=True)


def log_damage(workspace: Workspace, state: ReadModel) -> str | None:
    """Return a sentence that names the damaged line and the fix, or None if no damage is known."""
    if found := state.log.damage():
        return found.in_words()
    if not (_path(workspace).exists() and workspace.has_log()):
        return None
    store = workspace.private_store()
    with suppress(OSError, TypeError, ValueError):
        position, problem, bookmark = orjson.loads(_path(workspace).read_bytes())
        if store.still_has(str(bookmark)):
            return damaged_at(position, problem)
    from watchline.app.ops.log_check import LogVerifier  # It loads jsonschema, which is seldom needed here.

    problems = list(LogVerifier().problems(store.lines()))
    remember(workspace, problems)
    return damaged_at(*problems[0]) if problems else None


def _path(workspace: Workspace) -> Path:
    """The file is kept beside the locks, which git ignores."""
    return workspace.lock("log").with_suffix(".damage")
