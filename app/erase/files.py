"""The files other than the log: those that an erasure cleans, and those that it can only list for the user."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from watchline import plugins
from watchline.app.application import Watchline
from watchline.app.erase.erasure import Erasure, FileChange
from watchline.app.workspace import Workspace
from watchline.events.errors import WatchlineError
from watchline.system.files import storage, sync_path
from watchline.system.typed_files import read_text

SEARCHED_BYTES = 20_000_000
_TEXTS = (".md", ".txt", ".json", ".jsonl", ".html", ".xml", ".rss", ".atom", ".svg", ".csv", ".owm", ".log")


def file_changes(app: Watchline, erasure: Erasure, reports: Collection[str]) -> Iterator[FileChange]:
    """Yield the changes to files. The log's reports and the snapshot need none, since a replay rebuilds them."""
    workspace = app.workspace
    # A crash may leave a report that is not in the log, or a half-written temporary file.
    for path in sorted(workspace.kept_report("").parent.glob("*.md")):
        if path.stem not in reports:
            yield from erasure.cleaning(path)
    yield from erasure.cleaning(workspace.report) if not reports else ()
    log = workspace.log.resolve()
    for name in (workspace.report, workspace.snapshot, workspace.kept_report("*"), log, log.parent / "*" / "*"):
        root = log.parent if name.is_relative_to(log.parent) else workspace.output
        for path in sorted(root.glob(str(name.with_name(f".{name.name}.*tmp").relative_to(root)))):
            yield FileChange(path, "remove", partial(_remove, path))
    for changes in plugins.declared("erasure", "FILES"):
        yield from changes(app, erasure)


def _remove(path: Path) -> None:
    with storage("remove", path):
        path.unlink(missing_ok=True)
        sync_path(path.parent)


def still_quoting(workspace: Workspace, erasure: Erasure, skipped: Collection[Path]) -> tuple[list[Path], bool]:
    """Return the text files that quote an erased item, and whether all were searched within `SEARCHED_BYTES`.

    The limit is needed because a workspace may be a whole project.
    """
    found, budget, is_whole = [], SEARCHED_BYTES, True
    for path in _text_files(workspace) if erasure.quotes else ():
        with suppress(OSError, WatchlineError):
            if path in skipped or not path.is_file():
                continue
            if (size := path.stat().st_size) > budget:
                is_whole = False
                continue
            budget -= size
            found += [path] if erasure.quotes.found_in(read_text(path).replace("\\n", " ")) else []
    return found, is_whole


def _text_files(workspace: Workspace) -> Iterator[Path]:
    for folder, folders, names in os.walk(workspace.root):
        tools = (".git", "node_modules")
        folders[:] = sorted(one for one in folders if one not in tools and not Path(folder, one, "pyvenv.cfg").exists())
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(_TEXTS))
