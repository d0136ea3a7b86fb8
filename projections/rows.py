"""Rows held back, so that one statement takes many. That halves what SQLite spends on each."""

import sqlite3

_AT_ONCE = 100


class Rows:
    def __init__(self, db: sqlite3.Connection, statement: str, row: str) -> None:
        """`{}` in the statement stands for its rows. With `OR FAIL`, SQLite keeps no journal to undo it alone."""
        self.values: list[object] = []
        """Row after row."""
        self._db = db
        self._statements = {count: statement.format(",".join([row] * count)) for count in (1, _AT_ONCE)}
        self._width = row.count("?")

    def write_some(self) -> None:
        self._write(_AT_ONCE)

    def flush(self) -> None:
        if self.values:
            self.write_some()
            self._write(1)

    def _write(self, at_once: int) -> None:
        size = at_once * self._width
        if whole := range(0, len(self.values) - size + 1, size):
            self._db.executemany(self._statements[at_once], [self.values[start : start + size] for start in whole])
            del self.values[: len(whole) * size]
