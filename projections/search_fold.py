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
from watchline.events.log import Line, Log
from watchline.events.payloads import ItemClassified, ItemSeen, ItemsRekeyed, SourceListed
from watchline.projections.lines import StaleIndexError
from watchline.projections.search_words import RESERVED, TOKENIZER, bare_link, folded

LAYOUT = 1000 + int(unicodedata.unidata_version.partition(".")[0])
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
-- `link` is set only when the item has moved. `filed` is its facets as `texts` has them, and null until it is there.
CREATE TABLE items (
    position INTEGER PRIMARY KEY, start INTEGER, checksum INTEGER, link TEXT, source INTEGER, id TEXT, date TEXT,
    class TEXT, filed TEXT, UNIQUE (source, id)
);
CREATE INDEX unfiled ON items (position) WHERE filed IS NULL;
-- The text stays in the log, so taking an item out means giving its words again.
CREATE VIRTUAL TABLE texts USING fts5(title, summary, tags, link, facets, content = '', tokenize = '{TOKENIZER}');
INSERT INTO texts (texts, rank) VALUES ('hashsize', 16000000);
CREATE TABLE outdated (position INTEGER PRIMARY KEY, start INTEGER, checksum INTEGER, link TEXT, filed TEXT);
CREATE TRIGGER changed AFTER UPDATE OF position, class, link ON items WHEN old.filed IS NOT NULL BEGIN
    INSERT INTO outdated VALUES (old.position, old.start, old.checksum, old.link, old.filed);
    UPDATE items SET filed = NULL WHERE position = new.position;
END;
CREATE TABLE facets (word TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
"""


def facet(kind: str, value: object) -> str:
    """A word that only the items of one source, class or month have, so that a filter can skip the others."""
    return f"{RESERVED}{kind}{str(value).encode(errors='replace').hex()}0"  # No stemmer touches a final digit.


def items_at(log: Log, rows: Sequence[Sequence[Any]]) -> Iterator[ItemSeen]:
    """For rows that begin with a position, a start, a checksum and a link."""
    for (position, _, checksum, link, *_), (text, _) in zip(rows, log.read_at(row[1] for row in rows), strict=False):
        event = decode(position, text) if zlib.crc32(text) == checksum else None
        if not isinstance(event, Event) or not isinstance(item := event.payload, ItemSeen):
            raise StaleIndexError(f"line {position} has changed")
        yield item if link is None else item.model_copy(update={"link": link})


class SearchFold:
    def __init__(self, db: sqlite3.Connection, log: Log) -> None:
        self._db = db
        self._log = log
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
        query = "SELECT position, start, checksum, link, source, date, class FROM items WHERE filed IS NULL"
        done = 0
        while rows := self._run(f"{query} ORDER BY position LIMIT ?", (STEP,)).fetchall():
            with self._db:
                self._run("BEGIN IMMEDIATE")
                self._file(rows)
            if len(rows) == STEP:
                yield (done := done + STEP)

    def _file(self, rows: list[Any]) -> None:
        insert = "INSERT INTO texts (texts, rowid, title, summary, tags, link, facets) VALUES (?, ?, ?, ?, ?, ?, ?)"
        counts: Counter[str] = Counter()
        outdated = self._run("SELECT * FROM outdated").fetchall()
        for row, item in zip(outdated, items_at(self._log, outdated), strict=True):
            self._run(insert, ("delete", row[0], *_columns(item), row[-1]))
            counts.subtract(row[-1].split())
        self._run("DELETE FROM outdated")
        words: set[str] = set()
        filed = []
        for (position, *_, source, date, name), item in zip(rows, items_at(self._log, rows), strict=True):
            facets = f"{facet('s', source)} {facet('m', date[:7])} {facet('c', name or '')}"
            self._run(insert, (None, position, *(columns := _columns(item)), facets))
            words.update(" ".join(columns).split())
            counts.update(facets.split())
            filed.append((facets, position))
        self._db.executemany("UPDATE items SET filed = ? WHERE position = ?", filed)
        self._db.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(sorted(words)))
        self._db.executemany(
            "INSERT INTO facets VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", counts.items()
        )

    def _apply(self, event: Event[Any], line: Line) -> None:
        payload = event.payload
        if isinstance(payload, ItemSeen):
            self._item_seen(event, line)
        elif isinstance(payload, ItemClassified):
            self._run("UPDATE items SET class = ? WHERE position = ?", (payload.classification, payload.cause))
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
        self._run(
            "INSERT INTO items (position, start, checksum, source, id, date, class) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (source, id) DO UPDATE SET position = excluded.position, start = excluded.start,"
            " checksum = excluded.checksum, class = excluded.class, link = NULL, date = coalesce(?, date)",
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


def _columns(item: ItemSeen) -> tuple[str, ...]:
    return folded(item.title), folded(item.summary), folded(" ".join(item.tags)), folded(bare_link(item.link))
