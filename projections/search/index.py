"""The search index as a file: locked, caught up when it is asked, and rebuilt when it is not the log's.

It never takes the log's lock: `Log.lines` gives only durable lines, and those do not change.
"""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from watchline.events.envelope import line_hash
from watchline.events.errors import StorageError
from watchline.projections.search.fold import LAYOUT, TABLES, SearchFold
from watchline.store import redaction
from watchline.store.index import is_damage
from watchline.store.log import Log
from watchline.system.files import storage

logger = logging.getLogger(__name__)

T = TypeVar("T")
Progress = Callable[[int, int], None]

_FIRST_PASS = 25
"""About its share of a build, in per cent."""
_FOLDED = (
    "SELECT * FROM head",
    "SELECT * FROM sources",
    "SELECT * FROM former_ids",
    "SELECT position, start, checksum, link, source, id, revision, date, class FROM items ORDER BY position",
)


class SearchIndex:
    """Nothing stays open between calls, so threads may share one. `progress` hears only of long waits."""

    def __init__(self, log: Log, path: Path, progress: Progress = lambda done, total: None) -> None:
        self.log = log
        self.path = path
        self._progress = progress
        self._lock = Path(f"{path}.lock")
        there = [file for file in (path.parent, path, self._lock) if file.exists()]
        self._writable = all(os.access(file, os.W_OK) for file in there)

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on an index of the whole log. It runs again if the index proves damaged."""
        with self._locked():
            try:
                with closing(self._open()) as db:
                    if (start := self._resume_at(db)) is not None:
                        return self._caught_up(db, start, work)
                logger.warning("%s was cut or replaced; rebuilding the search index from it", self.log.path)
            except (sqlite3.Error, TypeError, ValueError) as error:  # SQLite does not notice a garbled value.
                if self._writable and isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                logger.warning("the search index is damaged (%s); rebuilding it from the log", error)
            with closing(self._new()) as db:
                return self._caught_up(db, 0, work)

    def discard(self) -> None:
        if self.path.exists():
            with self._locked():
                self._remove()

    def differs(self) -> bool:
        """Whether it is damaged, or holds other items than the log did at its position. Words are not compared."""
        if not self.path.exists():
            return False
        with self._locked():
            try:
                with closing(self._open()) as db, closing(_create("")) as fresh:
                    if self._resume_at(db) is None:
                        return False  # The next search notices that by itself.
                    [(position,)] = db.execute("SELECT position FROM head")
                    (log := redaction.RedactedLog(self.log, fresh)).survey(0)
                    list(SearchFold(fresh, log).read(0, islice(log.lines(), position)))
                    pairs = (pair for query in _FOLDED for pair in zip_longest(db.execute(query), fresh.execute(query)))
                    return any(ours != theirs for ours, theirs in pairs) or not _is_sound(db)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = FileLock(self._lock)
        with storage("write to", self.path.parent):
            while self._writable and not lock.is_locked:
                try:
                    lock.acquire(timeout=2, poll_interval=0.005)
                except Timeout:
                    self._progress(0, 100)  # Another search is building it.
        try:
            yield
        except sqlite3.Error as error:
            fix = "use a Python whose SQLite has FTS5" if "fts5" in str(error) else "check free space and permissions"
            raise StorageError(
                f"cannot use the search index {self.path}: {error}; {fix} and run again (nothing is lost)"
            ) from error
        finally:
            lock.release()

    def _open(self) -> sqlite3.Connection:
        if self.path.exists() and (self._writable or os.access(self.path, os.R_OK)):
            db = _connect(f"{self.path.absolute().as_uri()}?mode={'rw' if self._writable else 'ro'}")
            try:
                if not self._writable:
                    db.execute("BEGIN")  # Without our lock, SQLite's keeps its owner from changing it meanwhile.
                if db.execute("PRAGMA user_version").fetchall() == [(LAYOUT,)]:
                    return db
            except sqlite3.Error:
                db.close()
                raise
            db.close()
        return self._new()

    def _new(self) -> sqlite3.Connection:
        """Private and temporary where nothing may be written."""
        if not self._writable:
            return _create("")
        self._remove()
        return _create(self.path.absolute().as_uri())

    def _remove(self) -> None:
        with storage("remove", self.path):
            for suffix in ("", "-journal"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _resume_at(self, db: sqlite3.Connection) -> int | None:
        """The offset of the first line that it lacks. None if this is no longer the log that it was made from."""
        with suppress(ValueError, TypeError):
            [(position, start, expected)] = db.execute("SELECT position, start, hash FROM head").fetchall()
            if not position:
                return 0
            [(text, after)] = redaction.RedactedLog(self.log, db).read_at([start])
            return after if after > start and line_hash(text) == expected else None
        raise sqlite3.DatabaseError("it has no position")

    def _caught_up(self, db: sqlite3.Connection, start: int, work: Callable[[sqlite3.Connection], T]) -> T:
        log = redaction.RedactedLog(self.log, db)
        size, fold = log.size(), SearchFold(db, log)
        if start >= size and not fold.unfiled():
            return work(db)
        if db.in_transaction:  # It is the read-only file, so a copy catches up.
            with closing(_connect("")) as copy:
                db.backup(copy)
                db.rollback()
                return self._caught_up(copy, start, work)
        [(position,)] = db.execute("SELECT position FROM head")
        if start < size:
            log.survey(start)
        for offset in fold.read(position, log.lines(start)):
            self._progress(_FIRST_PASS * (offset - start) // (max(size, offset + 1) - start), 100)
        unfiled = fold.unfiled()
        for done in fold.file():
            self._progress(_FIRST_PASS + (100 - _FIRST_PASS) * done // unfiled, 100)
        return work(db)


def _connect(uri: str) -> sqlite3.Connection:
    # With a rollback journal, unlike the main index's WAL, a reader needs no right to write.
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)


def _create(uri: str) -> sqlite3.Connection:
    db = _connect(uri)
    try:
        db.executescript(f"BEGIN; {TABLES} {redaction.TABLES} PRAGMA user_version = {LAYOUT}; COMMIT;")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _is_sound(db: sqlite3.Connection) -> bool:
    counts = "SELECT count(filed) + (SELECT count(*) FROM outdated) = (SELECT count(*) FROM texts_docsize) FROM items"
    return db.execute("PRAGMA quick_check").fetchall() == [("ok",)] and db.execute(counts).fetchall() == [(1,)]
