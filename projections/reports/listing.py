"""Which reports there are, and the positions that each covers."""

import sqlite3

from watchline.events.envelope import Event
from watchline.events.report_events import ReportPublished
from watchline.store.projection import Projection
from watchline.store.queries import Queries

_TABLES = """
CREATE TABLE reports (position INTEGER PRIMARY KEY, id TEXT, last INTEGER);
CREATE INDEX reports_by_id ON reports (id);
"""


class ReportProjection(Projection):
    name, version, tables = "reports", 1, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ReportPublished: self._published})

    def _published(self, event: Event[ReportPublished]) -> None:
        self._run("INSERT INTO reports VALUES (?, ?, ?)", (event.position, event.payload.report_id, event.payload.end))


class Reports(Queries):
    def holding(self, position: int) -> tuple[str, int] | None:
        """Its id and position."""
        query = "SELECT id, position FROM reports WHERE position > ? AND last >= ? ORDER BY position LIMIT 1"
        return next(iter(self._db.execute(query, (position, position)).fetchall()), None)

    def reported_until(self) -> int:
        return int(self._value("SELECT last FROM reports ORDER BY position DESC LIMIT 1") or 0)

    def all(self) -> list[tuple[str, int]]:
        """Ids and positions, oldest first."""
        return self._db.execute("SELECT id, position FROM reports ORDER BY position").fetchall()

    def after(self, position: int, count: int) -> list[tuple[str, int]]:
        """The ids and positions of the next few, oldest first."""
        query = "SELECT id, position FROM reports WHERE position > ? ORDER BY position LIMIT ?"
        return self._db.execute(query, (position, count)).fetchall()

    def named(self, report_id: str) -> Event[ReportPublished] | None:
        position = self._value("SELECT max(position) FROM reports WHERE id = ?", report_id)
        return self.at(position) if position else None

    def at(self, position: int) -> Event[ReportPublished]:
        return next(self._log.events(ReportPublished, position, position))
