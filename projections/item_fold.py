"""What items and their classes do to the index. They come by the million, so their rows go in many at a time."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import orjson

from watchline.events import kfm
from watchline.events.payloads import (
    Damped,
    ItemsCompleted,
    ItemsDamped,
    ItemsRekeyed,
    KfmCandidate,
    Payload,
    SourceChecked,
)
from watchline.events.skimming import Classed, Seen
from watchline.projections.repeats import Backlog, set_repeats_aside
from watchline.projections.rows import Rows
from watchline.projections.source_keys import SourceKeys
from watchline.projections.tables import UNFINISHED

SNAPSHOT_ENTRIES = 200

_UNCLASSIFIED_HELD = 200_000
_BACKLOG_HELD = 20_000
_ITEMS = (
    "INSERT OR FAIL INTO items (source, id, entry_id, hash, link, arrival, position, published, content_hash)"
    " VALUES {}"
    " ON CONFLICT DO UPDATE SET entry_id = excluded.entry_id, hash = excluded.hash, link = excluded.link,"
    " position = excluded.position, published = excluded.published, content_hash = excluded.content_hash, untold = 0"
)


class ItemFold:
    """Whatever else reads or changes `items`, or the classifier's part of `pending`, calls `settle` first."""

    def __init__(self, db: sqlite3.Connection, keys: SourceKeys) -> None:
        self._db = db
        self._run = db.cursor().execute
        self._keys = keys
        self._begun: tuple[str, str] | None = None
        self._key = 0
        self._items = Rows(db, _ITEMS, "(?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?)")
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
            ItemsCompleted: self._items_revised,
            KfmCandidate: self._kfm_candidate,
        }

    def seen(self, position: int, item: Seen) -> None:
        if self._begun != (item.source_id, item.check_id):
            self._begin(item)
        key, item_id = self._key, item.item_id
        row = (key, item_id, item.entry_id, item.hash, item.link, position, position, item.published, item.content_hash)
        self._items.values += row
        if item.change == "baseline":
            return
        self._unclassified.add(position)
        if item.change == "edited":
            self._update(key, item_id, "changed_by = ?, streak = ?", item.check_id, item.streak)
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

    def checked(self, checked: SourceChecked) -> None:
        key = self._keys.touch(checked.source_id)
        for item_id in checked.left:
            self._run("INSERT OR IGNORE INTO absent VALUES (?, ?, ?)", (key, item_id, checked.checked_at))
        for item_id in checked.returned:
            self._run("DELETE FROM absent WHERE source = ? AND id = ?", (key, item_id))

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

    def _begin(self, item: Seen | ItemsDamped | ItemsCompleted) -> None:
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

    def _items_revised(self, position: int, revised: ItemsDamped | ItemsCompleted) -> None:
        self._begin(revised)
        for item in revised.items:
            values = (item.hash, item.content_hash, item.published)
            self._update(
                self._key, item.item_id, "hash = ?, content_hash = ?, published = coalesce(?, published)", *values
            )
            if item.base:
                is_another_text = isinstance(item, Damped) or not item.patches.keys().isdisjoint(("title", "summary"))
                row = (self._key, item.item_id, position, None if is_another_text else item.base)
                self._run("INSERT OR IGNORE INTO revisions VALUES (?, ?, ?, ?)", row)
            if isinstance(item, Damped):
                noise = (item.streak, revised.check_id, item.reason == "restless")
                self._update(self._key, item.item_id, "streak = ?, changed_by = ?, untold = ?", *noise)

    def _items_damped(self, position: int, damped: ItemsDamped) -> None:
        self._items_revised(position, damped)
        latest = "ORDER BY position DESC LIMIT 1"
        self._run(
            "INSERT INTO damped VALUES (:position, :source,"
            f" :count + coalesce((SELECT total FROM damped {latest}), 0),"
            f" :count + coalesce((SELECT of_source FROM damped WHERE source = :source {latest}), 0))",
            {"position": position, "source": self._key, "count": len(damped.items)},
        )

    def _kfm_candidate(self, position: int, candidate: KfmCandidate) -> None:
        key = kfm.event_key(candidate.event_id)
        [item_key] = self._run("SELECT key FROM redacted_keys WHERE written = ?", (key,)).fetchone() or [key]
        [owed] = self._run("SELECT coalesce(min(position), 0) FROM pending WHERE key = ?", (item_key,)).fetchone()
        self._run("DELETE FROM pending WHERE key = ?", (item_key,))
        self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)", (key, position, owed))
        if item_key != key:
            self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, 0)", (item_key, position))
