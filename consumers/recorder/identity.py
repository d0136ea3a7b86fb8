"""Which recorded item each fetched entry is: a pure function of a source's history and one document.

Sources change ids, reuse them and move their links, so entries are paired with items by several keys, surest first.
A key that fits several items pairs none, because a new entry that is mistaken for an old one would be lost silently.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from watchline.events.entries import Entry
from watchline.events.times import whole_seconds
from watchline.projections.items.queries import Item
from watchline.text.links import link_key
from watchline.text.stable_links import row_id


class Match(NamedTuple):
    entry: Entry
    item_id: str
    known: Item | None


class _Traits(NamedTuple):
    id: str
    link: str
    hash: str
    date: str | None


MatchKey = Callable[[_Traits], Hashable]
"""Returns the key on which an entry and an item must agree, or a false value if these traits have no such key."""


_Plain = tuple[str, str, str, str | None]
"""`_Traits` as a plain tuple, which is quicker to build. Most entries match exactly, and never need the named form."""


def _either_scheme(address: str) -> str:
    return f"https{address[4:]}" if address.startswith("http://") else address


def _traits(ids: Iterable[str], versions: Sequence[Entry | Item]) -> list[_Plain]:
    return [
        (_either_scheme(name), _either_scheme(one.link), one.hash, one.published)
        if "http:" in name or "http:" in one.link
        else (name, one.link, one.hash, one.published)
        for name, one in zip(ids, versions, strict=True)
    ]


def _has_no_id(traits: _Plain) -> bool:
    return traits[0] in traits[1:3]


def identify(history: Sequence[Item], entries: Sequence[Entry], last_check: str | None = None) -> list[Match]:
    """Match each entry, in the document's order. An entry that the document repeats exactly counts once."""
    fetched = {entry.id for entry in entries}
    is_page = any(entry.references is not None for entry in entries)
    entries, listed_traits = _distinct(history, entries)
    ids = _row_ids(history) if is_page else [item.entry_id for item in history]
    paired = _pairs(history, _traits(ids, history), listed_traits, last_check)

    # An imported item has only an id, which may be a link. It matches every entry that has that id.
    imported = {_either_scheme(item.id): item for item in history if item.position is None}
    by_link = {name: item for name, item in imported.items() if item.id not in fetched}
    taken = {item.id for item in history}
    matches = []
    for entry, traits, found in zip(entries, listed_traits, paired, strict=True):
        if found:
            matches.append(Match(entry, found.id, found))
            continue
        item_id = entry.id
        while item_id in taken or (item_id != entry.id and item_id in fetched):
            item_id = f"{entry.id}#{sha256(f'{item_id} {entry.link} {entry.hash}'.encode()).hexdigest()[:12]}"
        taken.add(item_id)
        matches.append(Match(entry, item_id, imported.get(traits[0]) or by_link.pop(traits[1], None)))
    return matches


def _distinct(history: Sequence[Item], entries: Sequence[Entry]) -> tuple[Sequence[Entry], list[_Plain]]:
    """The entries without their repeats, and the traits of each."""
    listed = _traits([entry.id for entry in entries], entries)
    if reread := [(number, entry) for number, entry in enumerate(entries) if entry.earlier_hash]:
        recorded = {item.hash for item in history}
        for number, entry in reread:
            if entry.earlier_hash in recorded and entry.hash not in recorded:
                listed[number] = (*listed[number][:2], entry.earlier_hash, entry.published)
    if len({traits[0] for traits in listed}) == len(listed):
        return entries, listed
    firsts: dict[Hashable, int] = {}
    for number, traits in enumerate(listed):
        firsts.setdefault(traits if _has_no_id(traits) else traits[:3], number)
    return [entries[number] for number in firsts.values()], [listed[number] for number in firsts.values()]


def _row_ids(history: Sequence[Item]) -> list[str]:
    """Today's id for each recorded row of a watched page.

    Format 1 logs identify a row by its whole link, so one row has a record for each tracking parameter that it had.
    The latest record with a given text gets the id, unless it has left the page and another record holds the id.
    """
    ids = [row_id(one.link) if one.entry_id == one.link and not one.content_hash else one.entry_id for one in history]
    rows = list(zip(ids, history, strict=True))
    latest = {(name, item.hash): item for name, item in rows}
    held = {name for name, item in rows if item.content_hash or not item.left_at}
    return [
        name if latest[name, item.hash] is item and not (item.left_at and name in held) else item.entry_id
        for name, item in rows
    ]


def has_moved(match: Match) -> bool:
    """Whether the source now gives a known item another id or link."""
    known, entry = match.known, match.entry
    if known is None or (known.entry_id, known.link) == (entry.id, entry.link):
        return False
    return list(map(_either_scheme, (known.entry_id, known.link))) != list(map(_either_scheme, (entry.id, entry.link)))


def reissued(history: Sequence[Item], matches: Sequence[Match], last_check: str | None) -> set[str]:
    """The ids of the items that had left the document, and are back with a date from after they left."""
    if not any(item.left_at for _, _, item in matches if item):
        return set()
    known = [(match.entry, match.known) for match in matches if match.known]
    redated = [(entry, item) for entry, item in known if (entry.published or "") > (item.published or "")]
    # New dates mean nothing if the source redates every entry each time, or was merely empty for one check.
    were_replaced = all(item.left_at for _, item in known) and not all(item.left_at for item in history)
    if not last_check or (len(redated) == len(known) > 1 and not were_replaced):
        return set()
    # Compare days, since many dates have no time.
    return {
        item.id
        for entry, item in redated
        if item.left_at and (entry.published or "") >= min(whole_seconds(item.left_at), last_check)[:10]
    }


def _pairs(
    history: Sequence[Item], items: list[_Plain], entries: Sequence[_Plain], last_check: str | None
) -> list[Item | None]:
    """The item that each entry matches, or None. Entries have distinct traits, so no two match one item exactly."""
    exact = list(map(dict(zip(items, count())).get, entries))
    free = [traits for traits, item in zip(entries, exact, strict=True) if item is None]
    if candidates := _candidates(history, items, free):
        exact = _Pairing(history, candidates, entries, exact, last_check).pairs()
    return [None if item is None else history[item] for item in exact]


def _candidates(history: Sequence[Item], items: list[_Plain], free: Sequence[_Plain]) -> dict[int, _Traits]:
    """The items that have something in common with an unpaired entry, by their place in the history."""
    if not free:
        return {}
    wanted = {part for traits in free for part in (traits if _has_no_id(traits) else traits[:3]) if part}
    if rekeyed := [number for number, item in enumerate(history) if item.id != item.entry_id]:
        ids = {traits[0] for traits in items}
        for number in rekeyed:
            # The source has gone back to the id that it first gave.
            if (first := _either_scheme(history[number].id)) in wanted and first not in ids:
                items[number] = (first, *items[number][1:])
    return {number: _Traits(*traits) for number, traits in enumerate(items) if not wanted.isdisjoint(traits)}


class _Pairing:
    """Pairs the entries that do not exactly match a recorded item."""

    def __init__(
        self,
        history: Sequence[Item],
        items: dict[int, _Traits],
        entries: Sequence[_Plain],
        exact: Sequence[int | None],
        last_check: str | None,
    ) -> None:
        self._last_check = last_check
        self._history = history
        self._items = items
        self._entries = dict(enumerate(map(_Traits._make, entries)))
        self._item_of = {entry: item for entry, item in enumerate(exact) if item is not None}
        self._claimed = set(self._item_of.values())

    def pairs(self) -> list[int | None]:
        """For each entry, its item's place in the history."""
        numbers = list(self._entries)
        if self._item_of:
            self._set_repeats_aside()
        redated = {traits[:3]: number for number, traits in self._items.items() if number not in self._claimed}
        self._join((entry, redated[traits[:3]]) for entry, traits in self._entries.items() if traits[:3] in redated)
        listed = {traits[:2] for traits in self._entries.values()}
        # A reissued id, which may even be one that another entry had.
        self._pair_in_order(lambda one: one.link and (one.link, one.hash), lambda item: item[:2] not in listed)
        self._pair_unique(lambda one: one.id)
        # An id that several entries or items share.
        self._pair_unique(lambda one: one.link and (one.id, one.link))
        self._pair_unique(lambda one: (one.id, one.hash, one.date))
        self._pair_unique(lambda one: one.date and (one.id, one.link, one.date))
        # Ids and links that changed together.
        self._pair_in_order(lambda one: one.date and (one.hash, one.date), lambda item: True)
        # An id made from a headline that was then edited.
        self._pair_unique(lambda one: one.link)
        # An entry with no id of its own: an edit changes everything but its date and its page.
        self._pair_unique(lambda one: one.date and _has_no_id(one) and (link_key(one.link), one.date))
        self._pair_imported()
        return list(map(self._item_of.get, numbers))

    def _set_repeats_aside(self) -> None:
        """Leave reposts unpaired: old texts that are dated since the last check, while other entries kept their ids."""
        sharers = Counter(traits.id for traits in self._entries.values())
        said = {traits[1:3]: traits for traits in self._items.values() if traits.date}
        for number, traits in list(self._entries.items()):
            old = said.get(traits[1:3])
            is_later = old and self._last_check and (traits.date or "") >= self._last_check > (old.date or "")
            if old and is_later and number not in self._item_of and (old.id != traits.id or sharers[traits.id] > 1):
                del self._entries[number]

    def _groups(self, match_key: MatchKey) -> Iterable[tuple[list[int], list[int]]]:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, listed_traits in enumerate((self._entries, self._items)):
            for number, traits in listed_traits.items():
                if key := match_key(traits):
                    groups[key][side].append(number)
        return groups.values()

    def _pair_unique(self, match_key: MatchKey) -> None:
        """Pair where exactly one entry and one item have the key, counting those that are paired already."""
        self._join(
            (entries[0], items[0]) for entries, items in self._groups(match_key) if len(entries) == len(items) == 1
        )

    def _pair_in_order(self, match_key: MatchKey, has_left: Callable[[_Traits], bool]) -> None:
        """Pair equal entries in order, but only if all their ids changed. If not, the ids tell them apart."""
        for entries, items in self._groups(match_key):
            if not any(entry in self._item_of for entry in entries):
                left = [item for item in items if item not in self._claimed and has_left(self._items[item])]
                self._join(zip(reversed(entries), reversed(left), strict=False))

    def _pair_imported(self) -> None:
        for entries, items in self._groups(lambda one: one.id):
            free = [entry for entry in entries if entry not in self._item_of]
            self._join(zip(free, (item for item in items if self._history[item].position is None), strict=False))

    def _join(self, pairs: Iterable[tuple[int, int]]) -> None:
        for entry, item in pairs:
            if entry not in self._item_of and item not in self._claimed:
                self._item_of[entry] = item
                self._claimed.add(item)
