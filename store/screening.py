"""What projections are given of a log that may be damaged.

A line that fails its checksum is passed over, as one that cannot be read is, and a `LineLost` takes its place.
"""

import builtins
import re
import sqlite3
from collections.abc import Iterator
from functools import cache

from watchline.events.envelope import Event, Unreadable, decode
from watchline.events.payloads import Payload
from watchline.events.registry import payload_of
from watchline.events.report_events import ReportPublished
from watchline.store import damage
from watchline.store.checksums import was_whole_and_ours
from watchline.store.damage import Finding

_TYPE = re.compile(rb'\{"type":"([^"]*)"')


class LineLost(Payload):
    """It is never in the log. It stands where a line is missing, or cannot be believed."""

    remains: bytes = b""

    def may_have_been(self, *kinds: builtins.type[Payload]) -> bool:
        named = [payload_of(name.decode(errors="replace")) for name in _TYPE.findall(self.remains)]
        return not named or any(one is None or one in kinds for one in named)


@cache
def _reach(kind: type[Payload]) -> str:
    """The field that says up to where something is done, or which event is answered."""
    names = ("end",) if kind is ReportPublished else ("through", "cause", "position")
    return next((name for name in names if name in kind.model_fields), "")


class Screen:
    """It notes in the index what it finds."""

    def __init__(self, db: sqlite3.Connection, findings: list[Finding]) -> None:
        self._db = db
        self._findings: dict[int, list[damage.Kind]] = {}
        for position, kind in findings:
            self._findings.setdefault(position, []).append(kind)
        self.losses: list[Event[Payload]] = []
        """For the caller to take, and to pass on before the line's own event."""

    def decode(self, position: int, line: bytes, *, custom: bool = True) -> Event[Payload] | Unreadable | None:
        """A damaged line is not read at all: it could claim a newer format, and stop every command."""
        return None if "changed" in self._findings.get(position, ()) else decode(position, line, custom=custom)

    def believed(
        self, position: int, line: bytes, event: Event[Payload] | Unreadable | None
    ) -> Event[Payload] | Unreadable | None:
        """What to make of a line that decodes as `event`."""
        if position in self._findings:
            for kind in self._findings[position]:
                damage.note(self._db, position, kind)
                if kind in ("missing", "changed"):
                    self._lose(position, line if kind == "changed" else b"")
                if kind in (*damage.PASSED_OVER, "marker"):
                    event = None
        if isinstance(event, Event):
            model: type = type(event.payload)
            if (name := _reach(model)) and (getattr(event.payload, name) or 0) >= position:
                return self._held_back(event, name)
        elif event and was_whole_and_ours(line):
            damage.note(self._db, position, "unreadable")
            self._lose(position, line)
        return event

    def _held_back(self, event: Event[Payload], name: str) -> Event[Payload] | None:
        """Even with no checksum, no event can answer for what comes after it."""
        damage.note(self._db, event.position, "forward")
        if name in ("cause", "position") or event.position == 1:
            return None
        return event._replace(payload=event.payload.model_copy(update={name: event.position - 1}))

    def _lose(self, position: int, remains: bytes) -> None:
        self.losses.append(Event(position, "", LineLost(remains=remains), remains))

    def events(self, lines: Iterator[tuple[int, bytes]]) -> Iterator[Event[Payload]]:
        for position, line in lines:
            event = self.believed(position, line, self.decode(position, line))
            while self.losses:
                yield self.losses.pop(0)
            if isinstance(event, Event):
                yield event
