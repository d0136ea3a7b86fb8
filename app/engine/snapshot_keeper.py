"""Keeps the snapshot file in step with the log for `serve`. It uses a thread, since the file covers every source."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from watchline.app.engine.heartbeat import HeartbeatKeeper
from watchline.app.imports import import_snapshot
from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.snapshot import Snapshot
from watchline.system.files import copy_permissions, file_hash, file_mark, holds, storage, sync_path, write_file

_BYTES_A_DAY = 1e6
_REST = 100
"""The pause after each update is this many times as long as the update took."""

_Mark = tuple[int, int, int] | None


def last_line(state: ReadModel) -> tuple[int, bytes]:
    return state.log.position, state.log.line_at(state.log.position)


class SnapshotKeeper:
    """Rewrites the file when a source's entries change, but at most daily if only the times of checks change."""

    def __init__(self, workspace: Workspace, store: Store, heartbeat: HeartbeatKeeper) -> None:
        self._workspace = workspace
        self._store = store
        self._heartbeat = heartbeat
        self._thread = ThreadPoolExecutor(1)
        self._look: Future[None] | None = None
        self._looked_at: object = None
        self._next_look = self._times_due = 0.0
        self._versions: int | None = None
        self._file: _Mark = None
        """The file's mark when this process last wrote or checked it."""

    def step(self, sources: Sequence[Source], log_end: object) -> None:
        """Start an update if one is due, and raise the last update's error. `log_end` changes whenever the log does."""
        if self._look and self._look.done():
            look, self._look = self._look, None
            if look.exception():
                self._looked_at = None
            look.result()
        seen = log_end, file_mark(self._workspace.snapshot), time.monotonic() >= self._times_due
        if not self._look and seen != self._looked_at and time.monotonic() >= self._next_look:
            self._looked_at, self._look = seen, self._thread.submit(self._update, sources)

    def finish(self, sources: Sequence[Source]) -> None:
        self._thread.shutdown()
        with self._store.transaction():
            self._times_due = 0
            self._update(sources)

    def _update(self, sources: Sequence[Source]) -> None:
        started, found = time.monotonic(), file_mark(self._workspace.snapshot)
        versions = self._store.read(lambda state: sum(map(hash, state.sources.versions())))
        if (found, versions) != (self._file, self._versions) or started >= self._times_due:
            if found != self._file:
                import_snapshot(self._workspace, self._store, sources, refresh=False)
            if self._replace(found):
                size = self._file[1] if self._file else 0
                self._versions, self._times_due = versions, started + times.DAY * max(1, size / _BYTES_A_DAY)
            else:
                self._looked_at = None
        self._next_look = started + _REST * (time.monotonic() - started)

    def _replace(self, found: _Mark) -> bool:
        """Write the new snapshot and rename it into place.

        Only the rename delays writers. Returns False if another process has changed the file or earlier lines of the
        log.
        """
        path = self._workspace.snapshot
        draft = path.with_name(f".{path.name}.next.tmp")

        def write(state: ReadModel) -> tuple[tuple[int, bytes], bool]:
            end = last_line(state)
            if is_outdated := bool(snapshot := Snapshot(state)) and not holds(path, snapshot):
                write_file(draft, snapshot)
            return end, is_outdated

        with storage("write", path):
            try:
                (position, line), is_outdated = self._store.read(write)
                digest = file_hash(draft if is_outdated else path)
                with self._store.transaction():
                    if (
                        file_mark(self._workspace.snapshot) != found
                        or self._store.read(lambda state: state.log.line_at(position)) != line
                    ):
                        return False
                    if is_outdated:
                        if found:
                            copy_permissions(draft, path.stat())
                        draft.replace(path)
                        sync_path(path.parent)
                    self._file = file_mark(path)
                    self._heartbeat.update(snapshot_hash=digest)
            finally:
                draft.unlink(missing_ok=True)
        return True
