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
    """A writer changed the index while it was being read without a lock."""


def read_borrowed(path: Path, private: Index, query: Callable[[sqlite3.Connection], T]) -> list[T]:
    """Return `[result]` of the query on the index at `path`, if that index holds the whole log.

    Otherwise return `[]`. The private index then starts as a copy of the one at `path`, if that is usable.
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
    """Copy the index at `path` into the private one. If it is missing or unusable, the private one starts empty."""
    try:
        with _snapshot(path) as db:
            private.copy_from(db)
    except (OSError, sqlite3.Error):
        private.discard()


@contextmanager
def _snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a read transaction on the index without creating or changing any file.

    SQLite keeps its locks in the -shm file. Without that file nothing can be locked, so `_ChangedError` is raised if
    the files change during the read.
    """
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
            raise _ChangedError  # The read's result, or its error, cannot be trusted.


def _marks(path: Path) -> list[tuple[int, ...]]:
    """Return the `file_mark` of the database, its -wal and its -shm file. A missing file gives `()`."""
    return [file_mark(Path(f"{path}{suffix}")) or () for suffix in ("", "-wal", "-shm")]
