"""The base class of projections: tables in the index that are built from the log, and can be rebuilt."""

import sqlite3
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from watchline.events.custom import CustomEvent
from watchline.events.envelope import Event
from watchline.events.payloads import LogChecksum, Payload
from watchline.store.lines import Lines
from watchline.store.screening import LineLost

Handler = Callable[[Event[Any]], None]


class Projection:
    """An instance lasts for one transaction of the index. It is given each event once, in the log's order."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Raise it with any change to the tables or to how they are filled. The projection is then rebuilt."""
    tables: ClassVar[str]
    """The SQL that creates the projection's tables."""
    reads: ClassVar[tuple[str, ...]] = ()
    """The projections whose tables this one reads. They must be listed before it, and are rebuilt together with it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._run = db.cursor().execute
        self._handlers: dict[type[Payload], list[Handler]] = {}

    def apply(self, event: Event[Payload]) -> None:
        """Called for every built-in event except checksums, after any handler that `handle` registered for its type."""

    def handle(self, handlers: Mapping[type[Payload], Handler]) -> None:
        """Register a handler for each of these types. Unlike `apply`, a handler costs nothing for other events."""
        for kind, handler in handlers.items():
            self._handlers.setdefault(kind, []).append(handler)

    def handlers_for(self, kind: type[Payload]) -> list[Handler]:
        takes_all = type(self).apply is not Projection.apply and kind not in (CustomEvent, LineLost, LogChecksum)
        return self._handlers.get(kind, []) + ([self.apply] if takes_all else [])

    def release(self) -> None:
        """Free the projection's memory now. Its handlers refer back to it, so only a garbage collection would."""
        vars(self).clear()

    def flush(self) -> None:
        """Write any rows that are held in memory. Called periodically, and before `finish`."""

    def finish(self) -> None:
        """Called once, after the last event of the transaction."""

    def look_back(self, log: Lines) -> None:
        """Called after `finish`, for a projection that must read earlier events again."""
