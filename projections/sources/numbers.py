"""A number for each source, for programs that cannot take a name.

The number is derived from the source's first address, so it is known before the source is listed and survives renames.
"""

import sqlite3
from collections.abc import Container
from hashlib import sha256

from watchline.events.envelope import Event
from watchline.events.source_events import SourceListed
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.queries import Queries

_LARGEST = 2**31 - 1


def number_for(name: str, taken: Container[int] = ()) -> int:
    """A free number that fits a signed 32-bit integer. A name always gets the same number, unless that is taken."""
    digest = sha256(name.encode(errors="replace")).digest()
    while (number := 1 + int.from_bytes(digest[:8]) % _LARGEST) in taken:
        digest = sha256(digest).digest()
    return number


class SourceNumberProjection(KeyedProjection):
    name, version, tables = "source_numbers", 1, "CREATE TABLE source_numbers (source INTEGER PRIMARY KEY, number);"

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._taken: set[int] = set()
        self.handle({SourceListed: self._listed})

    def _listed(self, event: Event[SourceListed]) -> None:
        self._taken = self._taken or {number for (number,) in self._run("SELECT number FROM source_numbers")}
        key, number = self._key(event.payload.source_id), number_for(event.payload.url, self._taken)
        if self._run("INSERT OR IGNORE INTO source_numbers VALUES (?, ?)", (key, number)).rowcount:
            self._taken.add(number)


class SourceNumbers(Queries):
    def by_key(self) -> dict[int, int]:
        return dict(self._db.execute("SELECT source, number FROM source_numbers"))
