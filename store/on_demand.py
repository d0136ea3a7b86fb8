"""An index in a file of its own, for projections that cost too much to keep current on every append."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from watchline.store import runner
from watchline.store.index import Index, is_damage
from watchline.store.lines import Lines
from watchline.store.log import Log
from watchline.system.files import storage

logger = logging.getLogger(__name__)

T = TypeVar("T")


class OnDemandIndex:
    """An index that its readers catch up, one at a time under its own lock. It never locks or writes to the log.

    Nothing stays open between calls, so threads may share an instance. `progress` is called only during long waits.
    """

    def __init__(self, log: Log, path: Path, projections: runner.Projections, progress: runner.Progress) -> None:
        self.path = path
        self._log = log
        self._progress = progress
        self._index_at = partial(Index, log, projections=projections, progress=progress)
        self._lock_path = Path(f"{path}.lock")
        existing = [file for file in (path.parent, path, self._lock_path) if file.exists()]
        self.is_writable = all(os.access(file, os.W_OK) for file in existing)

    @property
    def is_at_hand(self) -> bool:
        """Whether the index file is readable, so that a read need not start from the log's first line."""
        return os.access(self.path, os.R_OK)

    def read(self, query: Callable[[Lines], T]) -> T:
        """Run `query` on an index of the whole log. If the file is read-only and behind, a temporary copy is used."""
        with self._locked(), closing(self._index_at(self.path if self.is_writable else None)) as index:
            if not self.is_writable and os.access(self.path, os.R_OK):
                try:
                    with closing(self._read_only()) as db, _garbling_is_damage():
                        if index.is_current(db):
                            return query(Lines(db, self._log))
                        index.copy_from(db)
                except sqlite3.Error as error:
                    logger.warning("%s is damaged (%s); using a temporary index", self.path, error)

            def caught_up() -> T:
                with _garbling_is_damage():
                    return query(Lines(index.catch_up(), self._log))

            return index.mending(caught_up, nullcontext)

    def discard(self) -> None:
        if self.path.exists():
            with self._locked():
                self._index_at(self.path).discard()

    def differs_from(self, projections: runner.Projections, soundness: str) -> bool:
        """Whether the index is damaged, fails the query `soundness`, or differs from a replay of these projections.

        Being behind the log is no difference. An index that the next read would rebuild anyway gives False.
        """
        if not self.path.exists():
            return False
        with self._locked(), closing(self._index_at(self.path)) as index, index.storage_errors():
            try:
                with closing(index.connect() if self.is_writable else self._read_only()) as db:
                    return index.can_resume(db) and not (
                        db.execute("PRAGMA quick_check").fetchall() == [("ok",)]
                        and db.execute(soundness).fetchall() == [(1,)]
                        and runner.matches_replay(db, self._log, projections)
                    )
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                return True

    def _read_only(self) -> sqlite3.Connection:
        db = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)
        db.execute("BEGIN")  # The file lock is not held, so SQLite's read lock must keep the owner from writing.
        return db

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = FileLock(self._lock_path)
        with storage("write to", self.path.parent):
            while self.is_writable and not lock.is_locked:
                try:
                    lock.acquire(timeout=2, poll_interval=0.005)
                except Timeout:
                    self._progress(0, 100)  # Another reader is building it.
        try:
            yield
        finally:
            lock.release()


@contextmanager
def _garbling_is_damage() -> Iterator[None]:
    """Treat a TypeError or ValueError as damage to the index, since SQLite does not notice a garbled value."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(str(error)) from error
