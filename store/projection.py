"""What a projection is: tables in the index that are made from the log, and can be made again."""

import sqlite3
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.store.lines import Lines


class Projection:
    """An instance lasts for one transaction of the index. It is given each event once, in the log's order."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Raise it with any change to the tables or to how they are filled. The projection is then rebuilt."""
    tables: ClassVar[str]
    """The SQL that creates them."""
    reads: ClassVar[tuple[str, ...]] = ()
    """The projections whose tables it reads. They are listed before it, and are rebuilt together with it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._run = db.cursor().execute
        self._handlers: dict[type[Payload], Callable[[Event[Any]], None]] = {}

    def handle(self, handlers: Mapping[type[Payload], Callable[[Event[Any]], None]]) -> None:
        """Say which method `apply` calls for each type of event."""
        self._handlers |= handlers

    def apply(self, event: Event[Payload]) -> None:
        if handler := self._handlers.get(type(event.payload)):
            handler(event)

    def flush(self) -> None:
        """Write the rows that it holds in memory. Called now and then, and before `finish`."""

    def finish(self) -> None:
        """Called once, after the last event of the transaction."""

    def look_back(self, log: Lines) -> None:
        """Called after `finish`, for a projection that must read earlier events again."""
