"""The files beside the log: its lock, and the index, which is real SQLite held in memory."""

import sqlite3
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from watchline.projections.read_model import Store
from watchline.store.log import Log

INDEX = "/workspace/index.sqlite"


@cache
def _index_of_no_log():
    """Making the tables is a tenth of a schedule's time, so the replay and most schedules start from a copy."""
    with TemporaryDirectory() as folder, Store(Log(Path(folder, "events.jsonl")), None) as store:
        return store.read(lambda state: state.log.db.serialize())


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


class _Database:
    """The index's file, and the connection that writes to it. It outlives the processes that open it."""

    def __init__(self, connect, before_write, content):
        self._connect, self._before_write = connect, before_write
        self._move_to(content)

    def __getattr__(self, name):
        return getattr(self.connection, name)

    def __enter__(self):
        """A transaction begins. Readers keep the present connection, which like a WAL snapshot then stays as it is."""
        if self.readers:
            self._move_to(self.content())
        return self

    def __exit__(self, *error):
        return self.connection.__exit__(*error)

    def close(self):
        pass

    def executemany(self, *arguments):
        self._before_write()
        return self.connection.executemany(*arguments)

    def content(self):
        with suppress(sqlite3.DatabaseError):
            return self.connection.serialize()
        return None

    def _move_to(self, content):
        self.connection, self.readers = self._connect(), set()
        self.execute, self.cursor = self.connection.execute, self.connection.cursor
        if content:
            self.connection.deserialize(content)


class _Reader:
    """From `BEGIN` on it borrows the writer's connection. One of its own would have to parse every query again."""

    def __init__(self, database):
        self._database, self._connection = database, None

    def execute(self, statement):
        assert statement == "BEGIN"
        assert not self._database.in_transaction
        self._connection, self._readers = self._database.connection, self._database.readers
        self._readers.add(self)
        self.execute, self._changes = self._connection.execute, self._connection.total_changes

    def rollback(self):
        if self._connection:
            assert self._connection.total_changes == self._changes, "a snapshot has changed"
            self._readers.remove(self)
            self._connection = None
            del self.execute

    close = rollback


class IndexFile:
    """To `store/index.py` it is the `sqlite3` module, and `path` is `Path`."""

    def __init__(self, scheduler, disk):
        self._scheduler, self._disk = scheduler, disk
        self._made = []
        self._inodes = count(1)
        self._empty = _index_of_no_log()
        self._current = self._new(self._empty) if scheduler.chance(0.8) else None
        self._earlier = None

    def __getattr__(self, name):
        return getattr(sqlite3, name)

    def connect(self, path, uri=False, **_):
        if uri:
            return _Reader(self._current)
        if not path:
            return self._new(self._empty)
        if not self._current:
            self._current = self._new()
        return self._current

    def path(self, name):
        return SimpleNamespace(stat=partial(self._stat, name), unlink=lambda missing_ok: self.delete())

    def _stat(self, name):
        if self._current is None or not name.startswith(INDEX) or name.endswith("-journal"):
            raise FileNotFoundError(name)
        return self._current

    def delete(self):
        self._current = self._earlier = None

    def damage(self):
        self._current, self._earlier = self._new(b"not a database " * 100), None

    def write_back(self):
        """The index is not synced with each commit, so a power loss may take it back to such a moment."""
        if self._current and not self._current.in_transaction:
            self._earlier = self._current.content()

    def lose_power(self):
        """Left as it is, it is as far ahead of the log as it can be."""
        if self._earlier and self._scheduler.chance(0.5):
            self._current = self._new(self._earlier)

    def close(self):
        for connection in self._made:
            connection.close()

    def _new(self, content=None):
        database = _Database(self._connect, self._before_write, content)
        database.st_ino = next(self._inodes)
        return database

    def _connect(self):
        self._made.append(connection := sqlite3.connect(":memory:", isolation_level=None, cached_statements=512))
        return connection

    def _before_write(self):
        self._scheduler.step("index")
        if self._disk.room == 0 and self._scheduler.chance(0.5):
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise error
