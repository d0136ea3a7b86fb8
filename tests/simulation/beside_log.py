"""The files beside the log: its lock, and the index, which is real SQLite held in memory."""

import sqlite3
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

INDEX = "/workspace/index.sqlite"


class Lock:
    """The scheduler runs no other process of the log's host while it is held, so nobody ever waits for it."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.depth = 0

    def acquire(self, **_):
        if not self.depth:
            self._scheduler.step("lock")
        return self._held()

    @contextmanager
    def _held(self):
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1


class _Database(sqlite3.Connection):
    """Outlives the processes that open it, as a file does."""

    def close(self):
        pass

    def executemany(self, *arguments):
        self.before_write()
        return super().executemany(*arguments)


class IndexFile:
    """To `store/index.py` it is the `sqlite3` module, and `path` is `Path`."""

    def __init__(self, scheduler, disk):
        self._scheduler, self._disk = scheduler, disk
        self._made = []
        self._current = None
        self._earlier = None

    def __getattr__(self, name):
        return getattr(sqlite3, name)

    def connect(self, path, uri=False, **_):
        if uri:
            # A reader gets a copy, which like a WAL snapshot stays as it is while others write.
            self._made.append(reader := sqlite3.connect(":memory:", isolation_level=None))
            reader.deserialize(self._content() or b"not a database " * 100)
            return reader
        if not path:
            return self._new()
        if not self._current:
            self._current = self._new()
        return self._current

    def path(self, name):
        return SimpleNamespace(
            stat=partial(self._stat, name),
            unlink=lambda missing_ok: self.delete(),
        )

    def _stat(self, name):
        if name != INDEX or self._current is None:
            raise FileNotFoundError(name)
        return SimpleNamespace(st_ino=id(self._current))

    def _content(self):
        with suppress(sqlite3.DatabaseError):
            return self._current.serialize()
        return None

    def delete(self):
        self._current = self._earlier = None

    def damage(self):
        self._current, self._earlier = self._new(b"not a database " * 100), None

    def write_back(self):
        """The index is not synced with each commit, so a power loss may take it back to such a moment."""
        if self._current and not self._current.in_transaction:
            self._earlier = self._content()

    def lose_power(self):
        """Left as it is, it is as far ahead of the log as it can be."""
        if self._earlier and self._scheduler.chance(0.5):
            self._current = self._new(self._earlier)

    def close(self):
        for database in self._made:
            sqlite3.Connection.close(database)

    def _new(self, content=None):
        self._made.append(database := sqlite3.connect(":memory:", isolation_level=None, factory=_Database))
        database.before_write = self._before_write
        if content:
            database.deserialize(content)
        return database

    def _before_write(self):
        self._scheduler.step("index")
        if self._disk.room == 0 and self._scheduler.chance(0.5):
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error
