"""The search index's tables, and how the log fills them.

There are two passes, each in steps that are committed, so a build that was interrupted carries on. The first finds
each item's latest version and class. The second *files* its words, once, however often the item had changed.
"""

import sqlite3
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from watchline.events import times
from watchline.events.envelope import Event, decode, line_hash
from watchline.events.payloads import ItemClassified, ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed, SourceListed
from watchline.projections.search.versions import PLACE, Place, Versions, labels_of, links_of
from watchline.projections.search.words import RESERVED, TOKENIZER, folded
from watchline.store.log import Line, Log

LAYOUT = 2000 + int(unicodedata.unidata_version.partition(".")[0])
"""Add 1000 with any change to the tables or to `search_words.py`. Another Unicode has other letters, too."""

STEP = 10_000
BASELINE = "baseline"
"""Stands for the class of an item that was recorded silently."""

TABLES = f"""
CREATE TABLE head (position INTEGER, start INTEGER, hash TEXT);
INSERT INTO head VALUES (0, 0, '');
-- As in the main index, `key` outlives a rename, and `id` is null once another source has been renamed to it.
CREATE TABLE sources (key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT DEFAULT '', url TEXT DEFAULT '');
CREATE TABLE former_ids (id TEXT PRIMARY KEY, source INTEGER) WITHOUT ROWID;
-- `position` is that of its latest item-seen, and `revision` that of a version since.
-- `link` is set only when the item has moved. `filed` is its facets as `texts` has them, and null until it is there.
CREATE TABLE items (
    position INTEGER PRIMARY KEY, start INTEGER, checksum INTEGER, link TEXT, source INTEGER, id TEXT, date TEXT,
    revision INTEGER, class TEXT, filed TEXT, UNIQUE (source, id)
);
-- The revisions, and the versions that they are patches of.
CREATE TABLE lines (position INTEGER PRIMARY KEY, start INTEGER, checksum INTEGER);
-- What an item said until the version at `position`.
CREATE TABLE earlier (source INTEGER, id TEXT, digest BLOB, position INTEGER, text TEXT, UNIQUE (source, id, digest));
CREATE INDEX unfiled ON items (position) WHERE filed IS NULL;
-- The text stays in the log, so taking an item out means giving its words again.
CREATE VIRTUAL TABLE texts USING fts5(
    title, text, labels, links, earlier, facets, content = '', tokenize = '{TOKENIZER}'
);
INSERT INTO texts (texts, rank) VALUES ('hashsize', 16000000);
CREATE TABLE outdated (
    position INTEGER PRIMARY KEY, start INTEGER, checksum INTEGER, link TEXT, source INTEGER, id TEXT, revision INTEGER,
    filed TEXT
);
CREATE TRIGGER changed AFTER UPDATE OF position, revision, class, link ON items WHEN old.filed IS NOT NULL BEGIN
    INSERT INTO outdated
    VALUES (old.position, old.start, old.checksum, old.link, old.source, old.id, old.revision, old.filed);
    UPDATE items SET filed = NULL WHERE position = new.position;
END;
CREATE TABLE facets (word TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
"""


def facet(kind: str, value: object) -> str:
    """A word that only the items of one source, class or month have, so that a filter can skip the others."""
    return f"{RESERVED}{kind}{str(value).encode(errors='replace').hex()}0"  # No stemmer touches a final digit.


class SearchFold:
    def __init__(self, db: sqlite3.Connection, log: Log) -> None:
        self._db = db
        self._versions = Versions(db, log)
        self._run = db.cursor().execute
        self._keys: dict[str, int] = {}

    def read(self, position: int, lines: Iterable[Line]) -> Iterator[int]:
        """The first pass, over the lines after a position. After each full step it yields the offset reached."""
        # A line with no newline may not be finished.
        whole = takewhile(lambda line: line.whole, lines)
        while step := list(islice(whole, STEP)):
            with self._db:
                self._run("BEGIN IMMEDIATE")
                for line in step:
                    if isinstance(event := decode(position := position + 1, line.text), Event):
                        self._apply(event, line)
                head = (position, step[-1].start, line_hash(step[-1].text))
                self._run("UPDATE head SET position = ?, start = ?, hash = ?", head)
            if len(step) == STEP:
                yield step[-1].start

    def unfiled(self) -> int:
        return int(self._run("SELECT count(*) FROM items WHERE filed IS NULL").fetchall()[0][0])

    def file(self) -> Iterator[int]:
        """The second pass. After each full step it yields how many items it has filed."""
        query = f"SELECT {PLACE}, date, class FROM items WHERE filed IS NULL"
        done = 0
        while rows := self._run(f"{query} ORDER BY position LIMIT ?", (STEP,)).fetchall():
            with self._db:
                self._run("BEGIN IMMEDIATE")
                self._file(rows)
            if len(rows) == STEP:
                yield (done := done + STEP)

    def _file(self, rows: list[Any]) -> None:
        names = "texts, rowid, title, text, labels, links, earlier, facets"
        insert = f"INSERT INTO texts ({names}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        counts: Counter[str] = Counter()
        outdated = self._run("SELECT * FROM outdated").fetchall()
        for row, columns in zip(outdated, self._columns(outdated), strict=True):
            self._run(insert, ("delete", row[0], *columns, row[-1]))
            counts.subtract(row[-1].split())
        self._run("DELETE FROM outdated")
        words: set[str] = set()
        filed = []
        for (position, *_, source, _, _, date, name), columns in zip(rows, self._columns(rows), strict=True):
            facets = f"{facet('s', source)} {facet('m', date[:7])} {facet('c', name or '')}"
            self._run(insert, (None, position, *columns, facets))
            words.update(" ".join(columns).split())
            counts.update(facets.split())
            filed.append((facets, position))
        self._db.executemany("UPDATE items SET filed = ? WHERE position = ?", filed)
        self._db.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(sorted(words)))
        self._db.executemany(
            "INSERT INTO facets VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", counts.items()
        )

    def _columns(self, rows: Sequence[Sequence[Any]]) -> Iterator[tuple[str, ...]]:
        places = [Place._make(row[: len(Place._fields)]) for row in rows]
        for place, item in zip(places, self._versions.latest(places), strict=True):
            texts = (item.title, item.full_text, labels_of(item), links_of(item), self._versions.earlier(place))
            yield tuple(map(folded, texts))

    def _place(self, source_id: str, item_id: str) -> Place | None:
        query = f"SELECT {PLACE} FROM items WHERE source = ? AND id = ?"
        return next(map(Place._make, self._run(query, (self._key(source_id), item_id)).fetchall()), None)

    def _revised(self, position: int, line: Line, revised: ItemsDamped | ItemsCompleted) -> None:
        self._run("INSERT INTO lines VALUES (?, ?, ?)", (position, line.start, zlib.crc32(line.text)))
        for item in revised.items:
            if item.base and (place := self._place(revised.source_id, item.item_id)):
                self._run("INSERT OR IGNORE INTO lines VALUES (?, ?, ?)", place[:3])
                self._versions.supersede(place, position)
                self._run("UPDATE items SET revision = ? WHERE position = ?", (position, place.position))

    def _apply(self, event: Event[Any], line: Line) -> None:
        payload = event.payload
        if isinstance(payload, ItemSeen):
            self._item_seen(event, line)
        elif isinstance(payload, ItemClassified):
            self._run("UPDATE items SET class = ? WHERE position = ?", (payload.classification, payload.cause))
        elif isinstance(payload, ItemsDamped | ItemsCompleted):
            self._revised(event.position, line, payload)
        elif isinstance(payload, ItemsRekeyed):
            moves = [(item.link, self._key(payload.source_id), item.item_id) for item in payload.items]
            self._db.executemany("UPDATE items SET link = ? WHERE source = ? AND id = ?", moves)
        elif isinstance(payload, SourceListed):
            self._source_listed(payload)

    def _key(self, source_id: str) -> int:
        if source_id not in self._keys:
            self._run("INSERT OR IGNORE INTO sources (id) VALUES (?)", (source_id,))
            [(self._keys[source_id],)] = self._run("SELECT key FROM sources WHERE id = ?", (source_id,))
        return self._keys[source_id]

    def _item_seen(self, event: Event[ItemSeen], line: Line) -> None:
        item = event.payload
        if place := self._place(item.source_id, item.item_id):
            self._versions.supersede(place, event.position, by=item)
        self._run(
            "INSERT INTO items (position, start, checksum, source, id, date, class) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (source, id) DO UPDATE SET position = excluded.position, start = excluded.start,"
            " checksum = excluded.checksum, class = excluded.class, link = NULL, revision = NULL,"
            " date = coalesce(?, date)",
            (
                *(event.position, line.start, zlib.crc32(line.text), self._key(item.source_id), item.item_id),
                item.published or times.whole_seconds(times.stamp(times.parse(event.timestamp))),
                BASELINE if item.change == "baseline" else None,
                item.published,
            ),
        )

    def _source_listed(self, listed: SourceListed) -> None:
        query = "SELECT key FROM sources WHERE url = ? AND (id = ? OR id IS NULL) ORDER BY id IS NULL, key DESC LIMIT 1"
        for (key,) in self._run(query, (listed.url, listed.renamed_from)).fetchall() if listed.renamed_from else ():
            self._run("UPDATE sources SET id = NULL WHERE id = ?", (listed.source_id,))
            self._run("UPDATE sources SET id = ? WHERE key = ?", (listed.source_id, key))
            self._run("INSERT OR REPLACE INTO former_ids VALUES (?, ?)", (listed.renamed_from, key))
            self._keys.clear()
        values = (listed.title, listed.url, self._key(listed.source_id))
        self._run("UPDATE sources SET title = ?, url = ? WHERE key = ?", values)
