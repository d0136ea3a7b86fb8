"""Named sets of log positions, stored as Roaring bitmaps. An inbox page is a few operations on them, at any size.

An *entry* is a version of an item that came into the inbox: its first, and each reported edit. A set of entries, such
as what a person has read, lacks an item's next edit, which is how an edited item comes back. A set of stable ids, such
as a person's stars, outlasts edits.
"""

import sqlite3
from collections.abc import Iterable
from hashlib import sha256

from pyroaring import BitMap

from watchline.events.item_events import Change

# Sets of entries.
CURRENT = "current"
"""Each item's latest entry."""
EDITS = "edits"
"""The entries that are not their item's first."""
EDITED = "edited"
"""The entries that were reported as edits. An item's first entry may be one, but a backlog entry never is."""
BASELINE = "baseline"
MUTED = "muted"
"""The entries that came while their source was muted."""
DONE = "done"
READ = "read/"
UNREAD = "unread/"
"""The baseline entries that a person marked unread."""
OF_SOURCE = "source/"
OF_DAY = "day/"
"""The entries that arrived on a day, in UTC."""
RULED = "ruled/"
"""The entries to which the rules gave a class."""
LABELLED = "labelled/"

# Sets of stable ids.
STARRED = "starred/"
ASSIGNED = "assigned:"
CORRECTED = "corrected:"

TABLE = """
-- The key is a hash of the name, so that the rows' order does not depend on when each was written.
CREATE TABLE sets (key INTEGER PRIMARY KEY, name TEXT, digest BLOB, members BLOB);
CREATE INDEX sets_by_name ON sets (name, digest);
"""
# An update writes only the changed pages of a large set. A replacement would write them all.
_SAVE = "INSERT INTO sets VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET digest = ?3, members = ?4"

_last_loaded: dict[str, tuple[bytes, BitMap]] = {}
"""A cache of each set and its digest, by name. Without it, a server would load a thousand sets for every page."""


def makes_entry(change: Change, *, follows_baseline: bool) -> bool:
    """Whether a later version of an item becomes a new entry in the inbox.

    A silent new version is no news, and `run --since` brings back only what was never reported.
    """
    return change != "baseline" and (change != "backlog" or follows_baseline)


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
    """The sets as one transaction sees them. They are shared, so change one only through `for_update`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._seen: dict[str, BitMap] = {}
        self._changed: dict[str, BitMap] = {}

    def __getitem__(self, name: str) -> BitMap:
        if name not in self._seen:
            rows = self._db.execute("SELECT digest FROM sets WHERE name = ?", (name,)).fetchall()
            self._seen[name] = self._load(name, rows[0][0]) if rows else bitmap()
        return self._seen[name]

    def under(self, prefix: str, after: str = "", until: str = "") -> dict[str, BitMap]:
        """The non-empty sets whose names start with `prefix`, keyed by the rest of the name.

        `after` and `until` limit that rest to a range.
        """
        first, last = prefix + after, prefix + until + "\U0010ffff"
        rows = self._db.execute("SELECT name, digest FROM sets WHERE name > ? AND name < ?", (first, last)).fetchall()
        found = {name: self._load(name, digest) for name, digest in rows}
        found |= {name: members for name, members in self._changed.items() if first < name < last}
        return {name.removeprefix(prefix): found[name] for name in sorted(found) if found[name]}

    def for_update(self, name: str) -> BitMap:
        if name not in self._changed:
            self._seen[name] = self._changed[name] = self[name].copy()
        return self._changed[name]

    def save(self) -> None:
        for name, members in self._changed.items():
            key = int.from_bytes(sha256(name.encode()).digest()[:8], signed=True)
            if not members:
                self._db.execute("DELETE FROM sets WHERE key = ?", (key,))
                continue
            digest = sha256(stored := as_bytes(members)).digest()[:16]
            self._db.execute(_SAVE, (key, name, digest, stored))
            _last_loaded[name] = digest, members
        self._changed = {}

    def _load(self, name: str, digest: bytes) -> BitMap:
        known = _last_loaded.get(name)
        if not known or known[0] != digest:
            [(stored,)] = self._db.execute("SELECT members FROM sets WHERE name = ?", (name,))
            known = _last_loaded[name] = digest, from_bytes(stored)
        return known[1]


def from_bytes(stored: bytes) -> BitMap:
    try:
        return BitMap.deserialize(stored)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a set in the inbox cannot be read") from error
