"""Reading an index that this process may not write: in a read-only copy, or in another user's workspace."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from watchline.store.index import Index
from watchline.system.files import file_mark

_TRIES, _PAUSE_SECONDS = 5, 0.05

T = TypeVar("T")


class _ChangedError(sqlite3.OperationalError):
    """A writer came while the file was read without a lock."""


def read_borrowed(path: Path, private: Index, query: Callable[[sqlite3.Connection], T]) -> list[T]:
    """The query's result from the index at `path`, if that holds the whole log.

    Otherwise the list is empty, and the private index starts as a copy of that one, where it can.
    """
    for _ in range(_TRIES):
        try:
            with _snapshot(path) as db:
                if private.is_current(db):
                    return [query(db)]
                # A writer appends first, and updates the index a moment later.
                if not private.can_resume(db) or abs(time.time() - private.log.path.stat().st_mtime) > 1:
                    break
        except _ChangedError:
            pass
        except (FileNotFoundError, PermissionError, sqlite3.Error):
            return []
        time.sleep(_PAUSE_SECONDS)
    copy_index(path, private)
    return []


def copy_index(path: Path, private: Index) -> None:
    """Start a private index from the file at `path`. If that is missing or unusable, it is built from the log."""
    try:
        with _snapshot(path) as db:
            private.copy_from(db)
    except (OSError, sqlite3.Error):
        private.discard()


@contextmanager
def _snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """It creates and changes no file. SQLite's locks are in the -shm file: without one, changes are looked for."""
    before = file, wal, shm = _marks(path)
    if is_shared := bool(wal and shm):
        option = "readonly_shm=1"
    elif wal and wal[1]:
        option = "vfs=unix-none"  # With no locks and in exclusive mode, SQLite reads a WAL without the -shm file.
    else:
        option = "immutable=1"
    uri = f"{path.absolute().as_uri()}?mode=ro&{option}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
            if not is_shared:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("BEGIN")
            db.execute("PRAGMA schema_version")  # The first query fixes what the transaction sees.
            # SQLite opens the WAL by name, so a rebuild meanwhile would have paired the old file with the new WAL.
            if _marks(path)[0][:1] != file[:1]:
                raise _ChangedError
            yield db
    except sqlite3.Error:
        if _marks(path) != before:
            raise _ChangedError from None
        raise
    finally:
        if not is_shared and _marks(path) != before:
            raise _ChangedError  # Whatever the reader made of it, an answer or an error, is void.


def _marks(path: Path) -> list[tuple[int, ...]]:
    """Of the file, its -wal and its -shm. Empty for one that is missing."""
    return [file_mark(Path(f"{path}{suffix}")) or () for suffix in ("", "-wal", "-shm")]
