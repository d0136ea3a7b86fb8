"""Which recorded item each fetched entry is: a pure function of a source's history and one document.

Sources reissue ids, share them and move their links, so an entry is paired by the surest likeness that it has.
Where a likeness fits several, it pairs none: an entry wrongly taken for an old one would be lost without a word.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from hashlib import sha256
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


class _Look(NamedTuple):
    id: str
    link: str
    hash: str
    date: str | None


Likeness = Callable[[_Look], Hashable]
"""What two must have in common, or something false for one that this says nothing about."""


def _either_scheme(address: str) -> str:
    return f"http{address[5:]}" if address.startswith("https://") else address


def _look(entry_id: str, one: Entry | Item) -> _Look:
    return _Look(_either_scheme(entry_id), _either_scheme(one.link), one.hash, one.published)


def _has_no_id(look: _Look) -> bool:
    return look.id in (look.link, look.hash)


def identify(history: Sequence[Item], entries: Sequence[Entry], last_check: str | None = None) -> list[Match]:
    """In document order. An entry that the document repeats exactly counts once."""
    distinct: dict[tuple[str | None, ...], tuple[Entry, _Look]] = {}
    for entry in entries:
        look = _look(entry.id, entry)
        distinct.setdefault(look if _has_no_id(look) else look[:3], (entry, look))
    looks = [look for _, look in distinct.values()]
    is_page = any(entry.references is not None for entry in entries)
    ids = _row_ids(history) if is_page else [item.entry_id for item in history]
    paired = _Pairing(history, ids, looks, last_check).pairs() if history else {}

    fetched = {entry.id for entry in entries}
    # An imported item has only an id. It stands for all that share it, and its tool may have kept a link as the id.
    imported = {_either_scheme(item.id): item for item in history if item.position is None}
    by_link = {name: item for name, item in imported.items() if item.id not in fetched}
    taken = {item.id for item in history}
    matches = []
    for number, (entry, look) in enumerate(distinct.values()):
        if found := paired.get(number):
            matches.append(Match(entry, found.id, found))
            continue
        item_id = entry.id
        while item_id in taken or (item_id != entry.id and item_id in fetched):
            item_id = f"{entry.id}#{sha256(f'{item_id} {entry.link} {entry.hash}'.encode()).hexdigest()[:12]}"
        taken.add(item_id)
        matches.append(Match(entry, item_id, imported.get(look.id) or by_link.pop(look.link, None)))
    return matches


def _row_ids(history: Sequence[Item]) -> list[str]:
    """An earlier release knew a page's row by its whole link, and so again for each tracking parameter that it had.

    Of its records with one text, the latest gets the row's id, unless it has left and another has that id.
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
    return _look(known.entry_id, known)[:2] != _look(entry.id, entry)[:2]


def reissued(history: Sequence[Item], matches: Sequence[Match], last_check: str | None) -> set[str]:
    """The ids of the items that had left the document, and are back with a date since then."""
    known = [(match.entry, match.known) for match in matches if match.known]
    redated = [(entry, item) for entry, item in known if (entry.published or "") > (item.published or "")]
    # A source that dates all its entries anew each time says nothing by it, nor by having been empty for a check.
    were_replaced = all(item.left_at for _, item in known) and not all(item.left_at for item in history)
    if not last_check or (len(redated) == len(known) > 1 and not were_replaced):
        return set()
    # By the day, since many dates have no time.
    return {
        item.id
        for entry, item in redated
        if item.left_at and (entry.published or "") >= min(whole_seconds(item.left_at), last_check)[:10]
    }


class _Pairing:
    def __init__(
        self, history: Sequence[Item], ids: Sequence[str], entries: Sequence[_Look], last_check: str | None
    ) -> None:
        self._last_check = last_check
        self._history = history
        self._items = dict(enumerate(map(_look, ids, history)))
        self._entries = dict(enumerate(entries))
        self._item_of: dict[int, int] = {}
        self._claimed: set[int] = set()

    def pairs(self) -> dict[int, Item]:
        """By the entry's place in the document."""
        exact = {look: number for number, look in self._items.items()}
        self._join((entry, exact[look]) for entry, look in self._entries.items() if look in exact)
        if self._narrow():
            if self._item_of:
                self._set_repeats_aside()
            redated = {look[:3]: number for number, look in self._items.items() if number not in self._claimed}
            self._join((entry, redated[look[:3]]) for entry, look in self._entries.items() if look[:3] in redated)
            listed = {look[:2] for look in self._entries.values()}
            # A reissued id, which may even be one that another entry had.
            self._in_order(lambda one: one.link and (one.link, one.hash), lambda item: item[:2] not in listed)
            self._alone(lambda one: one.id)
            # An id that several share.
            self._alone(lambda one: one.link and (one.id, one.link))
            self._alone(lambda one: (one.id, one.hash, one.date))
            self._alone(lambda one: one.date and (one.id, one.link, one.date))
            # Ids and links that changed together.
            self._in_order(lambda one: one.date and (one.hash, one.date), lambda item: True)
            # An id made from a headline that was then edited.
            self._alone(lambda one: one.link)
            # With no id of its own, an edit changes all but the date and the page.
            self._alone(lambda one: one.date and _has_no_id(one) and (link_key(one.link), one.date))
            self._stand_ins()
        return {entry: self._history[item] for entry, item in self._item_of.items()}

    def _narrow(self) -> bool:
        """Keep only what has something in common with an unpaired entry, and say whether any item does."""
        free = [look for number, look in self._entries.items() if number not in self._item_of]
        wanted = {part for look in free for part in (look if _has_no_id(look) else look[:3]) if part}
        ids = {look.id for look in self._items.values()}
        for number, item in enumerate(self._history):
            # The source has gone back to the id that it first gave.
            if item.id != item.entry_id and (first := _either_scheme(item.id)) in wanted and first not in ids:
                self._items[number] = self._items[number]._replace(id=first)
        self._items = {number: look for number, look in self._items.items() if not wanted.isdisjoint(look)}
        return bool(self._items)

    def _set_repeats_aside(self) -> None:
        """Where others keep their ids and dates, an old text that is dated since the last check was said again."""
        sharers = Counter(look.id for look in self._entries.values())
        said = {look[1:3]: look for look in self._items.values() if look.date}
        for number, look in list(self._entries.items()):
            old = said.get(look[1:3])
            is_later = old and self._last_check and (look.date or "") >= self._last_check > (old.date or "")
            if old and is_later and number not in self._item_of and (old.id != look.id or sharers[look.id] > 1):
                del self._entries[number]

    def _groups(self, likeness: Likeness) -> Iterable[tuple[list[int], list[int]]]:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, looks in enumerate((self._entries, self._items)):
            for number, look in looks.items():
                if key := likeness(look):
                    groups[key][side].append(number)
        return groups.values()

    def _alone(self, likeness: Likeness) -> None:
        """Pair where just one entry and one item, paired already or not, are alike."""
        self._join(
            (entries[0], items[0]) for entries, items in self._groups(likeness) if len(entries) == len(items) == 1
        )

    def _in_order(self, likeness: Likeness, has_left: Callable[[_Look], bool]) -> None:
        """Pair twins only if all changed at once. While one keeps its id, the source is telling them apart by id."""
        for entries, items in self._groups(likeness):
            if not any(entry in self._item_of for entry in entries):
                left = [item for item in items if item not in self._claimed and has_left(self._items[item])]
                self._join(zip(reversed(entries), reversed(left), strict=False))

    def _stand_ins(self) -> None:
        for entries, items in self._groups(lambda one: one.id):
            free = [entry for entry in entries if entry not in self._item_of]
            self._join(zip(free, (item for item in items if self._history[item].position is None), strict=False))

    def _join(self, pairs: Iterable[tuple[int, int]]) -> None:
        for entry, item in pairs:
            if entry not in self._item_of and item not in self._claimed:
                self._item_of[entry] = item
                self._claimed.add(item)
