"""Named sets of log positions, stored as Roaring bitmaps. An inbox page is a few operations on them, at any size.

An *entry* is a version of an item that came into the inbox: its first, and each reported edit. A set of entries, such
as what a person has read, lacks an item's next edit, which is how an edited item comes back. A set of stable ids, such
as a person's stars, outlasts edits.
"""

import sqlite3
from collections.abc import Iterable
from hashlib import sha256

from pyroaring import BitMap

# Sets of entries.
CURRENT = "current"
"""Each item's latest entry."""
EDITS = "edits"
"""The entries that are not their item's first."""
BASELINE = "baseline"
DONE = "done"
READ = "read/"
UNREAD = "unread/"
"""The baseline entries that a person marked unread."""
OF_SOURCE = "source/"
OF_DAY = "day/"
"""By the day in UTC on which they arrived."""
RULED = "ruled/"
"""By the class that the rules gave."""

# Sets of stable ids.
STARRED = "starred/"
ASSIGNED = "assigned:"
CORRECTED = "corrected:"

TABLE = """
-- The key is a hash of the name, so that the rows' order does not depend on when each was written.
CREATE TABLE sets (key INTEGER PRIMARY KEY, name TEXT UNIQUE, members BLOB);
"""


def snoozed_by(person: str) -> str:
    """The start of the names of a person's snoozes. Each name ends with the time at which its items wake."""
    return f"snoozed/{person}:"


def bitmap(members: Iterable[int] = ()) -> BitMap:
    """A set without run-length encoding, so that equal sets are stored as equal bytes, as replay requires."""
    return BitMap(members, optimize=False)


def union(sets: Iterable[BitMap]) -> BitMap:
    return BitMap.union(bitmap(), *sets)


def as_bytes(members: BitMap) -> bytes:
    # A union may run-length encode a full block of positions.
    if members.get_statistics()["n_run_containers"]:
        members = bitmap(members.to_array())
    return members.serialize()


class Sets:
    """Each set is loaded once. Callers change a set only through `for_update`, and then `save`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._loaded: dict[str, BitMap] = {}
        self._changed: set[str] = set()

    def __getitem__(self, name: str) -> BitMap:
        if name not in self._loaded:
            rows = self._db.execute("SELECT members FROM sets WHERE name = ?", (name,)).fetchall()
            self._loaded[name] = from_bytes(rows[0][0]) if rows else bitmap()
        return self._loaded[name]

    def under(self, prefix: str, after: str = "", until: str = "") -> dict[str, BitMap]:
        """The sets whose names start with `prefix`, by the rest of their names. That may be limited to a range."""
        query = "SELECT name, members FROM sets WHERE name > ? AND name < ? ORDER BY name"
        first, last = prefix + after, prefix + until + "\U0010ffff"
        found = {
            name: self._loaded.get(name) if name in self._loaded else from_bytes(members)
            for name, members in self._db.execute(query, (first, last))
        }
        found |= {name: self._loaded[name] for name in self._changed if first < name < last}
        return {name.removeprefix(prefix): members for name, members in sorted(found.items()) if members}

    def for_update(self, name: str) -> BitMap:
        self._changed.add(name)
        return self[name]

    def save(self) -> None:
        for name in self._changed:
            if members := self._loaded[name]:
                key = int.from_bytes(sha256(name.encode()).digest()[:8], signed=True)
                self._db.execute(
                    "INSERT INTO sets VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET members = excluded.members",
                    (key, name, as_bytes(members)),
                )
            else:
                self._db.execute("DELETE FROM sets WHERE name = ?", (name,))
        self._changed.clear()


def from_bytes(stored: bytes) -> BitMap:
    try:
        return BitMap.deserialize(stored)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a set in the inbox cannot be read") from error
