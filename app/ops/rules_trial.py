"""Trying changed rules on the recorded items. Nothing is recorded."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from watchline.app.ops import Row
from watchline.consumers.classifier.classify import decide
from watchline.consumers.classifier.reasons import candidate_reason, reason_in_words
from watchline.consumers.classifier.rules import Rules
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.projections.read_model import ReadModel, Store
from watchline.text.headings import heading
from watchline.text.masking import masked
from watchline.text.plurals import counted

_BATCH = 100


@dataclass
class RulesTrial:
    versions: int = 0
    moves: list[Row] = field(default_factory=list)
    baseline_moves: list[Row] = field(default_factory=list)
    """Baseline items were never classified, so they are compared with the class that the current rules would give."""
    relabelled: list[Row] = field(default_factory=list)
    """The items whose labels would differ, baselines included."""
    candidates: list[Row] = field(default_factory=list)
    """The items that would become a `kfm-candidate`, or no longer be one, baselines included."""
    timed_out: int = 0
    """The number of versions on which a pattern timed out."""
    stopped_at: str | None = None
    """If a limit stopped the trial early, the arrival time of the oldest version that was tried."""

    @property
    def label_changes(self) -> list[str]:
        """Such as "3 would gain the label security"."""
        verbs = {"added": "gain", "removed": "lose"}
        changes = Counter((verb, label) for row in self.relabelled for key, verb in verbs.items() for label in row[key])
        return [f"{count:,} would {verb} the label {label}" for (verb, label), count in changes.most_common()]

    @property
    def candidate_changes(self) -> list[str]:
        counts = Counter("be" if row["candidate"] else "no longer be" for row in self.candidates)
        return [f"{counted(count, 'item', commas=True)} would {verb} a kfm-candidate" for verb, count in counts.items()]


class _Recorded(NamedTuple):
    seen: Event[ItemSeen]
    item: ItemSeen
    classified: ItemClassified | None


def try_rules(
    store: Store,
    current: Rules,
    changed: Rules,
    *,
    as_recorded: bool = True,
    most: float = math.inf,
    seconds: float = math.inf,
) -> RulesTrial:
    """Try `changed` on the versions, newest first, until `most` were tried or `seconds` have passed.

    The moves are returned oldest first. Without `as_recorded`, an item's old class is the one that `current` gives it,
    not the recorded one, so that only the difference between the two sets of rules shows.
    """
    trial, deadline, reached = RulesTrial(), time.monotonic() + seconds, None
    moves: dict[tuple[bool, str, str, str, str], Row] = {}
    relabelled: dict[tuple[str, str], Row] = {}
    candidates: dict[tuple[str, str], Row] = {}
    for seen, item, recorded in _newest_first(store):
        if reached and (trial.versions >= most or time.monotonic() > deadline):
            trial.stopped_at = reached
            break
        before = recorded if recorded and as_recorded else decide(current, item)
        was, (would_be, reason, labels, chosen) = before.classification, decide(changed, item)
        trial.versions, reached = trial.versions + 1, seen.timestamp
        trial.timed_out += reason.endswith("timed out")
        if was != would_be:
            key = (item.change == "baseline", item.source_id, item.item_id, was, would_be)
            # List an item once, with its latest version's data, at its earliest version's place in the order.
            moves[key] = moves.pop(key) if key in moves else _move(seen.position, item, was, would_be, reason)
        if {*before.labels} != {*labels} and (item.source_id, item.item_id) not in relabelled:
            relabelled[item.source_id, item.item_id] = _row(seen.position, item) | {
                "added": [label for label in labels if label not in before.labels],
                "removed": [label for label in before.labels if label not in labels],
            }
        was_chosen = candidate_reason(item, before) if isinstance(before, ItemClassified) else before.candidate
        if bool(chosen) != bool(was_chosen) and not item.muted and (item.source_id, item.item_id) not in candidates:
            candidates[item.source_id, item.item_id] = _row(seen.position, item) | {
                "candidate": bool(chosen),
                "reason_in_words": reason_in_words(chosen or was_chosen, item),
            }
    trial.candidates = [*reversed(candidates.values())]
    trial.relabelled = [*reversed(relabelled.values())]
    for key, row in reversed(moves.items()):
        (trial.baseline_moves if key[0] else trial.moves).append(row)
    return trial


def whole_item(state: ReadModel, seen: Event[ItemSeen]) -> ItemSeen:
    """Return the item with its source's current id, and with its content, which an earlier release recorded later."""
    entries = [] if seen.payload.content_hash else state.inbox.entries([seen.position])
    item = state.versions.completed(entries[0].source, seen) if entries else seen.payload
    source = state.items.owner(seen) if item.source_id in state.sources.former_ids() else None
    return item.model_copy(update={"source_id": source.id}) if source and source.id else item


def _row(position: int, item: ItemSeen) -> Row:
    return {
        "position": position,
        **item.model_dump(include={"source_id", "item_id", "title", "link"}),
        "heading": heading(item.title, item.summary, masked(item.link)),
    }


def _move(position: int, item: ItemSeen, was: str, would_be: str, reason: str) -> Row:
    return _row(position, item) | {
        "from": was,
        "to": would_be,
        "reason": reason,
        "reason_in_words": reason_in_words(reason, item),
    }


def _newest_first(store: Store) -> Iterator[_Recorded]:
    before = None
    while batch := store.read(partial(_batch, before)):
        yield from batch
        before = batch[-1].seen.position


def _batch(before: int | None, state: ReadModel) -> list[_Recorded]:
    def classified(cause: int) -> ItemClassified | None:
        results = (one.payload for one in state.work.results(cause))
        return next((one for one in results if isinstance(one, ItemClassified)), None)

    return [
        _Recorded(
            seen, whole_item(state, seen), None if seen.payload.change == "baseline" else classified(seen.position)
        )
        for seen in state.log.latest(ItemSeen, _BATCH, before)
    ]
