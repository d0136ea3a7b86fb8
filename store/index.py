"""The SQLite file that projections are kept in. Delete it at any time; it is rebuilt when next needed."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchline.store import redaction, runner
from watchline.store.log import Log
from watchline.system.files import make_folder, storage

logger = logging.getLogger(__name__)

_LAYOUT = 100
"""The version of the store's own tables. An index of another layout is rebuilt."""
_CACHE = "PRAGMA cache_size = -8000"

Inodes = list[int | None]


def is_damage(error: sqlite3.Error) -> bool:
    """Whether rebuilding would help, as it would not with a full disk."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    moved_or_cut = (sqlite3.SQLITE_READONLY_DBMOVED, sqlite3.SQLITE_IOERR_SHORT_READ)
    broken = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
    return code in moved_or_cut or code & 0xFF in broken


class Index:
    """With no path it is private and temporary. Only `snapshot` may be called without the log's lock."""

    def __init__(self, log: Log, path: Path | None, projections: runner.Projections) -> None:
        self.log = log
        self.path = path
        self._projections = projections
        self._db: sqlite3.Connection | None = None
        self._opened: Inodes = []
        self._readers: list[tuple[Inodes, sqlite3.Connection]] = []
        """The idle ones, each with the files that it has open."""

    @property
    def is_open(self) -> bool:
        return self._db is not None

    def catch_up(self) -> sqlite3.Connection:
        """Take in what the log has gained, or start again if it is no longer the log that the index was made from."""
        db = self._connect()
        if (start := runner.resume_at(db, self.log)) is None:
            logger.warning("%s was cut or replaced; rebuilding the index from it", self.log.path)
            self.discard()
            return self.catch_up()
        is_behind = start < self.log.size() or runner.outdated(db, self._projections)
        if is_behind and runner.catch_up(db, self.log, self._projections, start, unsealed=not self.path):
            # Another tool's next line would run on from that event and destroy it, so it counts only once sealed.
            self.log.append([])
            return self.catch_up()
        return db

    @contextmanager
    def snapshot(self, *, is_caught_up: bool = False) -> Iterator[sqlite3.Connection | None]:
        """A read-only connection that sees the index as it is now, whatever is written meanwhile.

        None if the index is behind the log, unless the caller has just caught it up.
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
                for file in self._files():
                    file.unlink(missing_ok=True)

    def close(self) -> None:
        """The readers go first: only the last connection tidies SQLite's files, and only if it may write."""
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
            # After a catch-up, a kept connection might still be held at an older state by an unfinished query.
            if opened != inodes or is_caught_up:
                db.close()
                db = None
        try:
            if not db and self.path and inodes[0]:
                uri = f"{self.path.absolute().as_uri()}?mode=ro"
                db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
                db.execute(_CACHE)
            if db:
                db.execute("BEGIN")
                # The first query fixes what the transaction sees.
                if db.execute("PRAGMA user_version").fetchall() == [(_LAYOUT,)] and (
                    is_caught_up or self._is_current(db)
                ):
                    return inodes, db
        except BaseException as error:
            if db:
                db.close()
            if is_caught_up or not isinstance(error, sqlite3.Error):
                raise
            return inodes, None  # It is being made, or is damaged. Either is dealt with under the lock.
        if db:
            db.close()
        return inodes, None

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return runner.resume_at(db, self.log) == self.log.size() and not runner.outdated(db, self._projections)

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")] if self.path else []

    def _inodes(self) -> Inodes:
        found: Inodes = []
        for file in self._files():
            try:
                found.append(file.stat().st_ino)
            except (FileNotFoundError, NotADirectoryError):
                found.append(None)
        return found

    def _connect(self) -> sqlite3.Connection:
        if self._db:
            inodes = self._inodes()
            if inodes == self._opened:
                return self._db
            # Part of a database is worse than none; a whole new one is another process's rebuild.
            if inodes[0] in (None, self._opened[0]):
                self.discard()
            self.close()
        if self.path:
            with storage("write", self.path):
                make_folder(self.path.parent)
        self._db = db = sqlite3.connect(self.path or "", isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA page_size = 16384")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_size_limit = 33554432")  # A rebuild fills the WAL with the whole index.
        db.execute(_CACHE)
        if db.execute("PRAGMA user_version").fetchone()[0] != _LAYOUT:
            if db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self.discard()
                return self._connect()
            db.executescript(f"BEGIN; {runner.TABLES} {redaction.TABLES} PRAGMA user_version = {_LAYOUT}; COMMIT;")
        self._opened = self._inodes()
        return db
