"""Which recorded item each fetched entry is. Pure."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

from watchline.events.entries import Entry
from watchline.projections.state import Item


class Match(NamedTuple):
    entry: Entry
    item_id: str
    known: Item | None


# Entries that share an id are told apart by these, surest first. What is left over is new.
_LIKENESSES: list[Callable[[Entry | Item], object]] = [
    lambda one: (one.link, one.hash),
    lambda one: one.link,
    lambda one: one.hash,
]


def identify(history: Sequence[Item], entries: Sequence[Entry]) -> list[Match]:
    """In document order. An entry that the document repeats exactly counts once."""
    recorded: dict[str, list[Item]] = defaultdict(list)
    for item in history:
        recorded[item.entry_id].append(item)
    fetched: dict[str, list[Entry]] = defaultdict(list)
    distinct: dict[tuple[str, str, str], Entry] = {}
    for entry in entries:
        if distinct.setdefault((entry.id, entry.link, entry.hash), entry) is entry:
            fetched[entry.id].append(entry)

    known = {
        entry: item
        for entry_id, sharers in fetched.items()
        if entry_id in recorded
        for entry, item in _pair(sharers, recorded[entry_id]).items()
    }
    # Another tool's snapshot may have kept an entry's link where we keep its guid.
    by_link = {item.id: item for item in history if item.position is None and item.id not in fetched}
    taken = {item.id for item in history}
    claimed: set[str] = set()
    matches = []
    for entry in distinct.values():
        found = known.get(entry)
        if found and found.id not in claimed:
            claimed.add(found.id)
            matches.append(Match(entry, found.id, found))
            continue
        item_id = entry.id
        while item_id in taken or (item_id != entry.id and item_id in fetched):
            item_id = f"{entry.id}#{sha256(f'{item_id} {entry.link} {entry.hash}'.encode()).hexdigest()[:12]}"
        taken.add(item_id)
        matches.append(Match(entry, item_id, found or by_link.pop(entry.link, None)))
    return matches


def _pair(entries: list[Entry], items: list[Item]) -> dict[Entry, Item]:
    if len(entries) == len(items) == 1:
        return {entries[0]: items[0]}
    pairs: dict[Entry, Item] = {}
    for likeness in _LIKENESSES:
        free: dict[object, list[Item]] = defaultdict(list)
        paired = set(pairs.values())
        for item in items:
            if item not in paired:
                free[likeness(item)].append(item)
        for entry in entries:
            if entry not in pairs and (alike := free.get(likeness(entry))):
                pairs[entry] = alike.pop()
    # An imported item has neither link nor text to compare: it stands for all that share its id.
    if imported := next((item for item in items if item.position is None), None):
        return dict.fromkeys(entries, imported) | pairs
    return pairs
