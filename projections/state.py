"""What the log says, as of its last line: every question that is put to the index."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

import orjson

from watchline.events.envelope import Event, decode
from watchline.events.log import Log
from watchline.events.payloads import (
    PAYLOADS,
    Cursor,
    Outcome,
    Payload,
    ReportPublished,
    RouteFilter,
    SubscriptionMoved,
)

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
    listed_at: str | None = None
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
    published: str | None = None
    imported: bool = False


class Work(NamedTuple):
    consumer: str
    position: int
    error: str | None
    attempts: int = 0
    retry_at: str | None = None


class RouteState(NamedTuple):
    filter: RouteFilter
    streak: int
    paused_until: str | None
    delivered: int


class StaleIndexError(sqlite3.DatabaseError):
    """A line is not what the index says it is: the log was edited in place."""


_SOURCES = f"SELECT {', '.join(column.name for column in fields(SourceState))} FROM sources"


def _of_type(kind: str | None) -> str:
    if kind is None:
        return f"type != '{SubscriptionMoved.type}'"
    # Repeating the partial index's condition lets SQLite use that index.
    return f"type = '{PAYLOADS[kind].type}'" + ("" if kind == "item-seen" else " AND type != 'item-seen'")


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

    def snapshot_mark(self) -> object:
        """Changes whenever the snapshot would."""
        return self._db.execute("SELECT id, version, covered_at FROM sources").fetchall()

    def former_ids(self) -> set[str]:
        return {source_id for (source_id,) in self._db.execute("SELECT id FROM former_ids")}

    def history(self, source: SourceState) -> list[Item]:
        query = (
            "SELECT id, coalesce(entry_id, id), hash, link, position, published, arrival < 0"
            " FROM items WHERE source = ? ORDER BY arrival"
        )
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

    def consumers_owing(self) -> list[str]:
        """Routes aside."""
        owing = "SELECT 1 FROM pending WHERE consumer = ? LIMIT 1"
        return [name for name in ("classifier", "kfm") if self._value(owing, name)]

    def attempts(self, consumer: str, position: int) -> int | None:
        """How often a pending cause has failed. None if it is not pending."""
        query = "SELECT attempts FROM pending WHERE consumer = ? AND position = ?"
        return cast(int | None, self._value(query, consumer, position))

    def due(self, consumer: str, now: str, limit: int) -> list[tuple[int, int]]:
        """A route's positions and attempts, the least tried first, so that one bad event holds up no other."""
        query = (
            "SELECT position, attempts FROM pending WHERE consumer = ? AND consumer LIKE 'route:%'"
            " AND coalesce(retry_at, '') <= ? ORDER BY attempts, position LIMIT ?"
        )
        return self._db.execute(query, (consumer, now, limit)).fetchall()

    def waiting(self, limit: int = -1, *, failed: bool = False) -> list[Work]:
        """Pending work, or only that which has failed before."""
        query = "SELECT consumer, position, error, attempts, retry_at FROM pending WHERE attempts >= ? ORDER BY 2, 1"
        return [Work(*row) for row in self._db.execute(f"{query} LIMIT ?", (failed, limit))]

    def parked(self) -> list[Work]:
        return [Work(*row) for row in self._db.execute("SELECT consumer, position, error FROM parked ORDER BY 2, 1")]

    def routes(self) -> dict[str, RouteState]:
        rows = self._db.execute("SELECT name, filter, streak, paused_until, delivered FROM routes")
        return {name: RouteState(RouteFilter.model_validate_json(kept), *rest) for name, kept, *rest in rows}

    def subscriptions(self) -> dict[tuple[str, str], int]:
        """By event type and group: the position up to which it is done."""
        return {(kind, name): position for kind, name, position in self._db.execute("SELECT * FROM subscriptions")}

    def digest(self) -> str:
        """Of every row: two indexes of one log have the same."""
        digest = sha256()
        for (table,) in self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1").fetchall():
            for row in self._db.execute(f"SELECT * FROM {table} NOT INDEXED"):
                digest.update(orjson.dumps(row))
        return digest.hexdigest()

    def candidates_after(self, position: int) -> int:
        return int(self._value("SELECT count(*) FROM candidates WHERE position > ? AND owed", position))

    def reported_until(self) -> int:
        return int(self._value("SELECT last FROM reports ORDER BY position DESC LIMIT 1") or 0)

    def reports(self) -> list[tuple[str, int]]:
        """Ids and positions, oldest first."""
        return self._db.execute("SELECT id, position FROM reports ORDER BY position").fetchall()

    def report_at(self, position: int) -> Event[ReportPublished]:
        return next(self.events(ReportPublished, position, position))

    def event_at(self, position: int) -> Event[Payload]:
        return next(self._events("position = ?", position))

    def line_at(self, position: int) -> bytes:
        """Empty if the log is shorter."""
        return b"".join(text for _, text in self.lines_between(position, position))

    def events(self, kind: type[P], first: int = 1, last: int | None = None) -> Iterator[Event[P]]:
        last = self.position if last is None else last
        found = self._events(f"{_of_type(kind.type)} AND position BETWEEN ? AND ?", first, last)
        return cast(Iterator[Event[P]], found)

    def lines_after(self, position: int, limit: int, kind: str | None = None) -> list[tuple[int, bytes]]:
        """Events as written, undecoded: those of one type, or all that a subscriber may be given."""
        query = f"SELECT position, start FROM lines WHERE position > ? AND {_of_type(kind)} ORDER BY 1 LIMIT ?"
        return list(self._texts(self._db.execute(query, (position, limit)).fetchall()))

    def count_after(self, position: int, kind: str | None = None) -> int:
        return int(self._value(f"SELECT count(*) FROM lines WHERE position > ? AND {_of_type(kind)}", position))

    def start_of_last(self, count: int) -> int:
        """The position after which only this many events for subscribers follow."""
        query = f"SELECT position FROM lines WHERE {_of_type(None)} ORDER BY position DESC LIMIT 1 OFFSET ?"
        return int(self._value(query, count) or 0)

    def lines_between(self, first: int, last: int) -> list[tuple[int, bytes]]:
        """Every line, whoever wrote it."""
        query = "SELECT position, start FROM lines WHERE position BETWEEN ? AND ? ORDER BY 1"
        return list(self._texts(self._db.execute(query, (first, last)).fetchall()))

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
