"""Which reports there are, and the positions that each covers."""

import sqlite3
from hashlib import sha256

import orjson

from watchline.events.envelope import Event
from watchline.events.report_events import Note, ReportPublished
from watchline.store.projection import Projection
from watchline.store.queries import Queries

_TABLES = """
-- `count` is of the reports up to this one, and `number` ends its id. `wording` is null unless its event holds that.
CREATE TABLE reports (
    position INTEGER PRIMARY KEY, id TEXT, last INTEGER, count INTEGER, number INTEGER, is_quiet INTEGER, wording BLOB
);
CREATE INDEX reports_by_id ON reports (id);
CREATE INDEX reports_by_number ON reports (number);
CREATE INDEX reports_by_wording ON reports (wording) WHERE wording IS NOT NULL;
"""
_COUNT = "SELECT count FROM reports ORDER BY position DESC LIMIT 1"


def _wording(report: ReportPublished) -> bytes:
    notes = [(note.source_id, note.note) for note in report.notes]
    return sha256(orjson.dumps([report.title, report.classes, notes])).digest()[:16]


class ReportProjection(Projection):
    name, version, tables = "reports", 2, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ReportPublished: self._published})

    def _published(self, event: Event[ReportPublished]) -> None:
        report = event.payload
        wording = None if report.quiet and report.quiet.like else _wording(report)
        self._run(
            f"INSERT INTO reports VALUES (?, ?, ?, ifnull(({_COUNT}), 0) + 1, ?, ?, ?)",
            (event.position, report.report_id, report.end, int(report.report_id[11:]), bool(report.quiet), wording),
        )


class Reports(Queries):
    def holding(self, position: int) -> tuple[str, int] | None:
        """The id and position of the report that covers this position."""
        query = "SELECT id, position FROM reports WHERE position > ? AND last >= ? ORDER BY position LIMIT 1"
        return next(iter(self._db.execute(query, (position, position)).fetchall()), None)

    def reported_until(self) -> int:
        return int(self._value("SELECT last FROM reports ORDER BY position DESC LIMIT 1") or 0)

    def count(self) -> int:
        return int(self._value(_COUNT) or 0)

    def next_number(self) -> int:
        """The next report's number. A repair may have dropped a report, whose number must not be used again."""
        return max(self.count(), int(self._value("SELECT max(number) FROM reports") or 0)) + 1

    def last(self) -> Event[ReportPublished] | None:
        return next(self._log.latest(ReportPublished, 1), None)

    def kept(self) -> list[tuple[str, int]]:
        """The ids and positions of the reports that have a file of their own, oldest first."""
        return self._db.execute("SELECT id, position FROM reports WHERE NOT is_quiet ORDER BY position").fetchall()

    def worded_like(self, report: ReportPublished) -> int | None:
        """The position of an event that holds the same title, classes and notes."""
        return self._value("SELECT max(position) FROM reports WHERE wording = ?", _wording(report)) or None

    def worded(self, report: ReportPublished) -> ReportPublished:
        """The report, with the title, classes and notes filled in if it is quiet and refers to an earlier one's."""
        if not (report.quiet and (like := report.quiet.like)):
            return report
        if not (earlier := self._log.event_of(ReportPublished, like)):
            lost = f"this report's notes were on line {like} of the log, which is damaged; see `watchline log verify`"
            return report.model_copy(update={"notes": [Note(source_id="watchline", note=lost)]})
        wording = {name: getattr(earlier.payload, name) for name in ("title", "classes", "notes")}
        return report.model_copy(update=wording)

    def numbered(self, number: int) -> Event[ReportPublished] | None:
        position = self._value("SELECT max(position) FROM reports WHERE number = ?", number)
        return self.at(position) if position else None

    def after(self, position: int, count: int) -> list[tuple[str, int]]:
        """The ids and positions of the next `count` reports after this position, oldest first."""
        query = "SELECT id, position FROM reports WHERE position > ? ORDER BY position LIMIT ?"
        return self._db.execute(query, (position, count)).fetchall()

    def named(self, report_id: str) -> Event[ReportPublished] | None:
        position = self._value("SELECT max(position) FROM reports WHERE id = ?", report_id)
        return self.at(position) if position else None

    def at(self, position: int) -> Event[ReportPublished]:
        return next(self._log.events(ReportPublished, position, position))
