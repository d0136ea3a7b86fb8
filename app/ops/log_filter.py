"""Reading the log as it was written, other tools' events included, with filters."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from watchline.events import times
from watchline.events.payloads import LogChecksum
from watchline.events.registry import payload_of
from watchline.events.report_events import KfmCandidate
from watchline.events.source_events import SourcesUnchanged
from watchline.projections.read_model import Store
from watchline.text.headings import heading
from watchline.text.masking import links_masked

_BATCH = 2000
"""How many lines are read from one snapshot."""


@dataclass(frozen=True)
class Event:
    """One line of the log."""

    position: int
    type: str
    timestamp: str
    payload: dict[str, Any]
    line: bytes = field(repr=False)


@dataclass(frozen=True)
class EventFilter:
    types: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None

    def passes(self, event: Event) -> bool:
        if event.type not in self.types and (self.types or event.type == LogChecksum.type):
            return False
        if self.sources and not any(source in self.sources for source in sources_of(event)):
            return False
        if self.since or self.until:
            with suppress(ValueError):
                moment = times.parse(event.timestamp)
                return (self.since or moment) <= moment <= (self.until or moment)
            return False
        return True


def event_of(position: int, line: bytes) -> Event | None:
    """Parse a line of the log. Return None if it is not an event."""
    with suppress(orjson.JSONDecodeError):
        envelope = orjson.loads(line)
        if isinstance(envelope, dict) and isinstance(kind := envelope.get("type"), str):
            payload = envelope.get("payload")
            return Event(
                position, kind, str(envelope.get("timestamp", "")), payload if isinstance(payload, dict) else {}, line
            )
    return None


def sources_of(event: Event) -> list[str]:
    payload = event.payload
    if event.type == KfmCandidate.type:
        return [KfmCandidate.source_in(str(payload.get("event_id")))]
    if event.type == SourcesUnchanged.type and isinstance(payload.get("checks"), dict):
        return [*payload["checks"], *_set_back(event)]
    return [str(payload["source_id"])] if "source_id" in payload else []


def _set_back(event: Event) -> list[str]:
    found = event.payload.get("set_back") if event.type == SourcesUnchanged.type else None
    return list(found) if isinstance(found, dict) else []


def last_position(store: Store) -> int:
    return store.read(lambda state: state.log.position)


def _between(store: Store, chosen: EventFilter, first: int, last: int) -> list[Event]:
    lines = store.read(lambda state: state.log.lines_between(first=first, last=last))
    return [event for line in lines if (event := event_of(*line)) and chosen.passes(event)]


def forwards(store: Store, chosen: EventFilter, first: int = 1, last: int | None = None) -> Iterator[Event]:
    end = last_position(store)
    end = end if last is None else min(last, end)
    for start in range(max(first, 1), end + 1, _BATCH):
        yield from _between(store, chosen, start, min(start + _BATCH - 1, end))


def latest(store: Store, chosen: EventFilter, count: int, last: int) -> list[Event]:
    """The last `count` matching events up to position `last`, oldest first."""
    found: list[Event] = []
    while last > 0 and len(found) < count:
        found[:0] = _between(store, chosen, last - _BATCH + 1, last)
        last -= _BATCH
    return found[max(0, len(found) - count) :]


def following(store: Store, chosen: EventFilter, after: int, stop: threading.Event) -> Iterator[Event]:
    while not stop.wait(0.1):
        last = last_position(store)
        yield from forwards(store, chosen, after + 1, last)
        after = last


def gist(event: Event) -> str:
    """A one-line summary of the event, for a table."""
    if corrected := _set_back(event):
        return f"sources whose times in the future were set back: {len(corrected)}"
    if event.type == SourcesUnchanged.type and event.payload.get("batches"):
        return "sources with nothing new, by their numbers"
    fields = {**event.payload, "sources": len(sources_of(event))}
    if fields.get("title") == "":
        fields["title"] = heading("", str(fields.get("first_words") or fields.get("summary", "")))
    if isinstance(items := event.payload.get("items"), list):
        fields.setdefault("count", len(items))
    if (model := payload_of(event.type)) and model.gist:
        with suppress(KeyError):
            return links_masked(model.gist.format_map(fields).rstrip(": "))[:160]
    return links_masked(orjson.dumps(event.payload).decode())[:160]
