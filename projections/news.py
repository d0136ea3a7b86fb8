"""Classified items, a page at a time. A page costs the same however long the log is. Muted items are only counted."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified
from watchline.projections.repeats import Backlog, set_repeats_aside
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.queries import Queries
from watchline.store.rows import Rows

_TABLES = """
CREATE TABLE last_classified (at TEXT);
INSERT INTO last_classified VALUES ('');
-- The classifications that are dated before the one that they follow, since a clock was set back.
CREATE TABLE setbacks (position INTEGER PRIMARY KEY, at TEXT);
CREATE TABLE classified (class TEXT, position INTEGER, source INTEGER, PRIMARY KEY (class, position)) WITHOUT ROWID;
CREATE INDEX classified_by_source ON classified (source, class, position);
-- Classifications that are left out of `classified`, since it has their item already. Only a report lists them.
CREATE TABLE repeats (class TEXT, position INTEGER, source INTEGER, PRIMARY KEY (class, position)) WITHOUT ROWID;
CREATE TABLE classes (class TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
"""
_IN_RANGE = "class = :class AND position BETWEEN :first AND :last"
_REPORTED = " UNION ALL ".join(
    f"SELECT position, source FROM {table} WHERE {_IN_RANGE}" for table in ("classified", "repeats")
)


class Classified(NamedTuple):
    event: Event[ItemClassified]
    source: int | None
    """The key of the item's source, which stays the same after a rename."""


class NewsProjection(KeyedProjection):
    name, version, tables, reads = "news", 2, _TABLES, ("sources", "items", "work", "reports")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._rows = Rows(db, "INSERT OR FAIL INTO classified VALUES {}", "(?, ?, ?)")
        self._classes: defaultdict[str, int] = defaultdict(int)
        self._backlog: list[Backlog] = []
        [(self._last,)] = self._run("SELECT at FROM last_classified")
        self.handle({ItemClassified: self._classified})

    def flush(self) -> None:
        if not self._classes:
            return
        self._rows.flush()
        for row in self._classes.items():
            self._run("INSERT INTO classes VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", row)
        self._run("UPDATE last_classified SET at = ?", (self._last,))
        set_repeats_aside(self._db, self._backlog)
        self._classes.clear()
        self._backlog.clear()

    def _classified(self, event: Event[ItemClassified]) -> None:
        item, key = event.payload, self._key(event.payload.source_id)
        self._classes[item.classification] += 1
        if not item.muted:
            self._rows.add(item.classification, event.position, key)
        if item.change == "backlog" and not item.muted:
            self._backlog.append(Backlog(event.position, item.classification, key, item.item_id))
        if event.timestamp < self._last:
            self._run("INSERT INTO setbacks VALUES (?, ?)", (event.position, event.timestamp))
        self._last = event.timestamp


class News(Queries):
    def classes(self) -> dict[str, int]:
        """How many items each class has been given."""
        return dict(self._db.execute("SELECT class, items FROM classes"))

    def classified(
        self,
        classes: Sequence[str],
        first: int,
        last: int,
        count: int,
        source: int | None = None,
        *,
        oldest_first: bool = False,
    ) -> list[Classified]:
        """The classifications between these positions, newest first unless asked otherwise.

        An item that `run --since` reported again comes once.
        """
        table = (
            "classified WHERE"
            if source is None
            else "classified INDEXED BY classified_by_source WHERE source = :source AND"
        )
        query = (
            f"SELECT position, source FROM {table} {_IN_RANGE}"
            f" ORDER BY position {'' if oldest_first else 'DESC'} LIMIT :count"
        )
        values = {"source": source, "first": first, "last": last, "count": count}
        rows = [row for name in set(classes) for row in self._db.execute(query, values | {"class": name})]
        return self._loaded(sorted(rows, key=lambda row: row[0], reverse=not oldest_first)[:count])

    def reported_count(self, name: str, first: int, last: int) -> int:
        """How many items of this class a report of these positions has."""
        values = {"class": name, "first": first, "last": last}
        return int(self._db.execute(f"SELECT count(*) FROM ({_REPORTED})", values).fetchall()[0][0])

    def reported(self, name: str, first: int, last: int, offset: int, count: int) -> list[Classified]:
        """A page of the items that `reported_count` counts, newest first."""
        values = {"class": name, "first": first, "last": last, "offset": offset, "count": count}
        query = f"{_REPORTED} ORDER BY position DESC LIMIT :count OFFSET :offset"
        return self._loaded(self._db.execute(query, values).fetchall())

    def _loaded(self, rows: Sequence[tuple[int, int | None]]) -> list[Classified]:
        return [Classified(cast(Event[ItemClassified], self._log.event_at(position)), key) for position, key in rows]

    def first_classified_from(self, moment: str) -> int:
        """The position from which on every classification was made at or after this time.

        Times rise with positions, except where a clock was set back.
        """
        start: int = self._value("SELECT max(position) FROM setbacks WHERE at < ?", moment) or 1
        low, high = start, self._log.position + 1
        while low < high:
            middle = (low + high) // 2
            earlier = next(self._log.latest(ItemClassified, 1, middle + 1), None)
            low, high = (
                (low, middle)
                if earlier and earlier.timestamp >= moment and earlier.position >= start
                else (middle + 1, high)
            )
        return low
