"""Checking the log itself, with no index: each line against its schema, and each fact against those before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import orjson

from watchline import plugins, schemas
from watchline.events import kfm
from watchline.events.envelope import Event, Unreadable, decode
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.source_events import SourceListed


class HistoryCheck:
    """One instance is given every event of the log, in order."""

    def problem(self, event: Event[Payload]) -> str | None:
        """How this event contradicts those before it, if it does."""
        raise NotImplementedError


class _CoreHistory(HistoryCheck):
    def __init__(self) -> None:
        self._items: dict[str, set[str]] = defaultdict(set)
        self._unclassified: dict[int, str] = {}
        self._candidates: set[str] = set()
        self._reported = 0

    def problem(self, event: Event[Payload]) -> str | None:
        match payload := event.payload:
            case SourceListed() if payload.renamed_from:
                for source_id in (payload.source_id, payload.renamed_from):
                    self._items.pop(source_id, None)
            case ItemSeen():
                repeated = payload.change == "new" and payload.item_id in self._items[payload.source_id]
                self._items[payload.source_id].add(payload.item_id)
                if payload.change != "baseline":
                    self._unclassified[event.position] = payload.item_id
                if repeated:
                    return f"it records a known item of {payload.source_id} as new"
            case ItemClassified() if self._unclassified.pop(payload.cause, None) != payload.item_id:
                return f"line {payload.cause} is not its item, or was classified before"
            case KfmCandidate():
                if (key := kfm.event_key(payload.event_id)) in self._candidates:
                    return f"{key} was a candidate before"
                self._candidates.add(key)
            case ReportPublished():
                expected, self._reported = self._reported + 1, payload.end
                if payload.start != expected:
                    return f"its report starts at position {payload.start}, where {expected} was next"
        return None


class LogVerifier:
    def __init__(self) -> None:
        self.lines = self.events = 0
        self._checks = [_CoreHistory(), *(check() for check in plugins.subclasses("log_check", HistoryCheck))]

    def problems(self, lines: Iterable[bytes]) -> Iterator[tuple[int, str]]:
        for self.lines, line in enumerate(lines, 1):
            event = decode(self.lines, line)
            if isinstance(event, Unreadable):
                yield self.lines, event.problem
            elif event:
                self.events += 1
                # Every check is always made, so that a line with a stray key still counts as a fact.
                found = [_against_schemas(event), *(check.problem(event) for check in self._checks)]
                yield from ((self.lines, problem) for problem in found if problem)


def _against_schemas(event: Event[Payload]) -> str | None:
    envelope, kind = orjson.loads(event.line), event.payload.type
    if problem := schemas.first_problem("envelope", envelope):
        return f"envelope{problem}"
    problem = schemas.first_problem(kind, envelope["payload"])
    return problem and f"{kind}{problem}"
