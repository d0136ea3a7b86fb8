"""The vector cache file. It can be deleted at any time: a review makes the vectors that it does not find.

A vector's key is a hash of the model and the text that it was made from. No edit, restore or change of model can
therefore give a stale one, and a review's own check finds the vector of any text that the log has too.
"""

import logging
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from zlib import crc32

logger = logging.getLogger(__name__)

FILE = "vectors.sqlite3"
_TABLES = """
PRAGMA page_size = 16384;
CREATE TABLE IF NOT EXISTS vectors (
    key BLOB NOT NULL UNIQUE, position INTEGER NOT NULL, sum INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS vectors_by_position ON vectors (position);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
"""


def key_of(model: bytes, text: str) -> bytes:
    return blake2b(text.encode(errors="ignore"), digest_size=16, key=model).digest()


def kept_vectors(path: Path, model: bytes, texts: Iterable[str]) -> dict[str, bytes]:
    """Read the cached vectors of these texts, leaving out any that fails its checksum. Nothing is written."""
    found: dict[str, bytes] = {}
    if not os.access(path, os.R_OK):
        return found
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("BEGIN")
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchall():
                return found  # Another process is still creating the file.
            is_garbled = False
            for text in texts:
                key = key_of(model, text)
                for checksum, vector in db.execute("SELECT sum, vector FROM vectors WHERE key = ?", (key,)):
                    if isinstance(vector, bytes) and crc32(key + vector) == checksum:
                        found[text] = vector
                    else:
                        is_garbled = True
            if is_garbled:
                raise sqlite3.DatabaseError("a vector fails its checksum")
    except sqlite3.Error as error:
        logger.warning("%s cannot be read (%s), which only slows this review; it is safe to delete", path, error)
    return found


class VectorWriter:
    """Writes the cache; the caller must hold the `vectors` lock. Transactions are short, so readers hardly wait."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.executescript(_TABLES)

    def note(self, name: str) -> object:
        rows = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchall()
        return rows[0][0] if rows else None

    def set_notes(self, **notes: object) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    def renew(self, positions: dict[bytes, int]) -> set[bytes]:
        """Move each cached key forward to its text's position in the log. Return the keys that have a vector."""
        query = "SELECT position FROM vectors WHERE key = ?"
        known = {key: position for key in positions for (position,) in self._db.execute(query, (key,))}
        with self._db:
            moved = ((positions[key], key) for key, position in known.items() if position < positions[key])
            self._db.executemany("UPDATE vectors SET position = ? WHERE key = ?", moved)
        return set(known)

    def add(self, rows: Iterable[tuple[bytes, int, bytes]]) -> None:
        """Store vectors. Each row is a key, a position and a vector."""
        checked = [(key, position, crc32(key + vector), vector) for key, position, vector in rows]
        with self._db:
            self._db.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?)", checked)

    def keep_only(self, first: int, last: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM vectors WHERE position < ? OR position > ?", (first, last))

    def clear(self) -> None:
        self._db.executescript("DELETE FROM notes; DELETE FROM vectors; VACUUM;")
