"""Which items have had their `kfm-candidate`, and which still wait for it."""

import sqlite3

from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.payloads import ItemSeen, KfmCandidate
from watchline.projections.sources.keys import KeyedProjection
from watchline.projections.work.consumer_queue import ConsumerQueue

_TABLES = """
-- `cause` is the position of the item that a candidate is for, or 0 if another tool wrote the candidate.
CREATE TABLE candidates (key TEXT PRIMARY KEY, position INTEGER, cause INTEGER) WITHOUT ROWID;
-- The items that have had their candidate. Unlike the candidate's key, this outlives a rename of the source.
CREATE TABLE candidate_items (source INTEGER, id TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID;
"""


class CandidateProjection(ConsumerQueue, KeyedProjection):
    name, version, tables = "candidates", 1, _TABLES
    consumer, reads = "kfm", ("sources", "work")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ItemSeen: self._seen, KfmCandidate: self._candidate})

    def _seen(self, event: Event[ItemSeen]) -> None:
        if not kfm.is_candidate(item := event.payload):
            return
        row, key = (self._key(item.source_id), item.item_id), kfm.item_key(item)
        is_first = self._run("INSERT OR IGNORE INTO candidate_items VALUES (?, ?)", row).rowcount
        if is_first and not self._run("SELECT 1 FROM candidates WHERE key = ?", (key,)).fetchall():
            self.enqueue(event.position, key)

    def _candidate(self, event: Event[KfmCandidate]) -> None:
        position, candidate = event.position, event.payload
        key = kfm.event_key(candidate.event_id)
        [item_key] = self._run("SELECT key FROM redacted_keys WHERE written = ?", (key,)).fetchone() or [key]
        [cause] = self._run("SELECT coalesce(min(position), 0) FROM pending WHERE key = ?", (item_key,)).fetchone()
        self._run("DELETE FROM pending WHERE key = ?", (item_key,))
        self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)", (key, position, cause))
        if item_key != key:
            self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, 0)", (item_key, position))
