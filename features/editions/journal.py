"""Rebuilds every edition from the log. All new edition events are recorded through the journal."""

from collections.abc import Iterator
from typing import Any

from watchline.events.registry import payloads
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import EditionJudged, EditionPayload, EditionStarted, EditionStepDone, MapUpdate
from watchline.projections.read_model import ReadModel, Store


class Journal:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.judged: dict[str, dict[str, Any]] = {}
        """The judge's answers, by the hash of the prompt."""
        self.map_updates: dict[str, MapUpdate] = {}
        """Edits to the map, by the last day of their week. All personas share the map."""
        self._editions: dict[tuple[str, str], Edition] = {}
        for payload in store.read(_payloads):
            self._apply(payload)

    def edition(self, persona: str, date: str) -> Edition:
        return self._editions.setdefault((persona, date), Edition(persona, date))

    def editions(self, persona: str | None = None) -> Iterator[Edition]:
        """The editions of this persona, or of all, the last begun first. A question with no date counts as a start."""
        return (one for one in reversed(self._editions.values()) if persona in (None, one.persona))

    def record(self, *payloads: EditionPayload) -> None:
        self.store.append(*payloads)
        for payload in payloads:
            self._apply(payload)

    def _apply(self, payload: EditionPayload) -> None:
        edition = self.edition(payload.persona, payload.date)
        edition.apply(payload)
        if isinstance(payload, EditionStarted) or not payload.date:
            self._editions[payload.persona, payload.date] = self._editions.pop((payload.persona, payload.date))
        elif isinstance(payload, EditionJudged):
            self.judged[payload.prompt_hash] = payload.answer
        elif isinstance(payload, EditionStepDone) and payload.work.map and payload.work.map.status == "mutated":
            self.map_updates[edition.start.week_ending] = payload.work.map


def _payloads(state: ReadModel) -> list[EditionPayload]:
    kinds = [kind for kind in payloads().values() if issubclass(kind, EditionPayload)]
    events = [event for kind in kinds for event in state.log.events(kind)]
    return [event.payload for event in sorted(events, key=lambda event: event.position)]
