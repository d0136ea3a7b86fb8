"""Deciding which events of a possibly damaged log reach the projections.

A line of Watchline's that fails its checksum or cannot be read is skipped, and a `LineLost` takes its place.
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
    """A placeholder for a line that is missing or cannot be trusted. It is never written to the log."""

    remains: bytes = b""

    def may_have_been(self, *kinds: builtins.type[Payload]) -> bool:
        named = [payload_of(name.decode(errors="replace")) for name in _TYPE.findall(self.remains)]
        return not named or any(one is None or one in kinds for one in named)


@cache
def _reach(kind: type[Payload]) -> str:
    """Return the name of the field with the position that the event answers or reaches up to, or "" if it has none."""
    names = ("end",) if kind is ReportPublished else ("through", "cause", "position")
    return next((name for name in names if name in kind.model_fields), "")


class Screen:
    """Keeps damaged lines from the projections, and records the damage in the index."""

    def __init__(self, db: sqlite3.Connection, findings: list[Finding]) -> None:
        self._db = db
        self._findings: dict[int, list[damage.Kind]] = {}
        for position, kind in findings:
            self._findings.setdefault(position, []).append(kind)
        self.losses: list[Event[Payload]] = []
        """`LineLost` events, which the caller must remove and pass on before the line's own event."""

    def decode(self, position: int, line: bytes, *, custom: bool = True) -> Event[Payload] | Unreadable | None:
        """Decode a line, unless it fails its checksum: it could claim a newer format, and so stop every command."""
        return None if "changed" in self._findings.get(position, ()) else decode(position, line, custom=custom)

    def believed(
        self, position: int, line: bytes, event: Event[Payload] | Unreadable | None
    ) -> Event[Payload] | Unreadable | None:
        """Return `event` if the line can be trusted, else None or a corrected event. Any damage is recorded."""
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
        """Drop or correct an event that refers to its own or a later position. That is wrong even with no checksum."""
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
