"""Which items still wait for their `kfm-candidate`."""

import sqlite3

from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.projections.sources.keys import KeyedProjection
from watchline.projections.work.consumer_queue import ConsumerQueue

_TABLES = """
-- The items that have had their candidate. Unlike the candidate's key, this outlives a rename of the source.
CREATE TABLE candidate_items (source INTEGER, id TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID;
"""


class CandidateQueue(ConsumerQueue, KeyedProjection):
    name, version, tables = "kfm", 2, _TABLES
    consumer, reads = "kfm", ("sources", "work", "candidates")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ItemSeen: self._seen, ItemClassified: self._classified})

    def _seen(self, event: Event[ItemSeen]) -> None:
        if kfm.is_candidate_by_phrase(event.payload):
            self._choose(event.position, event.payload)

    def _classified(self, event: Event[ItemClassified]) -> None:
        if event.payload.candidate:
            self._choose(event.position, event.payload)

    def _choose(self, position: int, item: ItemSeen | ItemClassified) -> None:
        row, key = (self._key(item.source_id), item.item_id), kfm.item_key(item)
        is_first = self._run("INSERT OR IGNORE INTO candidate_items VALUES (?, ?)", row).rowcount
        if is_first and not self._run("SELECT 1 FROM candidates WHERE key = ?", (key,)).fetchall():
            self.enqueue(position, key)
