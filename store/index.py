"""The SQLite file that projections are kept in. Delete it at any time; it is rebuilt when next needed."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from watchline.events.errors import StorageError
from watchline.store import runner
from watchline.store.log import Log
from watchline.system.files import make_folder, storage

logger = logging.getLogger(__name__)

_LAYOUT = 103
"""The version of the store's own tables. An index of another layout is rebuilt."""
_LEAST_CACHE_KB, _MOST_CACHE_KB = 2_000, 40_000

T = TypeVar("T")
Inodes = list[int | None]


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the error means that the index is damaged, so that a rebuild would help. A full disk is not damage."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    moved_or_cut = (sqlite3.SQLITE_READONLY_DBMOVED, sqlite3.SQLITE_IOERR_SHORT_READ)
    broken = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
    return code in moved_or_cut or code & 0xFF in broken


def _has_our_layout(db: sqlite3.Connection) -> bool:
    return db.execute("PRAGMA user_version").fetchall() == [(_LAYOUT,)]


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None


class Index:
    """The SQLite index of a log. With no path, it is private and temporary.

    Methods that change the index need the writers' lock; `snapshot` does not. An index that has `progress` belongs to
    an `OnDemandIndex`: it is caught up in steps, and never writes to the log.
    """

    def __init__(
        self, log: Log, path: Path | None, projections: runner.Projections, progress: runner.Progress | None = None
    ) -> None:
        self._progress = progress
        self.log = log
        self.path = path
        self._files = [Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")] if path else []
        self._projections = projections
        self._db: sqlite3.Connection | None = None
        self._opened: Inodes = []
        self._readers: list[tuple[Inodes, sqlite3.Connection]] = []
        """The idle read connections, each with the inodes of the files that it has open."""

    @property
    def is_open(self) -> bool:
        return self._db is not None

    def catch_up(self) -> sqlite3.Connection:
        """Index the log's new lines, and return the connection. If the log was cut or replaced, rebuild the index."""
        db = self.connect()
        if (start := runner.resume_at(db, self.log)) is None:
            logger.warning("%s was cut or replaced; rebuilding the index from it", self.log.path)
        if start is None or (self._progress and start and not self.can_resume(db)):
            self.discard()
            return self.catch_up()
        if (behind := self.log.size() - start) > 0 or runner.outdated(db, self._projections):
            # A rebuild changes pages all over the file. An append changes few, and should take little memory.
            cache_kb = min(max(behind // 4096, _LEAST_CACHE_KB), _MOST_CACHE_KB)
            db.execute(f"PRAGMA cache_size = -{cache_kb}")
            try:
                has_unsealed_event = runner.catch_up(
                    db, self.log, self._projections, start, unsealed=not self.path, progress=self._progress
                )
            except runner.NewDamageError:
                self.discard()
                return self.catch_up()
            if self.path and cache_kb > _LEAST_CACHE_KB:
                db.execute("PRAGMA shrink_memory")  # Readers have connections of their own, so this cache is idle now.
            if has_unsealed_event and not self._progress:
                # The last event has no newline, so another tool's next line would join it and destroy it. Add the
                # newline before indexing the event.
                self.log.append([])
                return self.catch_up()
        return db

    def can_resume(self, db: sqlite3.Connection) -> bool:
        """Whether the index in `db` was built from this log, by the current versions of the projections."""
        return self._resume_at(db) is not None

    def is_current(self, db: sqlite3.Connection) -> bool:
        return self._resume_at(db) == self.log.size()

    def copy_from(self, db: sqlite3.Connection) -> None:
        """Copy another index into this one, unless the copy would have to be rebuilt anyway."""
        if self.can_resume(db):
            db.backup(self.connect())

    def mending(self, work: Callable[[], T], locked: Callable[[], AbstractContextManager[object]]) -> T:
        """Run `work`. If the index proves damaged, rebuild it and run `work` again."""
        with self.storage_errors():
            before = self._main_inode()
            try:
                return work()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                logger.warning("the index is damaged (%s); rebuilding it from the log", error)
            with locked():
                # Several readers may meet the same damage. If the file is new, one of them has already rebuilt it.
                if not before or self._main_inode() == before:
                    self.discard()
                self.catch_up()
            return work()

    @contextmanager
    def storage_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            fix = "check the folder's free space and permissions"
            if "no such module: fts5" in str(error):
                fix = "use a Python whose SQLite has FTS5"
            raise StorageError(
                f"cannot use the index {self.path}: {error}; {fix} and run again (nothing is lost)"
            ) from error

    @contextmanager
    def snapshot(self, *, is_caught_up: bool = False) -> Iterator[sqlite3.Connection | None]:
        """Yield a read-only connection that sees the index as it is now, whatever is written meanwhile.

        Yield None if the index is behind the log, unless the caller has just caught it up.
        """
        inodes, db = self._begin_reading(is_caught_up)
        is_reusable = False
        try:
            yield db
            if db:
                db.rollback()
                is_reusable = True
        finally:
            if db:
                self._readers.append((inodes, db)) if is_reusable else db.close()

    def discard(self) -> None:
        self.close()
        if self.path:
            with storage("remove", self.path):
                for file in self._files:
                    file.unlink(missing_ok=True)

    def close(self) -> None:
        """Close the readers first: only the last connection removes SQLite's WAL files, and only if it may write."""
        with suppress(IndexError):
            while True:
                self._readers.pop()[1].close()
        if self._db:
            self._db.close()
            self._db = None

    def _begin_reading(self, is_caught_up: bool) -> tuple[Inodes, sqlite3.Connection | None]:
        inodes, db = self._inodes(), None
        with suppress(IndexError):
            opened, db = self._readers.pop()
            # After a catch-up, an unfinished query might still hold a reused connection at an older snapshot.
            if opened != inodes or is_caught_up:
                db.close()
                db = None
        try:
            if not db and self.path and inodes[0]:
                uri = f"{self.path.absolute().as_uri()}?mode=ro"
                db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            if db:
                db.execute("BEGIN")
                # The first query fixes what the transaction sees.
                is_usable = _has_our_layout(db) if is_caught_up else self.is_current(db)
                # SQLite opens the WAL by name, so a rebuild meanwhile would have paired the old file with the new WAL.
                if is_usable and self._main_inode() == inodes[0]:
                    return inodes, db
        except BaseException as error:
            if db:
                db.close()
            if is_caught_up or not isinstance(error, sqlite3.Error):
                raise
            return inodes, None  # The index is being built, or is damaged. The caller handles both under the lock.
        if db:
            db.close()
        return inodes, None

    def _resume_at(self, db: sqlite3.Connection) -> int | None:
        start = runner.resume_at(db, self.log) if _has_our_layout(db) else None
        return None if start is None or runner.outdated(db, self._projections) else start

    def _inodes(self) -> Inodes:
        return list(map(_inode, self._files))

    def _main_inode(self) -> int | None:
        return _inode(self._files[0]) if self._files else None

    def connect(self) -> sqlite3.Connection:
        if self._db:
            inodes = self._inodes()
            if inodes == self._opened:
                return self._db
            # If some of the files were removed, discard the rest. A new main file is another process's rebuild.
            if inodes[0] in (None, self._opened[0]):
                self.discard()
            self.close()
        if self.path:
            with storage("write", self.path):
                make_folder(self.path.parent)
            if not self._main_inode():
                self.discard()  # Another process may still have the deleted file's WAL open.
        self._db = db = sqlite3.connect(self.path or "", isolation_level=None, check_same_thread=False, timeout=30)
        # A check changes a few rows in each of several tables, and every page that it touches is written twice.
        db.execute(f"PRAGMA page_size = {16384 if self._progress else 4096}")
        db.execute("PRAGMA wal_autocheckpoint = 4000")
        if not self._progress:  # Without a WAL, a reader needs no right to write.
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_size_limit = 33554432")  # A rebuild fills the WAL with the whole index.
        if not _has_our_layout(db):
            if db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self.discard()
                return self.connect()
            db.executescript(f"BEGIN; {runner.TABLES} PRAGMA user_version = {_LAYOUT}; COMMIT;")
        self._opened = self._inodes()
        return db
