"""A source's key, which stays the same when the source is renamed."""

import sqlite3
from typing import ClassVar

from watchline.events.source_events import SourceListed
from watchline.store.projection import Projection


class KeyedProjection(Projection):
    """A projection whose rows name their source by its key."""

    reads: ClassVar[tuple[str, ...]] = ("sources",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._keys: dict[str, int] = {}
        self.handle({SourceListed: lambda event: self._keys.clear()})  # It may be a rename.

    def _key(self, source_id: str) -> int | None:
        if source_id not in self._keys:
            self._keys.update(self._run("SELECT id, key FROM sources WHERE id = ?", (source_id,)))
        return self._keys.get(source_id)
