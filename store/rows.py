"""Buffering rows, so that one SQL statement writes many. That halves SQLite's time for each row."""

import sqlite3
from functools import cache

_AT_ONCE = 100


@cache
def _with_rows(statement: str, row: str, count: int) -> str:
    return statement.format(",".join([row] * count))


class Rows:
    def __init__(self, db: sqlite3.Connection, statement: str, row: str) -> None:
        """`{}` in the statement stands for its rows. Use `OR FAIL`, so that SQLite needs no statement journal."""
        self._db = db
        self._values: list[object] = []
        self._one, self._many = _with_rows(statement, row, 1), _with_rows(statement, row, _AT_ONCE)
        self._width = row.count("?")

    def add(self, *row: object) -> None:
        self._values += row
        if len(self._values) == _AT_ONCE * self._width:
            self._db.execute(self._many, self._values)
            self._values = []

    def flush(self) -> None:
        if values := self._values:
            self._db.executemany(
                self._one, [values[at : at + self._width] for at in range(0, len(values), self._width)]
            )
            self._values = []
