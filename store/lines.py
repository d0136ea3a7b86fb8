"""Reading the log's lines and events by position and by type, through the index."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from hashlib import sha256
from itertools import islice
from typing import Any, Self, TypeVar, cast
from zlib import crc32

from watchline.events.custom import ANY_CUSTOM, is_custom
from watchline.events.envelope import Event, decode, indexed_type, line_hash
from watchline.events.payloads import LogChecksum, Payload
from watchline.events.registry import payload_of
from watchline.events.work import SubscriptionMoved
from watchline.store.damage import Finding, MergedLogError, worst
from watchline.store.log import Log
from watchline.store.redaction import RedactedLog

P = TypeVar("P", bound=Payload)


class StaleIndexError(sqlite3.DatabaseError):
    """A line is not what the index says it is: the log was edited in place."""


EVERYTHING = "all"
"""The name that stands for every type that a subscriber may be given."""
BOOKKEEPING = (SubscriptionMoved.type, LogChecksum.type)
"""The built-in types that no subscriber is given."""


def _of_type(kind: str | None) -> str:
    if kind in (None, EVERYTHING):
        return f"type NOT IN {BOOKKEEPING}"
    if kind == ANY_CUSTOM:
        return f"type GLOB '{ANY_CUSTOM}'"
    if not (kind and (is_custom(kind) or payload_of(kind))):
        raise KeyError(kind)  # The name is about to be put into SQL, so it must be a known one.
    # Repeating the partial index's condition lets SQLite use that index.
    return f"type = '{kind}'" + ("" if kind == "item-seen" else " AND type != 'item-seen'")


def _following(kinds: str | None, columns: str) -> str:
    """Return SQL for the lines after position ?1, with one SELECT for each type so that each can use an index."""
    listed = (kinds or EVERYTHING).split(",")
    selects = (f"SELECT {columns} FROM lines WHERE position > ?1 AND {_of_type(one)}" for one in listed)
    return " UNION ".join(selects)


class Lines:
    def __init__(self, db: sqlite3.Connection, log: Log) -> None:
        self.db = db
        self._written = log
        self.redacted = RedactedLog(log, db)
        self._log: Log = self.redacted

    def as_written(self) -> Self:
        """Return a view that does not redact secrets that an earlier release recorded, to replay reports exactly."""
        lines = copy(self)
        lines._log = self._written
        return lines

    def value(self, query: str, *values: object) -> Any:
        rows = self.db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    @property
    def position(self) -> int:
        return int(self.value("SELECT position FROM head"))

    @property
    def log_id(self) -> str | None:
        return cast(str | None, self.value("SELECT log_id FROM head"))

    def damage(self) -> Finding | None:
        """Return the worst damage that the index has seen in the log, or None."""
        return worst(self.db)

    def refuse_if_merged(self) -> None:
        """Raise `MergedLogError` if the log was merged from two copies. Call this before recording or sending."""
        if (found := self.damage()) and found.is_merge:
            raise MergedLogError(found.in_words())

    def event_count(self) -> int:
        """Return the number of lines in the log, not counting checksums."""
        return self.position - self.count_after(0, LogChecksum.type)

    def ends_torn(self) -> bool:
        """Whether an unfinished line follows the last position."""
        lines = list(islice(self._log.lines(self.value("SELECT start FROM head")), 2))
        return len(lines) > bool(self.position) and not lines[-1].whole

    def confirm(self) -> None:
        """Raise `StaleIndexError`, so that the store repeats the read, if the log was replaced during this snapshot."""
        if self.position and line_hash(self.line_at(self.position)) != self.value("SELECT hash FROM head"):
            raise StaleIndexError(f"line {self.position} has changed")

    def digest(self) -> str:
        """A hash of every row. Two indexes of the same log have the same digest."""
        digest = sha256()
        for (table,) in self.db.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1").fetchall():
            for row in self.db.execute(f"SELECT * FROM {table} NOT INDEXED"):
                digest.update(repr(row).encode())
        return digest.hexdigest()

    def event_at(self, position: int) -> Event[Payload]:
        return next(self.where("position = ?", position))

    def event_of(self, kind: type[P], position: int) -> Event[P] | None:
        """The event at this position, or None if that line is not of this type."""
        return next(self.events(kind, position, position), None)

    def line_at(self, position: int) -> bytes:
        """The line at this position, or b"" if the log is shorter."""
        return b"".join(text for _, text in self.lines_between(position, position))

    def lines_at(self, positions: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """The lines at these positions. A position past the log's end is left out."""
        query = "SELECT position, start, sum FROM lines WHERE position IN (SELECT value FROM json_each(?)) ORDER BY 1"
        return self._texts(self.db.execute(query, (str(list(positions)),)).fetchall())

    def events(
        self, kind: type[P], first: int = 1, last: int | None = None, *, newest_first: bool = False
    ) -> Iterator[Event[P]]:
        last = self.position if last is None else last
        found = self.where(
            f"{_of_type(kind.type)} AND position BETWEEN ? AND ?", first, last, newest_first=newest_first
        )
        return cast(Iterator[Event[P]], found)

    def latest(self, kind: type[P], count: int, before: int | None = None) -> Iterator[Event[P]]:
        """Yield the last `count` events of a type, newest first. Unlike `events`, it is no slower on a long log."""
        return cast(Iterator[Event[P]], self._newest(f"lines WHERE {_of_type(kind.type)}", count, before))

    def last_of(self, kind: type[Payload]) -> int:
        """The position of the latest event of this type, or 0."""
        return int(self.value(f"SELECT max(position) FROM lines WHERE {_of_type(kind.type)}") or 0)

    def lines_after(self, position: int, limit: int, kind: str | None = None) -> list[tuple[int, bytes]]:
        """Return undecoded events after a position. `kind` lists types with commas; the default is `EVERYTHING`."""
        self.refuse_if_merged()
        query = f"{_following(kind, 'position, start, sum')} ORDER BY 1 LIMIT ?2"
        return list(self._texts(self.db.execute(query, (position, limit)).fetchall()))

    def custom_events(self, name: str) -> Iterator[Event[Payload]]:
        """Yield the events of a custom type, or of all of them for `ANY_CUSTOM`, newest first."""
        return self._newest(f"lines WHERE {_of_type(name)}", self.position)

    def scan(self, after: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yield every line after a position, whoever wrote it. The file is read lazily, which suits a long pass."""
        if (start := self.value("SELECT start FROM lines WHERE position = ?", after + 1)) is not None:
            lines = (line.text for line in self._log.lines(start))
            yield from zip(range(after + 1, self.position + 1), lines, strict=False)

    def events_after(self, after: int = 0) -> Iterator[Event[Payload]]:
        """The events among the lines of `scan`."""
        return (event for line in self.scan(after) if isinstance(event := decode(*line), Event))

    def count_after(self, position: int, kind: str | None = None, at_most: int = -1) -> int:
        following = f"{_following(kind, 'position')} ORDER BY 1 LIMIT ?2"
        return int(self.value(f"SELECT count(*) FROM ({following})", position, at_most))

    def start_of_last(self, count: int) -> int:
        """Return the position after which `count` events for subscribers follow, or 0 if the log has no more."""
        query = f"SELECT position FROM lines WHERE {_of_type(None)} ORDER BY position DESC LIMIT 1 OFFSET ?"
        return int(self.value(query, count) or 0)

    def lines_between(self, first: int, last: int) -> list[tuple[int, bytes]]:
        """Return every line from position `first` to `last` inclusive, whoever wrote it."""
        query = "SELECT position, start, sum FROM lines WHERE position BETWEEN ? AND ? ORDER BY 1"
        return list(self._texts(self.db.execute(query, (first, last)).fetchall()))

    def _newest(self, rows: str, count: int, before: int | None = None) -> Iterator[Event[Payload]]:
        """Yield events newest first, in batches that start small and double, since the caller may stop early."""
        page = f"position IN (SELECT position FROM {rows} AND position < ? ORDER BY 1 DESC LIMIT ?)"
        before, size = before or self.position + 1, 8
        while count > 0 and (events := list(self.where(page, before, min(size, count), newest_first=True))):
            yield from events
            before, count, size = events[-1].position, count - len(events), 2 * size

    def _texts(self, rows: Sequence[Sequence[Any]]) -> Iterator[tuple[int, bytes]]:
        if rows:
            for row, (text, _) in zip(rows, self._written.read_at(row[1] for row in rows), strict=True):
                if crc32(text) != row[2]:
                    raise StaleIndexError(f"line {row[0]} has changed")
                yield row[0], self.redacted.redacted(text) if self._log is self.redacted else text

    def where(self, condition: str, *values: object, newest_first: bool = False) -> Iterator[Event[Payload]]:
        """The events whose rows in `lines` meet an SQL condition."""
        query = f"SELECT position, start, sum, type FROM lines WHERE {condition} ORDER BY position"
        return self._events(self.db.execute(query, values).fetchall()[:: -1 if newest_first else 1])

    def events_at(self, positions: Sequence[int]) -> Iterator[Event[Payload]]:
        """The events at these positions, in the order given."""
        query = "SELECT position, start, sum, lines.type FROM json_each(?) CROSS JOIN lines ON position = value"
        return self._events(self.db.execute(query, (str(list(positions)),)).fetchall())

    def _events(self, rows: Sequence[Sequence[Any]]) -> Iterator[Event[Payload]]:
        for row, (position, text) in zip(rows, self._texts(rows), strict=True):
            event = decode(position, text, custom=True)
            if not isinstance(event, Event) or indexed_type(event.payload) != row[3]:
                raise StaleIndexError(f"line {position} has changed")
            yield event
