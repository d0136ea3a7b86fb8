"""Signs that two copies of the log were merged, for lines that no checksum covers.

One changed byte can make none of them, so damage is not taken for a merge.
"""

import sqlite3

from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import LogOpened
from watchline.events.report_events import ReportPublished
from watchline.store import damage
from watchline.store.lines import Lines
from watchline.store.projection import Projection

_TABLES = """
-- Each copy goes on from the last report that both had, with the same number and start.
CREATE TABLE report_starts (number TEXT, start INTEGER, at TEXT, PRIMARY KEY (number, start)) WITHOUT ROWID;
"""


class MergeProjection(Projection):
    name, version, tables, reads = "merges", 1, _TABLES, ("items",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._new: set[int] = set()
        self.handle({LogOpened: self._opened, ReportPublished: self._published, ItemSeen: self._seen})

    def _opened(self, event: Event[LogOpened]) -> None:
        if self._run("SELECT 1 FROM head WHERE log_id != ?", (event.payload.log_id,)).fetchall():
            damage.note(self._db, event.position, "repeated")

    def _published(self, event: Event[ReportPublished]) -> None:
        row = (event.payload.report_id[11:], event.payload.start, event.timestamp)
        self._run("INSERT OR IGNORE INTO report_starts VALUES (?, ?, ?)", row)
        if self._run("SELECT 1 FROM report_starts WHERE number = ? AND start = ? AND at != ?", row).fetchall():
            damage.note(self._db, event.position, "repeated")

    def _seen(self, event: Event[ItemSeen]) -> None:
        if event.payload.change == "new":
            self._new.add(event.position)

    def look_back(self, log: Lines) -> None:
        """Find the items that were recorded as new twice, with the same text."""
        if not self._new:
            return
        query = "SELECT first, position FROM later_versions WHERE position >= ?"
        for pair in self._run(query, (min(self._new),)).fetchall():
            if pair[1] in self._new:
                first, again = (log.event_of(ItemSeen, position) for position in pair)
                if first and again and first.payload.hash == again.payload.hash and first.timestamp != again.timestamp:
                    damage.note(self._db, again.position, "repeated")
