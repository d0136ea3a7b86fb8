"""The lookup index, which finds versions of items by id, link or part of a title. Only `explain` updates it."""

import sqlite3
import unicodedata
from hashlib import blake2b
from pathlib import Path

from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen, ItemsRekeyed
from watchline.projections.sources.keys import KeyedProjection
from watchline.projections.sources.projection import SourceProjection
from watchline.store.log import Log
from watchline.store.on_demand import OnDemandIndex
from watchline.store.queries import Queries
from watchline.store.runner import Progress
from watchline.system.typed_files import composed
from watchline.text.links import link_key
from watchline.text.masking import masked, without_login

HAS_TRIGRAMS = sqlite3.sqlite_version_info >= (3, 34)

_VERSION = 1000 + int(unicodedata.unidata_version.partition(".")[0])
"""Add 1000 with any change to the tables or their contents. The Unicode version counts too, as it affects folding."""
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—\0", "''\"\"-- ")
_PADDING = "\n\n"
"""Appended to each title, so that each of its last two letters starts a trigram. No folded title contains it."""

_TABLES = """
-- A row for each item-seen. Its position is the row's id in the two full-text tables.
CREATE TABLE versions (position INTEGER PRIMARY KEY, source INTEGER, item_id TEXT);
CREATE VIRTUAL TABLE titles USING fts5(title, content='', columnsize=0, tokenize='trigram case_sensitive 1');
CREATE VIRTUAL TABLE trigrams USING fts5vocab(titles, instance);
-- Hashes come in no order, and a full-text table takes them in far more quickly than a B-tree.
CREATE VIRTUAL TABLE names USING fts5(hashes, content='', columnsize=0, detail=none, tokenize=ascii);
-- The names that items were given later.
CREATE TABLE new_names (hash TEXT, source INTEGER, item_id TEXT, PRIMARY KEY (hash, source, item_id)) WITHOUT ROWID;
"""

Owner = tuple[int, str]
"""A source's key, and an item's id."""


def folded(title: str) -> str:
    return " ".join(composed(title).casefold().translate(_PLAIN_PUNCTUATION).split())


def _hashes(*names: str) -> set[str]:
    """Hash each name. Different links to the same page get the same hash."""
    pages = {link_key(name.partition("#")[0]) for name in set(names) if name}
    return {blake2b(page.encode(errors="replace"), digest_size=8).hexdigest() for page in pages}


class LookupProjection(KeyedProjection):
    name, version, tables = "lookup", _VERSION, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({ItemSeen: self._seen, ItemsRekeyed: self._rekeyed})

    def _seen(self, event: Event[ItemSeen]) -> None:
        position, item, title = event.position, event.payload, folded(event.payload.title)
        shown = masked(item.entry_id), masked(without_login(item.link))
        hashes = _hashes(title, item.item_id, item.entry_id, item.link, *shown)
        self._run("INSERT INTO versions VALUES (?, ?, ?)", (position, self._key(item.source_id), item.item_id))
        self._run("INSERT INTO titles (rowid, title) VALUES (?, ?)", (position, title + _PADDING))
        self._run("INSERT INTO names (rowid, hashes) VALUES (?, ?)", (position, " ".join(hashes)))

    def _rekeyed(self, event: Event[ItemsRekeyed]) -> None:
        key = self._key(event.payload.source_id)
        for item in event.payload.items:
            for digest in _hashes(item.entry_id, item.link):
                self._run("INSERT OR IGNORE INTO new_names VALUES (?, ?, ?)", (digest, key, item.item_id))


class LookupIndex(OnDemandIndex):
    def __init__(self, log: Log, path: Path, progress: Progress = lambda done, total: None) -> None:
        super().__init__(log, path, (SourceProjection, LookupProjection), progress)


class Lookup(Queries):
    def called(self, name: str) -> dict[int, Owner]:
        """The versions that have this title or id, or link to this page, by position. A few others may be included."""
        hashes = " OR ".join(_hashes(name, folded(name)))
        return self._versions("SELECT rowid FROM names WHERE names MATCH ?", hashes) if hashes else {}

    def renamed_to(self, name: str) -> list[Owner]:
        query = "SELECT source, item_id FROM new_names WHERE hash = ?"
        return [owner for digest in _hashes(name) for owner in self._db.execute(query, (digest,))]

    def titled(self, part: str) -> dict[int, Owner]:
        """The versions whose title contains this text, by position."""
        if len(part := folded(part)) < 3:
            return self._versions("SELECT doc FROM trigrams WHERE term >= ? AND term <= ?", part, part + "\U0010ffff")
        return self._versions("SELECT rowid FROM titles WHERE titles MATCH ?", '"' + part.replace('"', '""') + '"')

    def at(self, position: int) -> dict[int, Owner]:
        return self._versions("?", position)

    def _versions(self, positions: str, *values: object) -> dict[int, Owner]:
        rows = self._db.execute(f"SELECT * FROM versions WHERE position IN ({positions}) ORDER BY 1", values)
        return {position: (source, item_id) for position, source, item_id in rows}
