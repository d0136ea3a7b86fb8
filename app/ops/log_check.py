"""Checking the log itself, with no index: each line against its checksum, its schema and the events before it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from watchline import plugins, schemas
from watchline.events import kfm
from watchline.events.alerts import DigestMade, ItemsRouted
from watchline.events.custom import CustomEvent
from watchline.events.envelope import Event, Unreadable, decode, line_hash
from watchline.events.erasures import ItemsErased
from watchline.events.errors import ContractError
from watchline.events.item_events import SKIP, ItemClassified, ItemsCompleted, ItemsDamped, ItemSeen
from watchline.events.payloads import LogChecksum, LogOpened, Payload, Role
from watchline.events.positions import positions_in
from watchline.events.repairs import LogRepaired
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.source_events import SourceListed
from watchline.events.triage import Action, ActionUndone
from watchline.events.work import DeliveryMade, RouteOpened
from watchline.projections.reports.rendering import distinct
from watchline.store.checksums import Verdict, audit
from watchline.store.damage import PASSED_OVER, findings_in

_VERSIONS = (ItemSeen, ItemsDamped, ItemsCompleted)
_NAMES: dict[type[Payload], tuple[tuple[type[Payload], ...], str]] = {
    ItemsDamped: (_VERSIONS, "version of an item"),
    ItemsCompleted: (_VERSIONS, "version of an item"),
    ItemsRouted: ((ItemClassified,), ItemClassified.type),
    DigestMade: ((ItemClassified,), ItemClassified.type),
    ReportPublished: ((ReportPublished,), "report"),
    ActionUndone: ((Action,), "action of a person's"),
}
"""For each event type, the types of the events that it may refer to. Types not listed may refer to any event."""


def run_on_at(line: bytes) -> int:
    """Return the offset of another tool's event that was appended to a truncated line, or 0 if there is none."""
    for start in (found.start() for found in re.finditer(rb'(?!^)\{ ?"type" ?:', line)):
        with suppress(ContractError):
            if isinstance(event := decode(0, line[start:], custom=True), Event) and type(event.payload) is CustomEvent:
                return start
    return 0


class HistoryCheck:
    """A consistency check. One instance is given every event of the log, in order."""

    def problem(self, event: Event[Payload]) -> str | None:
        """Return how this event contradicts earlier ones, or None."""
        raise NotImplementedError


class _CoreHistory(HistoryCheck):
    def __init__(self) -> None:
        self._items: dict[str, set[str]] = defaultdict(set)
        self._unclassified: dict[int, tuple[str, str]] = {}
        self._candidates: set[str] = set()
        self._deliveries: set[tuple[str, int]] = set()
        self._opened = 0

    def problem(self, event: Event[Payload]) -> str | None:
        match payload := event.payload:
            case LogOpened():
                if self._opened:
                    return f"the log was opened before, at line {self._opened}"
                self._opened = event.position
            case SourceListed() if payload.renamed_from:
                for source_id in (payload.source_id, payload.renamed_from):
                    self._items.pop(source_id, None)
            case ItemSeen():
                repeated = payload.change == "new" and payload.item_id in self._items[payload.source_id]
                self._items[payload.source_id].add(payload.item_id)
                if payload.change != "baseline":
                    self._unclassified[event.position] = payload.item_id, payload.hash
                if repeated:
                    return f"it records a known item of {payload.source_id} as new"
            case ItemClassified() if self._unclassified.pop(payload.cause, None) != (payload.item_id, payload.hash):
                return f"line {payload.cause} is not its item, or was classified before"
            case KfmCandidate():
                if (key := kfm.event_key(payload.event_id)) in self._candidates:
                    return f"{key} was a candidate before"
                self._candidates.add(key)
            case DeliveryMade():
                if (payload.route, payload.cause) in self._deliveries:
                    return f"line {payload.cause} was delivered to {payload.route} before"
                self._deliveries.add((payload.route, payload.cause))
        return None


class _ReportHistory(HistoryCheck):
    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._reported = 0
        self._unreported: dict[int, ItemClassified] = {}

    def problem(self, event: Event[Payload]) -> str | None:
        if isinstance(payload := event.payload, ItemClassified) and not payload.muted:
            self._unreported[event.position] = payload
        if not isinstance(payload, ReportPublished):
            return None
        expected, self._reported = self._reported + 1, min(payload.end, event.position - 1)
        items = distinct([self._unreported.pop(at) for at in list(self._unreported) if at <= payload.end])
        skipped = sum(item.classification == SKIP for item in items)
        if (first := self._ids.setdefault(payload.report_id, event.position)) != event.position:
            return f"the report at line {first} has the same id, {payload.report_id}"
        if payload.start != expected:
            return f"its report starts at position {payload.start}, where {expected} was next"
        if payload.end < payload.start - 1:
            return f"its report ends at position {payload.end}, before it starts"
        if (payload.surfaced, payload.skipped) != (len(items) - skipped, skipped):
            counts = f"{payload.surfaced} surfaced and {payload.skipped} skipped"
            return f"its report counts {counts}, but its range holds {len(items) - skipped} and {skipped}"
        return None


class _FurthestDelivery:
    """Checks the delivery with the highest `cause` since the last repair, as `MergeProjection` does."""

    _HASH_SIZE = len(line_hash(b""))

    def __init__(self) -> None:
        self._hashes = bytearray()
        self._log_id: str | None = None
        self._made: DeliveryMade | None = None
        self._position = 0

    def take(self, line: bytes, event: Event[Payload] | Unreadable | None) -> None:
        self._hashes += line_hash(line).encode()
        if isinstance(event, Event):
            match payload := event.payload:
                case LogOpened():
                    self._log_id = self._log_id or payload.log_id
                case LogRepaired():
                    self._made = None
                case DeliveryMade() if not self._made or payload.cause > self._made.cause:
                    self._made, self._position = payload, event.position

    def problems(self) -> Iterator[tuple[int, str]]:
        if made := self._made:
            size = self._HASH_SIZE
            hashes = (self._hashes[(at - 1) * size : at * size].decode() for at in range(made.cause, self._position))
            if shift := made.pushed_down_by(self._log_id, hashes):
                yield self._position, f"it names line {made.cause}, but what it sent is now line {made.cause + shift}"


class LogVerifier:
    """Verifies a log. The counts are filled in by `problems`."""

    def __init__(self) -> None:
        self.lines = self.events = self.uncovered = 0
        """`events` counts Watchline's events, apart from checksums. `uncovered` counts those with no checksum."""
        self.torn: list[int] = []
        """The positions of the lines that a crash cut short. These are not problems."""
        self._kinds: list[type[Payload] | None] = [None]
        self._found: list[tuple[int, str]] = []
        self._run_on: set[int] = set()
        self._newer: dict[int, ContractError] = {}
        self._delivery = _FurthestDelivery()
        features = (check() for check in plugins.subclasses("log_check", HistoryCheck))
        self._checks = [_CoreHistory(), _ReportHistory(), *features]

    def problems(self, lines: Iterable[bytes]) -> Iterator[tuple[int, str]]:
        """Return the position and description of each problem, in order of position."""
        judged = audit(map(self._checked, lines))
        findings = findings_in(judged)
        blamed = {position for position, kind in findings if kind in (*PASSED_OVER, "marker")}
        for position in sorted(self._newer.keys() - blamed):
            raise self._newer[position]
        self.torn = [at for at in judged.positions(Verdict.TORN) if at not in self._run_on]
        self.uncovered = sum(self._kinds[at] not in (None, CustomEvent) for at in judged.positions(Verdict.UNCOVERED))
        # After a damaged line, intact lines only seem inconsistent, so skip them. After a merge, report them.
        is_damaged = findings and not any(one.is_merge for one in findings)
        damaged_from = findings[0].position if is_damaged else self.lines + 1
        excused = {*blamed, *self.torn}
        found = [(one.position, one.problem) for one in findings] or [*self._delivery.problems()]
        for position, problem in self._found:
            if position not in excused and (position < damaged_from or judged.verdict(position) != Verdict.SOUND):
                found.append((position, problem))
        return iter(sorted(found, key=lambda one: one[0]))

    def _checked(self, line: bytes) -> bytes:
        self.lines += 1
        try:
            event = decode(self.lines, line, custom=True)
        except ContractError as error:
            event, self._newer[self.lines] = None, error
        self._delivery.take(line, event)
        self._kinds.append(type(event.payload) if isinstance(event, Event) else None)
        if isinstance(event, Unreadable) and run_on_at(line):
            self._run_on.add(self.lines)
            self._found.append((self.lines, "it was cut short, and another tool's event was appended to it"))
        elif isinstance(event, Unreadable):
            self._found.append((self.lines, event.problem))
        elif event and not isinstance(event.payload, CustomEvent | LogChecksum):
            self.events += 1
            envelope = orjson.loads(line)
            # Run every check, so that later lines are checked against this event even if it has a stray key.
            contradictions = [check.problem(event) for check in self._checks]
            contradiction = next(filter(None, contradictions), None) or self._misplaced(event, envelope["payload"])
            found = (_against_schemas(event.payload.type, envelope), contradiction)
            self._found += ((self.lines, problem) for problem in found if problem)
        return line

    def _misplaced(self, event: Event[Payload], body: dict[str, Any]) -> str | None:
        """Describe the first position in the event that is not an earlier one, or names the wrong type of event."""
        kind = type(event.payload)
        for role, named in positions_in(kind, body):
            if named >= event.position + (kind is RouteOpened):
                return f"it names position {named}, which is not before it"
            if role is not Role.BOUNDARY and kind is not ItemsErased:
                wanted, name = ((ItemSeen,), "item") if role is Role.ITEM else _NAMES.get(kind, ((Payload,), "event"))
                if (there := self._kinds[named]) in (None, LogChecksum) or not issubclass(there or Payload, wanted):
                    return f"it names line {named}, which is no {name}"
        return None


def _against_schemas(kind: str, envelope: dict[str, Any]) -> str | None:
    if problem := schemas.first_problem("envelope", envelope):
        return f"envelope{problem}"
    problem = schemas.first_problem(kind, envelope["payload"])
    return problem and f"{kind}{problem}"
