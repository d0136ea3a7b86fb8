"""What items and their classes do to the index. They come by the million, so their rows go in many at a time."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import orjson

from watchline.events import kfm
from watchline.events.entries import shape_of
from watchline.events.payloads import ItemsDamped, ItemsRekeyed, KfmCandidate, Payload
from watchline.events.skimming import Classed, Seen
from watchline.projections.repeats import Backlog, set_repeats_aside
from watchline.projections.rows import Rows
from watchline.projections.source_keys import SourceKeys
from watchline.projections.tables import UNFINISHED

SNAPSHOT_ENTRIES = 200

_UNCLASSIFIED_HELD = 200_000
_BACKLOG_HELD = 20_000
_ITEMS = (
    "INSERT OR FAIL INTO items (source, id, entry_id, hash, link, arrival, position, published) VALUES {}"
    " ON CONFLICT DO UPDATE SET entry_id = excluded.entry_id, hash = excluded.hash, link = excluded.link,"
    " position = excluded.position, published = excluded.published"
)


class ItemFold:
    """Whatever else reads or changes `items`, or the classifier's part of `pending`, calls `settle` first."""

    def __init__(self, db: sqlite3.Connection, keys: SourceKeys) -> None:
        self._db = db
        self._run = db.cursor().execute
        self._keys = keys
        self._begun: tuple[str, str] | None = None
        self._key = 0
        self._items = Rows(db, _ITEMS, "(?, ?, nullif(?, ''), ?, ?, ?, ?, ?)")
        self._results = Rows(db, "INSERT OR FAIL INTO results VALUES {}", "(?, ?)")
        self._classified = Rows(db, "INSERT OR FAIL INTO classified VALUES {}", "(?, ?, ?)")
        self._answered = Rows(
            db, "DELETE FROM pending WHERE consumer = 'classifier' AND position IN (VALUES {})", "(?)"
        )
        self._owed = Rows(db, "INSERT INTO pending (consumer, position) SELECT 'classifier', * FROM (VALUES {})", "(?)")
        self._unclassified: set[int] = set()
        """In a replay, nearly all are classified before they need a row."""
        self._classes: defaultdict[str, int] = defaultdict(int)
        self._backlog: list[Backlog] = []
        self.steps: dict[type[Payload], Callable[[int, Any], None]] = {
            ItemsRekeyed: self._items_rekeyed,
            ItemsDamped: self._items_damped,
            KfmCandidate: self._kfm_candidate,
        }

    def seen(self, position: int, item: Seen) -> None:
        if self._begun != (item.source_id, item.check_id):
            self._begin(item)
        key, item_id = self._key, item.item_id
        row = (key, item_id, item.entry_id, item.hash, item.link, position, position, item.published)
        self._items.values += row
        if item.change == "baseline":
            return
        self._unclassified.add(position)
        if item.change == "edited":
            values = (item.check_id, item.streak, shape_of(item.title, item.summary))
            self._update(key, item_id, "changed_by = ?, streak = ?, shape = ?", *values)
        if item.since:
            self._run("INSERT OR IGNORE INTO backlog VALUES (?, ?, ?, ?)", (key, item.since, item_id, item.hash))
        if kfm.is_candidate(item):
            self._owe_candidate(key, position, item)

    def classified(self, position: int, item: Classed) -> None:
        if item.cause in self._unclassified:
            self._unclassified.remove(item.cause)
        else:
            self._answered.values.append(item.cause)
        self._results.values += (item.cause, position)
        self._classified.values += (item.classification, position, key := self._keys.find(item.source_id))
        self._classes[item.classification] += 1
        if item.change == "backlog":
            self._backlog.append(Backlog(position, item.classification, key, item.item_id))

    def end_check(self) -> None:
        """For any other event about a source, which may move its version or its id."""
        self._begun = None

    def write_some(self) -> None:
        for rows in (self._items, self._classified, self._results, self._answered):
            rows.write_some()
        if len(self._unclassified) > _UNCLASSIFIED_HELD:
            self.settle()
        if len(self._backlog) > _BACKLOG_HELD:
            self._write_classes()

    def settle(self) -> None:
        self._owed.values += sorted(self._unclassified)
        self._unclassified.clear()
        for rows in (self._items, self._answered, self._owed):
            rows.flush()

    def finish(self) -> None:
        """What is done once a source, however many of its events were applied."""
        self.settle()
        self._write_classes()
        for key in sorted(self._keys.touched):
            query = "SELECT id, hash FROM items WHERE source = ? ORDER BY arrival DESC LIMIT ?"
            latest = self._run(query, (key, SNAPSHOT_ENTRIES)).fetchall()
            entries = [{"id": item_id, "hash": digest} for item_id, digest in reversed(latest)]
            indented = orjson.dumps(entries, option=orjson.OPT_INDENT_2).replace(b"\n", b"\n      ")
            self._run("INSERT OR REPLACE INTO snapshot_entries VALUES (?, ?)", (key, indented.decode()))

    def _write_classes(self) -> None:
        for rows in (self._items, self._classified, self._results):
            rows.flush()
        for row in self._classes.items():
            self._run("INSERT INTO classes VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", row)
        set_repeats_aside(self._db, self._backlog)
        self._classes.clear()
        self._backlog.clear()

    def _begin(self, item: Seen) -> None:
        self._begun, self._key = (item.source_id, item.check_id), self._keys.touch(item.source_id)
        if item.check_id:
            # Should this check be cut off, an older one from the same version must not undo the edits that it saw.
            self._run("UPDATE sources SET version = ? WHERE key = ?", (item.check_id + UNFINISHED, self._key))

    def _update(self, key: int, item_id: str, assignments: str, *values: object) -> None:
        self._items.flush()
        self._run(f"UPDATE items SET {assignments} WHERE source = ? AND id = ?", (*values, key, item_id))

    def _owe_candidate(self, key: int, position: int, item: Seen) -> None:
        self._items.flush()
        # The mark on the item, unlike the candidate's key, survives a rename of its source.
        mark = "UPDATE items SET candidate = 1 WHERE source = ? AND id = ? AND NOT candidate"
        if self._run(mark, (key, item.item_id)).rowcount:
            self._run(
                "INSERT INTO pending (consumer, position, key) SELECT 'kfm', :position, :key"
                " WHERE NOT EXISTS (SELECT 1 FROM candidates WHERE key = :key)",
                {"position": position, "key": kfm.item_key(item)},
            )

    def _items_rekeyed(self, position: int, rekeyed: ItemsRekeyed) -> None:
        key = self._keys.touch(rekeyed.source_id)
        for item in rekeyed.items:
            self._update(key, item.item_id, "entry_id = ?, link = ?", item.entry_id, item.link)

    def _items_damped(self, position: int, damped: ItemsDamped) -> None:
        key = self._keys.touch(damped.source_id)
        for item in damped.items:
            values = (item.hash, item.shape, item.streak, damped.check_id)
            self._update(key, item.item_id, "damped = 1, hash = ?, shape = ?, streak = ?, changed_by = ?", *values)

    def _kfm_candidate(self, position: int, candidate: KfmCandidate) -> None:
        key = kfm.event_key(candidate.event_id)
        [owed] = self._run("SELECT coalesce(min(position), 0) FROM pending WHERE key = ?", (key,)).fetchone()
        self._run("DELETE FROM pending WHERE key = ?", (key,))
        self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)", (key, position, owed))
