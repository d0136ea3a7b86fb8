"""Signs that two copies of the log were merged, where a copy had no checksums or gained only other tools' lines.

Damage is not mistaken for a merge: one changed byte cannot make a repeat, and moved lines count only in a log with no
other damage.
"""

import sqlite3
from itertools import islice

from watchline.events.envelope import Event, line_hash
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import LogOpened
from watchline.events.repairs import LogRepaired
from watchline.events.report_events import ReportPublished
from watchline.events.work import DeliveryMade
from watchline.store import damage
from watchline.store.lines import Lines
from watchline.store.projection import Projection

_TABLES = """
-- Each copy goes on from the last report that both had, with the same number and start.
CREATE TABLE report_starts (number TEXT, start INTEGER, at TEXT, PRIMARY KEY (number, start)) WITHOUT ROWID;
-- At most one row: the first delivery with the highest `cause` since the last repair.
CREATE TABLE furthest_delivery (position INTEGER, cause INTEGER);
"""


class MergeProjection(Projection):
    name, version, tables, reads = "merges", 3, _TABLES, ("items",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._new: set[int] = set()
        self._unclassified: dict[tuple[str, str], int] = {}
        self._moved: list[Event[ItemClassified]] = []
        """Classifications whose `item-seen` may be later in the log than their `cause` says."""
        self._furthest: Event[DeliveryMade] | None = None
        """The delivery with the highest `cause` in this transaction, since any repair."""
        self.handle({DeliveryMade: self._delivered, LogRepaired: self._repaired})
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

    def _delivered(self, event: Event[DeliveryMade]) -> None:
        if not self._furthest or event.payload.cause > self._furthest.payload.cause:
            self._furthest = event

    def _repaired(self, event: Event[LogRepaired]) -> None:
        self._furthest = None
        self._forget_delivery()

    def _forget_delivery(self) -> None:
        """Drop the furthest delivery and its finding, so that the result does not depend on where transactions end."""
        self._run("DELETE FROM damage WHERE kind = 'repeated' AND position IN (SELECT position FROM furthest_delivery)")
        self._run("DELETE FROM furthest_delivery")

    def look_back(self, log: Lines) -> None:
        self._find_repeats(log)
        self._check_delivery(log)
        self._find_moves(log)

    def _check_delivery(self, log: Lines) -> None:
        """Find a sent event that merged-in lines have pushed down, so that another line would count as sent.

        A merge pushes down every later line, so it is enough to check the delivery with the highest `cause`.
        `LogVerifier` must find all that this does, or `log repair` would see nothing to mend.
        """
        event = self._furthest
        if not event or event.payload.cause <= (log.value("SELECT cause FROM furthest_delivery") or 0):
            return
        made = event.payload
        self._forget_delivery()
        self._run("INSERT INTO furthest_delivery VALUES (?, ?)", (event.position, made.cause))
        lines = islice(log.as_written().scan(made.cause - 1), event.position - made.cause)
        if not log.damage() and made.pushed_down_by(log.log_id, (line_hash(text) for _, text in lines)):
            damage.note(self._db, event.position, "repeated")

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
