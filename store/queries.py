"""The base of a projection's queries."""

import sqlite3
from typing import Any

from watchline.store.lines import Lines


class Queries:
    """A projection's queries. An instance is valid only during the read or write that it was made for."""

    def __init__(self, log: Lines) -> None:
        self._log = log
        self._db: sqlite3.Connection = log.db

    def _value(self, query: str, *values: object) -> Any:
        return self._log.value(query, *values)
