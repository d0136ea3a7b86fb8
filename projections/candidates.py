"""The `kfm-candidate` events by key. Each ends the pending work of the item that it is for."""

import sqlite3

from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.report_events import KfmCandidate
from watchline.store.projection import Projection

_TABLES = """
-- `cause` is the position of the event that a candidate answers, or 0 if another tool wrote the candidate.
CREATE TABLE candidates (key TEXT PRIMARY KEY, position INTEGER, cause INTEGER) WITHOUT ROWID;
"""


class CandidateProjection(Projection):
    name, version, tables = "candidates", 2, _TABLES
    reads = ("work",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({KfmCandidate: self._candidate})

    def _candidate(self, event: Event[KfmCandidate]) -> None:
        position, candidate = event.position, event.payload
        key = kfm.event_key(candidate.event_id)
        [item_key] = self._run("SELECT key FROM redacted_keys WHERE written = ?", (key,)).fetchone() or [key]
        [cause] = self._run("SELECT coalesce(min(position), 0) FROM pending WHERE key = ?", (item_key,)).fetchone()
        self._run("DELETE FROM pending WHERE key = ?", (item_key,))
        self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)", (key, position, cause))
        if item_key != key:
            self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, 0)", (item_key, position))
