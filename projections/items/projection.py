"""What each event does to its items. There can be millions of items, so their rows are inserted in batches."""

import sqlite3
from collections.abc import Iterable

import orjson

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.item_events import Damped, ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed
from watchline.events.source_events import SourceChecked, SourceImported, SourcesUnchanged
from watchline.events.sources import WATCH_SCHEME
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.rows import Rows

SNAPSHOT_ENTRIES = 200
_ENTRY, _END = "\n        {", "\n      ]"
"""In a source's part of the snapshot file: the text that begins each entry, and the text that ends the list."""
_FEW = 10

_ITEMS = (
    "INSERT OR FAIL INTO items (source, id, entry_id, hash, link, arrival, position, published, content_hash)"
    " VALUES {}"
    " ON CONFLICT DO UPDATE SET entry_id = excluded.entry_id, hash = excluded.hash, link = excluded.link,"
    " position = excluded.position, published = excluded.published, content_hash = excluded.content_hash, untold = 0"
)

_TABLES = """
-- The events that rekey or damp an item.
CREATE TABLE item_events (source INTEGER, id TEXT, position INTEGER, PRIMARY KEY (source, id, position)) WITHOUT ROWID;
-- `position` is that of the latest item-seen: null for an item known only from an imported snapshot.
CREATE TABLE items (
    source INTEGER, id TEXT, entry_id TEXT, hash TEXT, link TEXT, arrival INTEGER, position INTEGER,
    published TEXT, changed_by TEXT, streak INTEGER DEFAULT 0,
    content_hash TEXT DEFAULT '', untold INTEGER DEFAULT 0, PRIMARY KEY (source, id)
) WITHOUT ROWID;
CREATE INDEX untold_items ON items (source) WHERE untold;
-- The items that their source's document has stopped listing.
CREATE TABLE absent (source INTEGER, id TEXT, since TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID;
-- The versions that are no item-seen. One that only adds the content to an earlier one has its position in `completes`.
CREATE TABLE revisions (
    source INTEGER, id TEXT, position INTEGER, completes INTEGER, PRIMARY KEY (source, id, position)
) WITHOUT ROWID;
-- For each items-damped. `total` and `of_source` are running counts, so that any span's is two look-ups.
CREATE TABLE damped (position INTEGER PRIMARY KEY, source INTEGER, total INTEGER, of_source INTEGER);
CREATE INDEX damped_by_source ON damped (source, position);
-- Each run writes the whole snapshot, and would otherwise sort every source's history to do so.
CREATE TABLE snapshot_entries (source INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE earlier_versions (
    source INTEGER, id TEXT, position INTEGER, PRIMARY KEY (source, id, position)
) WITHOUT ROWID;
-- Each item-seen but an item's first, with the position of that first one, which is the item's stable id.
CREATE TABLE later_versions (position INTEGER PRIMARY KEY, first INTEGER);
CREATE TRIGGER new_version AFTER UPDATE OF position ON items WHEN old.position IS NOT NULL BEGIN
    INSERT INTO earlier_versions VALUES (old.source, old.id, old.position);
    INSERT INTO later_versions
    VALUES (new.position, coalesce((SELECT first FROM later_versions WHERE position = old.position), old.position));
END;
CREATE TABLE backlog (
    source INTEGER, since TEXT, id TEXT, hash TEXT, PRIMARY KEY (source, since, id, hash)
) WITHOUT ROWID;
"""


class ItemProjection(KeyedProjection):
    name, version, tables = "items", 2, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._items = Rows(db, _ITEMS, "(?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?)")
        self._changed: dict[int | None, list[tuple[int, str, str]] | None] = {}
        """The sources whose part of the snapshot has changed.

        If a source only gained a few new items, the value lists their positions, ids and hashes. Otherwise it is None.
        """
        self.handle(
            {
                ItemSeen: self._seen,
                ItemsRekeyed: self._rekeyed,
                ItemsDamped: self._damped,
                ItemsCompleted: self._revised,
                SourceImported: self._imported,
                SourceChecked: self._checked,
                SourcesUnchanged: self._unchanged,
            }
        )

    def flush(self) -> None:
        self._items.flush()

    def finish(self) -> None:
        for key, seen in self._changed.items():
            if not (entries := seen and self._extended_snapshot(key, seen)):
                query = "SELECT id, hash FROM items WHERE source = ? ORDER BY arrival DESC LIMIT ?"
                entries = _as_json(self._run(query, (key, SNAPSHOT_ENTRIES)).fetchall()[::-1])
            whole = f"[{_ENTRY}{f',{_ENTRY}'.join(entries[-SNAPSHOT_ENTRIES:])}{_END}" if entries else "[]"
            self._run("INSERT OR REPLACE INTO snapshot_entries VALUES (?, ?)", (key, whole))

    def _extended_snapshot(self, key: int | None, seen: list[tuple[int, str, str]]) -> list[str] | None:
        """The source's snapshot entries with `seen` appended. None unless it has entries and all of `seen` are new."""
        rows = self._run("SELECT json FROM snapshot_entries WHERE source = ? AND json != '[]'", (key,)).fetchall()
        is_first = "SELECT 1 FROM items WHERE source = ? AND arrival = ? AND id = ?"
        if not rows or not all(self._run(is_first, (key, *one[:2])).fetchall() for one in seen):
            return None
        had = rows[0][0].removeprefix(f"[{_ENTRY}").removesuffix(_END).split(f",{_ENTRY}")
        return [*had, *_as_json(one[1:] for one in seen)]

    def _update(self, key: int | None, item_id: str, assignments: str, *values: object) -> None:
        self._items.flush()
        self._run(f"UPDATE items SET {assignments} WHERE source = ? AND id = ?", (*values, key, item_id))

    def _seen(self, event: Event[ItemSeen]) -> None:
        position, item = event.position, event.payload
        seen = self._changed.setdefault(key := self._key(item.source_id), [])
        is_few = seen is not None and len(seen) < _FEW and item.change == "new"
        self._changed[key] = [*(seen or ()), (position, item.item_id, item.hash)] if is_few else None
        self._items.add(
            key,
            item.item_id,
            item.entry_id,
            item.hash,
            item.link,
            position,
            position,
            item.published,
            item.content_hash,
        )
        if item.change == "edited":
            self._update(key, item.item_id, "changed_by = ?, streak = ?", item.check_id, item.streak)
        if item.since and item.change != "baseline":
            self._run("INSERT OR IGNORE INTO backlog VALUES (?, ?, ?, ?)", (key, item.since, item.item_id, item.hash))

    def _rekeyed(self, event: Event[ItemsRekeyed]) -> None:
        key = self._key(event.payload.source_id)
        for item in event.payload.items:
            self._update(key, item.item_id, "entry_id = ?, link = ?", item.entry_id, item.link)
            self._run("INSERT OR IGNORE INTO item_events VALUES (?, ?, ?)", (key, item.item_id, event.position))

    def _revised(self, event: Event[ItemsDamped | ItemsCompleted]) -> None:
        self._changed[key := self._key(event.payload.source_id)] = None
        for item in event.payload.items:
            values = (item.hash, item.content_hash, item.published)
            self._update(key, item.item_id, "hash = ?, content_hash = ?, published = coalesce(?, published)", *values)
            if item.base:
                is_another_text = isinstance(item, Damped) or not item.patches.keys().isdisjoint(("title", "summary"))
                row = (key, item.item_id, event.position, None if is_another_text else item.base)
                self._run("INSERT OR IGNORE INTO revisions VALUES (?, ?, ?, ?)", row)

    def _damped(self, event: Event[ItemsDamped]) -> None:
        self._revised(event)
        damped, key, latest = event.payload, self._key(event.payload.source_id), "ORDER BY position DESC LIMIT 1"
        for item in damped.items:
            noise = (item.streak, damped.check_id, item.reason == "restless")
            self._update(key, item.item_id, "streak = ?, changed_by = ?, untold = ?", *noise)
            self._run("INSERT OR IGNORE INTO item_events VALUES (?, ?, ?)", (key, item.item_id, event.position))
        self._run(
            "INSERT INTO damped VALUES (:position, :source,"
            f" :count + coalesce((SELECT total FROM damped {latest}), 0),"
            f" :count + coalesce((SELECT of_source FROM damped WHERE source = :source {latest}), 0))",
            {"position": event.position, "source": key, "count": len(damped.items)},
        )

    def _imported(self, event: Event[SourceImported]) -> None:
        self._items.flush()
        self._changed[key := self._key(event.payload.source_id)] = None
        for arrival, entry in enumerate(event.payload.entries, -len(event.payload.entries)):
            self._run(
                "INSERT OR IGNORE INTO items (source, id, hash, link, arrival) VALUES (?, ?, ?, '', ?)",
                (key, entry.id, entry.hash, arrival),
            )

    def _checked(self, event: Event[SourceChecked]) -> None:
        checked, key = event.payload, self._key(event.payload.source_id)
        for item_id in checked.left:
            self._run("INSERT OR IGNORE INTO absent VALUES (?, ?, ?)", (key, item_id, checked.checked_at))
        for item_id in checked.returned:
            self._run("DELETE FROM absent WHERE source = ? AND id = ?", (key, item_id))

    def _unchanged(self, event: Event[SourcesUnchanged]) -> None:
        for source_id, back in event.payload.set_back.items():
            [(key, url)] = self._run("SELECT key, url FROM sources WHERE id = ?", (source_id,))
            if back.watermark is not None and url.partition(" ")[0] == f"{WATCH_SCHEME}schedule":
                # Only the false clock made these ticks fire, so each is still due at its true time.
                self._items.flush()
                after = times.whole_seconds(times.from_micros(back.watermark))
                self._run("UPDATE items SET untold = 1 WHERE source = ? AND published > ?", (key, after))


def _as_json(entries: Iterable[tuple[str, str]]) -> list[str]:
    """Each id and hash as the snapshot's JSON, without the leading `_ENTRY`. A hash needs no escaping."""
    form = '\n          "id": %s,\n          "hash": "%s"\n        }'
    return [form % (orjson.dumps(item_id).decode(), digest) for item_id, digest in entries]
