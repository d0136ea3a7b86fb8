"""Sources' keys in the index, for the length of one fold."""

import sqlite3


class SourceKeys:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.touched: set[int] = set()
        """Those whose part of the snapshot must be made again."""
        self._run = db.cursor().execute
        self._known: dict[str, int] = {}

    def touch(self, source_id: str) -> int:
        """A source that has no key gets one."""
        if (key := self.find(source_id)) is None:
            key = self._run("INSERT INTO sources (id) VALUES (?)", (source_id,)).lastrowid
            assert key
        self.touched.add(key)
        return key

    def find(self, source_id: str) -> int | None:
        if source_id not in self._known:
            self._known.update(self._run("SELECT id, key FROM sources WHERE id = ?", (source_id,)))
        return self._known.get(source_id)

    def forget(self) -> None:
        """After a rename."""
        self._known.clear()
