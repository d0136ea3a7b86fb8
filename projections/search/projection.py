"""The search index's tables, and how events fill them."""

import sqlite3
import unicodedata
from collections import Counter
from hashlib import sha256

from watchline.events.envelope import Event
from watchline.events.item_events import ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed
from watchline.projections.search import texts
from watchline.projections.search.documents import Document, Documents, after_seen, checksum, texts_of
from watchline.projections.search.words import TOKENIZERS
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.lines import Lines

IS_SOUND = (
    "SELECT "
    + " AND ".join(f"count(*) = (SELECT count(*) FROM {one}_docsize)" for one in TOKENIZERS)
    + " FROM documents"
)

_VERSION = 3000 + int(unicodedata.unidata_version.partition(".")[0])
"""Add 1000 with any change to the tables or to `words.py`. The Unicode version counts too, as it defines letters."""

_DOCUMENTS = """
CREATE TABLE documents (
    position INTEGER PRIMARY KEY, stable_id INTEGER, source INTEGER, item_id TEXT, date TEXT, is_baseline INTEGER,
    revision INTEGER, link TEXT, UNIQUE (source, item_id)
);
"""
_WORDS = f"""
-- A row's id is its document's position.
{texts.TABLES}
CREATE INDEX documents_by_date ON documents (date);
-- The documents whose words have changed while their position stayed, and the log's position by then.
CREATE TABLE rewritten (position INTEGER PRIMARY KEY, at INTEGER);
CREATE INDEX rewritten_by_time ON rewritten (at);
-- Of each document's texts as they were indexed, to notice a line of the log that was edited in place.
CREATE TABLE checksums (stable_id INTEGER PRIMARY KEY, checksum INTEGER);
-- What an item said until the version at `position`.
CREATE TABLE earlier (stable_id INTEGER, digest BLOB, position INTEGER, text TEXT, UNIQUE (stable_id, digest));
CREATE TABLE facets (word TEXT PRIMARY KEY, items INTEGER) WITHOUT ROWID;
"""


class DocumentProjection(KeyedProjection):
    """A row for each item, without its words."""

    name, version, tables = "search", _VERSION, _DOCUMENTS

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._changes: list[tuple[Document | None, Document]] = []
        self.handle(
            {
                ItemSeen: self._seen,
                ItemsDamped: self._revised,
                ItemsCompleted: self._revised,
                ItemsRekeyed: self._rekeyed,
            }
        )

    def flush(self) -> None:
        self._changes.clear()

    def _where(self, condition: str, *values: object) -> Document | None:
        rows = self._run(f"SELECT * FROM documents WHERE {condition}", values).fetchall()
        return Document._make(rows[0]) if rows else None

    def _find(self, source_id: str, item_id: str) -> Document | None:
        return self._where("source = ? AND item_id = ?", self._key(source_id), item_id)

    def _save(self, old: Document | None, new: Document) -> None:
        self._run("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", new)
        self._changes.append((old, new))

    def _seen(self, event: Event[ItemSeen]) -> None:
        old = self._find(event.payload.source_id, event.payload.item_id)
        self._save(old, after_seen(old, event, self._key(event.payload.source_id)))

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
            for text in documents.lost(old, new):
                row = (new.stable_id, sha256(text.encode()).digest()[:12], new.version, text)
                self._run("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?, ?)", row)
        self._changes.clear()  # Its handlers refer to the projection, so it is not freed when the transaction ends.
        # In order of position: FTS5 writes a new segment whenever a row's id is lower than the last one's.
        outdated, current = sorted(filter(None, before.values())), sorted(after.values())
        counts: Counter[str] = Counter()
        for document, item in zip(outdated, documents.as_indexed(outdated), strict=True):
            self._write(document, texts_of(item), documents.earlier(document), delete=True)
            counts.subtract(_facets(document))
        checksums = []
        for document, item in zip(current, documents.latest(current), strict=True):
            self._write(document, latest := texts_of(item), documents.earlier(document))
            counts.update(_facets(document))
            checksums.append((document.stable_id, checksum(latest)))
        self._db.executemany("INSERT OR REPLACE INTO checksums VALUES (?, ?)", checksums)
        rewritten = [(old.position, log.position) for old in outdated if after[old.stable_id].position == old.position]
        self._db.executemany("INSERT OR REPLACE INTO rewritten VALUES (?, ?)", rewritten)
        self._db.executemany(
            "INSERT INTO facets VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", counts.items()
        )

    def _write(self, document: Document, latest: dict[str, str], earlier: list[str], *, delete: bool = False) -> None:
        row = texts.row_of(latest, earlier, _facets(document))
        for table in TOKENIZERS:
            texts.write(self._db, table, document.position, row, delete=delete)


def _facets(document: Document) -> tuple[str, str]:
    return texts.facet("s", document.source), texts.facet("m", document.date[:7])
