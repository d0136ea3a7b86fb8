"""The search index's tables, and how events fill them."""

import sqlite3
import unicodedata
from collections import Counter
from hashlib import sha256

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed
from watchline.projections.search.documents import COLUMNS, Document, Documents, checksum, lost_texts, texts_of
from watchline.projections.search.words import RESERVED, TOKENIZER, folded
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.lines import Lines

BASELINE = "baseline"
"""Stands for the class of an item that was recorded silently."""
IS_SOUND = "SELECT count(*) = (SELECT count(*) FROM texts_docsize) FROM documents"

_VERSION = 1000 + int(unicodedata.unidata_version.partition(".")[0])
"""Add 1000 with any change to the tables or to `words.py`. Another version of Unicode has other letters, too."""

_DOCUMENTS = """
CREATE TABLE documents (
    position INTEGER PRIMARY KEY, stable_id INTEGER, source INTEGER, item_id TEXT, date TEXT, class TEXT,
    revision INTEGER, link TEXT, UNIQUE (source, item_id)
);
"""
_WORDS = f"""
-- A row's id is its document's position. The text stays in the log, so deleting a row means giving its words again.
CREATE VIRTUAL TABLE texts USING fts5(
    title, text, labels, links, earlier, facets, content = '', tokenize = '{TOKENIZER}'
);
INSERT INTO texts (texts, rank) VALUES ('hashsize', 16000000);
-- Of each document's texts as they were indexed, to notice a line of the log that was edited in place.
CREATE TABLE checksums (stable_id INTEGER PRIMARY KEY, checksum INTEGER);
-- What an item said until the version at `position`.
CREATE TABLE earlier (stable_id INTEGER, digest BLOB, position INTEGER, text TEXT, UNIQUE (stable_id, digest));
CREATE TABLE facets (word TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_WRITE_TEXT = "INSERT INTO texts (texts, rowid, title, text, labels, links, earlier, facets) VALUES (?,?,?,?,?,?,?,?)"


def facet(kind: str, value: object) -> str:
    """A word that only the items of one source, class or month have, so that a filter can skip the others."""
    return f"{RESERVED}{kind}{str(value).encode(errors='replace').hex()}0"  # No stemmer touches a final digit.


class DocumentProjection(KeyedProjection):
    """A row for each item, without its words."""

    name, version, tables = "search", _VERSION, _DOCUMENTS

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._changes: list[tuple[Document | None, Document]] = []
        self.handle(
            {
                ItemSeen: self._seen,
                ItemClassified: self._classified,
                ItemsDamped: self._revised,
                ItemsCompleted: self._revised,
                ItemsRekeyed: self._rekeyed,
            }
        )

    def flush(self) -> None:
        self._changes.clear()

    def _where(self, condition: str, *values: object) -> Document | None:
        rows = self._run(f"SELECT {COLUMNS} FROM documents WHERE {condition}", values).fetchall()
        return Document._make(rows[0]) if rows else None

    def _find(self, source_id: str, item_id: str) -> Document | None:
        return self._where("source = ? AND item_id = ?", self._key(source_id), item_id)

    def _save(self, old: Document | None, new: Document) -> None:
        self._run("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", new)
        self._changes.append((old, new))

    def _seen(self, event: Event[ItemSeen]) -> None:
        item = event.payload
        old = self._find(item.source_id, item.item_id)
        date = item.published or (old.date if old else times.whole_seconds(times.stamp(times.parse(event.timestamp))))
        stable_id, source = old.stable_id if old else event.position, self._key(item.source_id)
        classification = BASELINE if item.change == "baseline" else None
        self._save(old, Document(event.position, stable_id, source, item.item_id, date, classification))

    def _classified(self, event: Event[ItemClassified]) -> None:
        if old := self._where("position = ?", event.payload.cause):
            self._save(old, old._replace(classification=event.payload.classification))

    def _revised(self, event: Event[ItemsDamped | ItemsCompleted]) -> None:
        for item in event.payload.items:
            if item.base and (old := self._find(event.payload.source_id, item.item_id)):
                self._save(old, old._replace(revision=event.position))

    def _rekeyed(self, event: Event[ItemsRekeyed]) -> None:
        for item in event.payload.items:
            if old := self._find(event.payload.source_id, item.item_id):
                self._save(old, old._replace(link=item.link))


class SearchProjection(DocumentProjection):
    """Adds each item's words. They are indexed once in a transaction, however often the item changed."""

    tables = _DOCUMENTS + _WORDS

    def flush(self) -> None:
        """The changes are kept for `look_back`."""

    def look_back(self, log: Lines) -> None:
        documents = Documents(log)
        before: dict[int, Document | None] = {}
        after: dict[int, Document] = {}
        for old, new in self._changes:
            before.setdefault(new.stable_id, old)
            after[new.stable_id] = new
            if old and old.version != new.version:
                self._keep_earlier(documents, old, new)
        self._changes.clear()  # Its handlers refer to the projection, so it is not freed when the transaction ends.
        # In order of position: FTS5 writes a new segment whenever a row's id is lower than the last one's.
        outdated, current = sorted(filter(None, before.values())), sorted(after.values())
        counts: Counter[str] = Counter()
        for document, item in zip(outdated, documents.as_indexed(outdated), strict=True):
            self._write("delete", document, (*texts_of(item), documents.earlier(document)))
            counts.subtract(_facets(document))
        words: set[str] = set()
        checksums = []
        for document, item in zip(current, documents.latest(current), strict=True):
            texts = texts_of(item)
            words.update(self._write(None, document, (*texts, documents.earlier(document))))
            counts.update(_facets(document))
            checksums.append((document.stable_id, checksum(texts)))
        self._db.executemany("INSERT OR REPLACE INTO checksums VALUES (?, ?)", checksums)
        self._db.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(sorted(words)))
        self._db.executemany(
            "INSERT INTO facets VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", counts.items()
        )

    def _keep_earlier(self, documents: Documents, old: Document, new: Document) -> None:
        for text in lost_texts(*documents.latest([old, new]), is_damped=new.revision is not None):
            row = (new.stable_id, sha256(text.encode()).digest()[:12], new.version, text)
            self._run("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?, ?)", row)

    def _write(self, command: str | None, document: Document, texts: tuple[str, ...]) -> list[str]:
        """Insert or delete a row of `texts`, and return its words."""
        columns = tuple(map(folded, texts))
        self._run(_WRITE_TEXT, (command, document.position, *columns, " ".join(_facets(document))))
        return " ".join(columns).split()


def _facets(document: Document) -> tuple[str, str, str]:
    return facet("s", document.source), facet("m", document.date[:7]), facet("c", document.classification or "")
