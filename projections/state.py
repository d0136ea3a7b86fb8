"""What the log says, as of its last line: every question that is put to the index."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

import orjson

from watchline.events.envelope import Event, decode
from watchline.events.log import Log
from watchline.events.payloads import Cursor, Outcome, Payload, ReportPublished

P = TypeVar("P", bound=Payload)


@dataclass(frozen=True, slots=True)
class SourceState:
    key: int = 0
    id: str | None = None
    title: str = ""
    kind: str = ""
    url: str = ""
    homepage: str = ""
    version: str = ""
    seeded_position: int | None = None
    """Where its baseline ended: 0 if it was imported, None while it has none."""
    unread_since: str | None = None
    """Its first failure."""
    covered_at: str | None = None
    """Its last success."""
    checked_at: str | None = None
    pruned_before: str | None = None
    """Set by the import of a full snapshot, which may have dropped entries older than this."""
    outcome: Outcome | None = None
    reason: str = ""
    retry_at: str | None = None
    failures: int = 0
    gap_version: str | None = None
    catalog_position: int | None = None
    cursor: Cursor = field(default_factory=dict)

    @property
    def seeded(self) -> bool:
        return self.seeded_position is not None


class Item(NamedTuple):
    id: str
    entry_id: str
    hash: str
    link: str
    position: int | None
    """Of its latest `item-seen`; None for an item known only from an imported snapshot."""


class StaleIndexError(sqlite3.DatabaseError):
    """A line is not what the index says it is: the log was edited in place."""


_SOURCES = f"SELECT {', '.join(column.name for column in fields(SourceState))} FROM sources"


def _source(row: Sequence[Any]) -> SourceState:
    return SourceState(*[*row[:-1], orjson.loads(row[-1])])


class State:
    """Valid only inside the transaction that made it."""

    def __init__(self, db: sqlite3.Connection, log: Log) -> None:
        self._db = db
        self._log = log

    def _value(self, query: str, *values: object) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    @property
    def position(self) -> int:
        return int(self._value("SELECT position FROM head"))

    @property
    def log_id(self) -> str | None:
        return cast(str | None, self._value("SELECT log_id FROM head"))

    def ends_torn(self) -> bool:
        """Whether an unfinished line follows the last position."""
        lines = list(islice(self._log.lines(self._value("SELECT start FROM head")), 2))
        return len(lines) > bool(self.position) and not lines[-1].whole

    def sources(self) -> list[SourceState]:
        return [_source(row) for row in self._db.execute(f"{_SOURCES} ORDER BY key")]

    def source(self, source_id: str) -> SourceState | None:
        rows = self._db.execute(f"{_SOURCES} WHERE id = ?", (source_id,)).fetchall()
        return _source(rows[0]) if rows else None

    def former_ids(self) -> set[str]:
        return {source_id for (source_id,) in self._db.execute("SELECT id FROM former_ids")}

    def history(self, source: SourceState) -> list[Item]:
        query = "SELECT id, coalesce(entry_id, id), hash, link, position FROM items WHERE source = ? ORDER BY arrival"
        return list(map(Item._make, self._db.execute(query, (source.key,))))

    def latest_arrivals(self, source: SourceState, count: int) -> list[tuple[str, str]]:
        """Ids and hashes, oldest first."""
        query = "SELECT id, hash FROM items WHERE source = ? ORDER BY arrival DESC LIMIT ?"
        return self._db.execute(query, (source.key, count)).fetchall()[::-1]

    def answered(self, source: SourceState, since: str) -> set[tuple[str, str]]:
        """The ids and hashes already surfaced for this `--since` boundary."""
        query = "SELECT id, hash FROM backlog WHERE source = ? AND since = ?"
        return set(self._db.execute(query, (source.key, since)))

    def has_failed_check(self, check_id: str) -> bool:
        return bool(self._value("SELECT 1 FROM failed_checks WHERE id = ?", check_id))

    def pending(self, consumer: str, limit: int, last: int | None = None) -> list[Event[Payload]]:
        """The oldest causes, up to a position, that this consumer still owes a result."""
        owed = "SELECT position FROM pending WHERE consumer = ? AND position <= ? ORDER BY position LIMIT ?"
        return list(self._events(f"position IN ({owed})", consumer, self.position if last is None else last, limit))

    def pending_counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT consumer, count(*) FROM pending GROUP BY consumer"))

    def is_pending(self, consumer: str, position: int) -> bool:
        return bool(self._value("SELECT 1 FROM pending WHERE consumer = ? AND position = ?", consumer, position))

    def candidates_after(self, position: int) -> int:
        return int(self._value("SELECT count(*) FROM candidates WHERE position > ? AND owed", position))

    def reported_until(self) -> int:
        return int(self._value("SELECT last FROM reports ORDER BY position DESC LIMIT 1") or 0)

    def reports(self) -> list[tuple[str, int]]:
        """Ids and positions, oldest first."""
        return self._db.execute("SELECT id, position FROM reports ORDER BY position").fetchall()

    def report_at(self, position: int) -> Event[ReportPublished]:
        return next(self.events(ReportPublished, position, position))

    def line_at(self, position: int) -> bytes:
        """Empty if the log is shorter."""
        rows = self._db.execute("SELECT position, start FROM lines WHERE position = ?", (position,)).fetchall()
        return b"".join(text for _, text in self._texts(rows))

    def events(self, kind: type[P], first: int = 1, last: int | None = None) -> Iterator[Event[P]]:
        last = self.position if last is None else last
        # Repeating the partial index's condition lets SQLite use that index.
        indexed = "" if kind.type == "item-seen" else " AND type != 'item-seen'"
        found = self._events(f"type = ? AND position BETWEEN ? AND ?{indexed}", kind.type, first, last)
        return cast(Iterator[Event[P]], found)

    def lines_after(self, position: int, limit: int, kind: str | None = None) -> list[tuple[int, bytes]]:
        """Our events as written, undecoded: all of them, or those of one type."""
        where = "type IS NOT NULL" if kind is None else "type = :kind"
        if kind not in (None, "item-seen"):
            where += " AND type != 'item-seen'"
        query = f"SELECT position, start FROM lines WHERE position > :after AND {where} ORDER BY 1 LIMIT :limit"
        rows = self._db.execute(query, {"after": position, "kind": kind, "limit": limit}).fetchall()
        return list(self._texts(rows))

    def start_of_last(self, count: int) -> int:
        """The position after which only this many of our events follow."""
        query = "SELECT position FROM lines WHERE type IS NOT NULL ORDER BY position DESC LIMIT 1 OFFSET ?"
        return int(self._value(query, count) or 0)

    def _texts(self, rows: Sequence[Sequence[Any]]) -> Iterator[tuple[int, bytes]]:
        if rows:
            for row, (text, _) in zip(rows, self._log.read_at(row[1] for row in rows), strict=True):
                yield row[0], text

    def _events(self, where: str, *values: object) -> Iterator[Event[Payload]]:
        query = f"SELECT position, start, type FROM lines WHERE {where} ORDER BY position"
        rows = self._db.execute(query, values).fetchall()
        for row, (position, text) in zip(rows, self._texts(rows), strict=True):
            event = decode(position, text)
            if not isinstance(event, Event) or event.payload.type != row[2]:
                raise StaleIndexError(f"line {position} has changed")
            yield event
