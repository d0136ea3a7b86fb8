"""Sets of sources, which an event can name in a few bytes however many they are.

A set is an integer with a bit for each source's key. docs/reference/quiet.md says how it is spelled.
"""

import re
import sqlite3
import struct
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Sequence
from hashlib import sha256

import orjson

from watchline.store.queries import Queries

TABLES = """
-- `name` is a hash of the first ids of the sources up to this key. A merge or a lost line may give them other keys.
CREATE TABLE rosters (size INTEGER PRIMARY KEY, name TEXT);
CREATE INDEX rosters_by_name ON rosters (name);
-- The sets that took long to spell. `used` is the position of the last event that named it.
CREATE TABLE source_sets (name TEXT PRIMARY KEY, used INTEGER, bits BLOB) WITHOUT ROWID;
CREATE INDEX source_sets_by_use ON source_sets (used);
"""

_SHORT = 12
_NAME = 6
_BASES_TRIED = 16
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


def set_of(keys: Iterable[int]) -> int:
    keys = list(keys)
    bits = bytearray(max(keys, default=0) // 8 + 1)
    for key in keys:
        bits[key // 8] |= 1 << key % 8
    return int.from_bytes(bits, "little")


def keys_in(members: int) -> list[int]:
    return [found.start() for found in re.finditer("1", f"{members:b}"[::-1])]


def as_bytes(members: int) -> bytes:
    return members.to_bytes((members.bit_length() + 7) // 8, "little")


def name_of(content: bytes) -> str:
    return urlsafe_b64encode(sha256(content).digest()).decode()[:_NAME]


def parts_of(spelled: str) -> tuple[str, str]:
    """Split a written set into the name of its base set, if any, and the list of sources in which it differs."""
    name, _, listed = spelled[1:].partition("^")
    return (name, listed) if spelled.startswith("@") else ("", spelled)


def is_long(spelled: str) -> bool:
    """Whether the written set is long enough to be stored, so that later events can refer to it by name."""
    return len(parts_of(spelled)[1]) > _SHORT


def packed_seconds(seconds: Sequence[int]) -> str:
    """Compress the numbers into text. Bytes are grouped by significance, since the high ones compress to nothing."""
    data = struct.pack(f"<{len(seconds)}I", *seconds)
    return _packed(b"".join(data[byte::4] for byte in range(4)))


def seconds_in(packed: str, count: int) -> Sequence[int]:
    planes, data = _unpacked(packed, 4 * count), bytearray(4 * count)
    for byte in range(4) if len(planes) == len(data) else ():
        data[byte::4] = planes[byte * count : (byte + 1) * count]
    return struct.unpack(f"<{count}I", data)


def _packed(data: bytes) -> str:
    return urlsafe_b64encode(zlib.compress(data, wbits=-15)).decode().rstrip("=")


def _unpacked(packed: str, most: int) -> bytes:
    try:
        return zlib.decompressobj(-15).decompress(urlsafe_b64decode(packed + "=="), most + 1)
    except (ValueError, zlib.error):
        return b""


def _listed(members: int) -> str:
    spans = (found.span() for found in re.finditer("1+", f"{members:b}"[::-1]))
    ranges = ",".join(f"{first}-{after - 1}" if after > first + 1 else str(first) for first, after in spans)
    return ranges if len(ranges) <= _SHORT else min(ranges, f"z{_packed(as_bytes(members))}", key=len)


def _members(listed: str, size: int) -> int | None:
    if listed.startswith("z"):
        return int.from_bytes(_unpacked(listed[1:], size // 8 + 1), "little") or None
    members = 0
    for part in listed.split(",") if listed else ():
        if not (found := _RANGE.fullmatch(part)) or not int(found[1]) <= int(found[2] or part) <= size:
            return None
        members |= (2 << int(found[2] or part)) - (1 << int(found[1]))
    return members


class SourceSets(Queries):
    def roster(self) -> str:
        return str(self._value("SELECT name FROM rosters ORDER BY size DESC LIMIT 1") or "")

    def spelled(self, members: int) -> str:
        """The shortest way to write the set."""
        if not is_long(listed := _listed(members)):
            return listed
        bases = self._db.execute(
            "SELECT name, bits FROM source_sets WHERE name = ?"
            " OR name IN (SELECT name FROM source_sets ORDER BY used DESC LIMIT ?)",
            (name_of(as_bytes(members)), _BASES_TRIED),
        )
        if not (differences := {name: members ^ int.from_bytes(bits, "little") for name, bits in bases}):
            return listed
        name = min(differences, key=lambda name: differences[name].bit_count())
        return min(listed, f"@{name}^{_listed(differences[name])}".removesuffix("^"), key=len)

    def titles(self, roster: str, spelled: str) -> dict[str, str]:
        """The titles of a set's sources, by their present ids."""
        query = "SELECT id, title FROM sources WHERE key IN (SELECT value FROM json_each(?)) AND id != '' ORDER BY key"
        return dict(self._db.execute(query, (str(keys_in(members_of(self._db, roster, spelled) or 0)),)))

    def of(self, ids: Iterable[str]) -> int:
        query = "SELECT key FROM sources WHERE id IN (SELECT value FROM json_each(?))"
        return set_of(key for (key,) in self._db.execute(query, (orjson.dumps(list(ids)).decode(),)))


def members_of(db: sqlite3.Connection, roster: str, spelled: str) -> int | None:
    """Decode a written set. Return None if the log has lost what it refers to, so that it applies to no source."""
    [(size,)] = db.execute("SELECT max(size) FROM rosters WHERE name = ?", (roster,))
    name, listed = parts_of(spelled)
    bases = db.execute("SELECT bits FROM source_sets WHERE name = ?", (name,)).fetchall() if name else [(b"",)]
    if not size or not bases or (members := _members(listed, size)) is None:
        return None
    members ^= int.from_bytes(bases[0][0], "little")
    return None if members >> size + 1 or members & 1 else members
