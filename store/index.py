"""The SQLite index: the log folded into tables. Delete it at any time; it is rebuilt when next needed."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from watchline.events.envelope import line_hash
from watchline.events.skimming import skim_log
from watchline.projections.fold import Fold
from watchline.projections.tables import LAYOUT, TABLES
from watchline.store import redaction
from watchline.store.log import Log
from watchline.system.files import make_folder, storage

logger = logging.getLogger(__name__)

_NAMED_AT_MOST = 10
_LONG = 1 << 25
"""Bytes of log from which on a new index is worth building in a way of its own."""
_CACHE, _BUILDING_CACHE = "PRAGMA cache_size = -8000", "PRAGMA cache_size = -48000"


def is_damage(error: sqlite3.Error) -> bool:
    """Whether rebuilding would help, as it would not with a full disk."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    moved_or_cut = (sqlite3.SQLITE_READONLY_DBMOVED, sqlite3.SQLITE_IOERR_SHORT_READ)
    broken = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)
    return code in moved_or_cut or code & 0xFF in broken


class Index:
    """Its caller holds the log's lock. With no path it is private and temporary."""

    def __init__(self, log: Log, path: Path | None) -> None:
        self.log = log
        self.path = path
        self._db: sqlite3.Connection | None = None
        self._opened: list[int | None] = []

    @property
    def is_open(self) -> bool:
        return self._db is not None

    def catch_up(self) -> sqlite3.Connection:
        """Fold in what the log has gained, or start again if it is no longer the log that was folded."""
        is_new = not (self.path.exists() if self.path else self._db)
        db = self._connect()
        position, start, expected = db.execute("SELECT position, start, hash FROM head").fetchone()
        log = redaction.RedactedLog(self.log, db)
        size = log.size()
        if position:
            [(text, start)] = log.read_at([start]) if size else [(None, 0)]
            if text is None or line_hash(text) != expected:
                logger.warning("%s was cut or replaced; rebuilding the index from it", self.log.path)
                self.discard()
                return self.catch_up()
        if start < size:
            with self._building(db) if is_new and size > _LONG else nullcontext():
                is_done = self._fold(db, log, position, start)
            if not is_done:
                # Another tool's next line would run on from that event and destroy it, so it counts only once sealed.
                self.log.append([])
                return self.catch_up()
        return db

    def discard(self) -> None:
        self.close()
        if self.path:
            with storage("remove", self.path):
                for file in self._files():
                    file.unlink(missing_ok=True)

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")] if self.path else []

    def _inodes(self) -> list[int | None]:
        return [file.stat().st_ino if file.exists() else None for file in self._files()]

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
        db.execute(_CACHE)
        if db.execute("PRAGMA user_version").fetchone()[0] != LAYOUT:
            if db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self.discard()
                return self._connect()
            db.executescript(f"BEGIN; {TABLES} {redaction.TABLES} PRAGMA user_version = {LAYOUT}; COMMIT;")
        self._opened = self._inodes()
        return db

    @contextmanager
    def _building(self, db: sqlite3.Connection) -> Iterator[None]:
        """Nobody else has a new index open, so its pages can be written once, and not to the WAL first."""
        db.executescript(f"PRAGMA journal_mode = DELETE; {_BUILDING_CACHE}")
        try:
            yield
        except BaseException:
            self.close()
            raise
        db.executescript(f"PRAGMA journal_mode = WAL; {_CACHE}; SELECT 1 FROM head")  # Reading makes the WAL's files.
        self._opened = self._inodes()

    def _fold(self, db: sqlite3.Connection, log: redaction.RedactedLog, position: int, start: int) -> bool:
        """False if it stopped before an event that lacks only its newline."""
        unreadable, is_done = 0, True
        with db:
            db.execute("BEGIN IMMEDIATE")
            log.survey(start)
            fold = Fold(db)
            for block in skim_log(log, position, start, unsealed=not self.path):
                for at, problem in fold.apply(block):
                    if (unreadable := unreadable + 1) <= _NAMED_AT_MOST:
                        logger.warning("%s:%d is passed over: %s", self.log.path, at, problem)
                is_done = not block.precedes_unsealed
            fold.finish()
        if unreadable > _NAMED_AT_MOST:
            logger.warning("%d more lines of %s cannot be read", unreadable - _NAMED_AT_MOST, self.log.path)
        return is_done
