"""Signs that two copies of the log were merged, where a copy had no checksums or gained only other tools' lines.

Damage is not mistaken for a merge: one changed byte cannot make a repeat, and moved items count only in a log with no
other damage.
"""

import sqlite3

from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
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
    name, version, tables, reads = "merges", 2, _TABLES, ("items",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._new: set[int] = set()
        self._unclassified: dict[tuple[str, str], int] = {}
        self._moved: list[Event[ItemClassified]] = []
        """Classifications whose `item-seen` may be later in the log than their `cause` says."""
        self.handle({LogOpened: self._opened, ReportPublished: self._published})
        self.handle({ItemSeen: self._seen, ItemClassified: self._classified})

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
        if event.payload.change != "baseline":
            self._unclassified[event.payload.item_id, event.payload.hash] = event.position

    def _classified(self, event: Event[ItemClassified]) -> None:
        if self._unclassified.pop((event.payload.item_id, event.payload.hash), 0) > event.payload.cause:
            self._moved.append(event)

    def look_back(self, log: Lines) -> None:
        self._find_repeats(log)
        self._find_moves(log)

    def _find_moves(self, log: Lines) -> None:
        """Find items that are no longer at the position that their classification names.

        When another tool's lines are merged in, they break no checksum, but push down all that the other copy recorded.
        """
        if not self._moved or log.damage():
            return
        query = "SELECT min(position) FROM lines WHERE type IS NULL OR type GLOB 'custom:*'"
        others_from = log.value(query) or log.position
        for event in (one for one in self._moved if one.position > others_from):
            named = log.event_of(ItemSeen, event.payload.cause)
            if not named or (named.payload.item_id, named.payload.hash) != (event.payload.item_id, event.payload.hash):
                damage.note(self._db, event.position, "repeated")
                return

    def _find_repeats(self, log: Lines) -> None:
        """Find the items that were recorded as new twice, with the same text."""
        if not self._new:
            return
        query = "SELECT first, position FROM later_versions WHERE position >= ?"
        for pair in self._run(query, (min(self._new),)).fetchall():
            if pair[1] in self._new:
                first, again = (log.event_of(ItemSeen, position) for position in pair)
                if first and again and first.payload.hash == again.payload.hash and first.timestamp != again.timestamp:
                    damage.note(self._db, again.position, "repeated")
