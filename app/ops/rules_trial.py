"""What other rules would make of the whole history. It records nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

from watchline.app.ops.log_filter import last_position
from watchline.app.ops.queues import Row
from watchline.consumers.classifier.classify import decide
from watchline.consumers.classifier.rules import Rules
from watchline.events.envelope import Event
from watchline.events.payloads import ItemClassified, ItemsCompleted, ItemSeen
from watchline.events.versions import version_at
from watchline.projections.state import State
from watchline.store.event_store import Ledger

_BATCH = 2000


@dataclass
class Trial:
    versions: int = 0
    moves: list[Row] = field(default_factory=list)
    baseline_moves: list[Row] = field(default_factory=list)
    """These were never classified, so they are compared with what the rules in force would say."""


def try_rules(ledger: Ledger, current: Rules, changed: Rules) -> Trial:
    trial, moves = Trial(), {}
    completions = ledger.read(_completions)
    for first in range(1, last_position(ledger) + 1, _BATCH):
        for position, item, recorded in ledger.read(partial(_classified, first, first + _BATCH - 1, completions)):
            trial.versions += 1
            was, (would_be, reason) = recorded or decide(current, item)[0], decide(changed, item)
            if was != would_be:
                names = item.model_dump(include={"source_id", "item_id", "title", "link"})
                row = {"position": position, **names, "from": was, "to": would_be, "reason": reason}
                moves[item.change == "baseline", item.source_id, item.item_id, was, would_be] = row
    for key, row in moves.items():
        (trial.baseline_moves if key[0] else trial.moves).append(row)
    return trial


def _completions(state: State) -> dict[int | None, int]:
    """For each item that was recorded without its content, the position of the event that added it."""
    return {one.base: event.position for event in state.events(ItemsCompleted) for one in event.payload.items}


def _classified(
    first: int, last: int, completions: dict[int | None, int], state: State
) -> list[tuple[int, ItemSeen, str | None]]:
    event_at = lru_cache(maxsize=8)(state.event_at)  # One event completes all the items of a check.

    def whole(seen: Event[ItemSeen]) -> ItemSeen:
        later = completions.get(seen.position)
        return version_at(event_at, later, seen.payload.item_id).item if later else seen.payload

    def classes(cause: int) -> Iterator[str]:
        return (one.payload.classification for one in state.results(cause) if isinstance(one.payload, ItemClassified))

    return [
        (seen.position, whole(seen), None if seen.payload.change == "baseline" else next(classes(seen.position), None))
        for seen in state.events(ItemSeen, first, last)
    ]
