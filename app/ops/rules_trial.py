"""What other rules would make of the whole history. It records nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

from watchline.app.ops import Row
from watchline.app.ops.log_filter import last_position
from watchline.consumers.classifier.classify import decide
from watchline.consumers.classifier.rules import Rules
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemsCompleted, ItemSeen
from watchline.events.versions import version_at
from watchline.projections.read_model import ReadModel, Store
from watchline.text.headings import heading

_BATCH = 2000


@dataclass
class RulesTrial:
    versions: int = 0
    moves: list[Row] = field(default_factory=list)
    baseline_moves: list[Row] = field(default_factory=list)
    """These were never classified, so they are compared with what the rules in force would say."""


def try_rules(store: Store, current: Rules, changed: Rules) -> RulesTrial:
    trial, moves = RulesTrial(), {}
    completions = store.read(_completions)
    for first in range(1, last_position(store) + 1, _BATCH):
        for position, item, recorded in store.read(partial(_classified, first, first + _BATCH - 1, completions)):
            trial.versions += 1
            was, (would_be, reason) = recorded or decide(current, item)[0], decide(changed, item)
            if was != would_be:
                names = item.model_dump(include={"source_id", "item_id", "title", "link"})
                names["heading"] = heading(item.title, item.summary)
                row = {"position": position, **names, "from": was, "to": would_be, "reason": reason}
                moves[item.change == "baseline", item.source_id, item.item_id, was, would_be] = row
    for key, row in moves.items():
        (trial.baseline_moves if key[0] else trial.moves).append(row)
    return trial


def _completions(state: ReadModel) -> dict[int | None, int]:
    """For each item that was recorded without its content, the position of the event that added it."""
    return {one.base: event.position for event in state.log.events(ItemsCompleted) for one in event.payload.items}


def _classified(
    first: int, last: int, completions: dict[int | None, int], state: ReadModel
) -> list[tuple[int, ItemSeen, str | None]]:
    event_at = lru_cache(maxsize=8)(state.log.event_at)  # One event completes all the items of a check.

    def whole(seen: Event[ItemSeen]) -> ItemSeen:
        later = completions.get(seen.position)
        return version_at(event_at, later, seen.payload.item_id).item if later else seen.payload

    def classes(cause: int) -> Iterator[str]:
        return (
            one.payload.classification for one in state.work.results(cause) if isinstance(one.payload, ItemClassified)
        )

    return [
        (seen.position, whole(seen), None if seen.payload.change == "baseline" else next(classes(seen.position), None))
        for seen in state.log.events(ItemSeen, first, last)
    ]
