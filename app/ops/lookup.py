"""Finding items by link, id or title words, and the sources that might have had an item that is not found."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, takewhile

from watchline.app.ops import Row
from watchline.events.envelope import Event, decode
from watchline.events.errors import StorageError
from watchline.events.item_events import ItemSeen
from watchline.projections.erasures import Erasures
from watchline.projections.items.queries import Item
from watchline.projections.lookup import HAS_TRIGRAMS, Lookup, LookupIndex, Owner, folded
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.store.lines import Lines
from watchline.text.links import is_web, link_key
from watchline.text.masking import masked, without_login

INDEXED_FROM = 20_000
"""A log with fewer lines is quick enough to scan, so no lookup index is built for it."""

_STABLE_ID = re.compile(r"(?:/items/)?([0-9]{1,18})")


def find(state: ReadModel, typed: str, source_id: str | None) -> list[int]:
    """Return the positions of the matching versions: by id or link, else by whole title, else by part of a title."""
    return _find(state, _Scan(state, without_login(typed)), source_id)


def find_items(state: ReadModel, typed: str, source_id: str | None, index: LookupIndex) -> list[Owner]:
    """Return the items that `find` matches. The first word search of a long log builds an index for later calls."""
    query, end = without_login(typed), state.log.position

    def owners(versions: _Scan) -> list[Owner]:
        return versions.owners(_find(state, versions, source_id))

    def in_index(log: Lines) -> list[Owner] | None:
        is_same_log = log.line_at(end) == state.log.line_at(end)
        return owners(_Indexed(state, query, Lookup(log))) if is_same_log else None

    is_words = not (is_web(query) or _STABLE_ID.fullmatch(query))
    if HAS_TRIGRAMS and (index.is_at_hand or (is_words and end >= INDEXED_FROM and index.is_writable)):
        with suppress(StorageError):  # If the index fails, as on a full disk, scan the log.
            if (found := index.read(in_index)) is not None:
                return found
    return owners(_Scan(state, query))


class _Scan:
    """The items and versions that may match a query, found by reading all of them."""

    def __init__(self, state: ReadModel, query: str) -> None:
        self._state = state
        self.query = query

    def named(self) -> list[int]:
        """The latest positions of the items whose present id or link is exactly the query."""
        return self._state.items.named([self.query])

    def links(self) -> Iterable[tuple[int, str, str]]:
        """The latest position, link and entry id of each item that may be on the query's page."""
        return self._state.items.links_containing(_clue(self.query))

    def versions(self) -> Iterator[tuple[int, bytes]]:
        clue = _clue(self.query).encode()
        return (one for one in self._state.log.scan() if b'"item-seen"' in one[1] and clue in one[1].lower())

    def titled(self) -> Iterable[int]:
        """Return the versions that `versions` leaves out although their title contains the query. A scan has none."""
        return ()

    def owners(self, positions: list[int]) -> list[Owner]:
        return self._state.items.owners(positions) if positions else []


class _Indexed(_Scan):
    """Finds the same candidates as `_Scan` in the lookup index, which may be ahead of the read model."""

    def __init__(self, state: ReadModel, query: str, lookup: Lookup) -> None:
        super().__init__(state, query)
        self._lookup, self._end = lookup, state.log.position
        self._called = lookup.called(query)
        self._owners = dict(self._called)
        self._items: list[tuple[int, Item]] = []
        for key, owners in groupby(sorted({*self._called.values(), *lookup.renamed_to(query)}), lambda one: one[0]):
            for item in sorted(state.items.history(SourceState(key), ids=[item_id for _, item_id in owners])):
                if item.position:
                    self._items.append((item.position, item))
                    self._owners[item.position] = key, item.id

    def named(self) -> list[int]:
        return [position for position, item in self._items if self.query in (item.id, item.entry_id, item.link)]

    def links(self) -> Iterable[tuple[int, str, str]]:
        return ((position, item.link, item.entry_id) for position, item in self._items)

    def versions(self) -> Iterator[tuple[int, bytes]]:
        return self._state.log.lines_at(self._called)

    def titled(self) -> Iterable[int]:
        self._owners |= (titled := self._lookup.titled(self.query))
        return (position for position in titled if position <= self._end)

    def owners(self, positions: list[int]) -> list[Owner]:
        for position in set(positions) - self._owners.keys():
            self._owners |= self._lookup.at(position)
        return list(dict.fromkeys(self._owners[position] for position in positions if position in self._owners))


def _find(state: ReadModel, among: _Scan, source_id: str | None) -> list[int]:
    source = state.sources.get(source_id) if source_id else None

    def has_match(positions: list[int]) -> bool:
        return any(not source or key == source.key for key, _ in among.owners(positions))

    # A number may be one item's id at its publisher and another's stable id. Then both items match.
    if has_match(named := among.named() + _with_stable_id(state, among.query)):
        return named
    if has_match(linked := _linked(among, _is_same_link)):
        return linked
    if has_match(erased := Erasures(state.log).formerly(among.query)):
        return erased
    whole, part = _in_any_version(among)
    return whole if has_match(whole) else sorted({*part, *among.titled()}) + _linked(among, _is_on_page)


def _with_stable_id(state: ReadModel, query: str) -> list[int]:
    number = int(typed[1]) if (typed := _STABLE_ID.fullmatch(query)) else 0
    return [number] if state.log.event_of(ItemSeen, number) and state.items.stable_id(number) == number else []


def _is_same_link(typed: str, link: str) -> bool:
    return link_key(typed) == link_key(link)


def _is_on_page(typed: str, link: str) -> bool:
    """Whether one link is the other plus a fragment. Two fragments of one page are different items."""
    return _is_same_link(typed.partition("#")[0], link) or _is_same_link(typed, link.partition("#")[0])


def _linked(among: _Scan, matches: Callable[[str, str], bool]) -> list[int]:
    """The items whose present link matches, or whose id is a link that does."""
    rows = among.links() if is_web(among.query) else ()
    return [position for position, *links in rows if any(matches(among.query, link) for link in links)]


def _in_any_version(among: _Scan) -> tuple[list[int], list[int]]:
    """Return the positions of the versions that match the query exactly, and of those that match it in part."""
    query, wanted, is_link = among.query, folded(among.query), is_web(among.query)
    whole, part = [], []
    for position, line in among.versions():
        event = decode(position, line)
        if isinstance(event, Event) and isinstance(item := event.payload, ItemSeen):
            title, link = folded(item.title), masked(without_login(item.link))  # The query is masked too.
            if wanted == title or query == masked(item.entry_id) or _is_same_link(query, link):
                whole.append(position)
            elif wanted in title or (is_link and _is_on_page(query, link)):
                part.append(position)
    return whole, part


def _clue(query: str) -> str:
    """Return a word that every matching line has, even as JSON. It rules out most lines without decoding them."""
    if is_web(query):
        query = re.sub(r"%\w+", " ", link_key(query).removeprefix("https://").partition("#")[0])
    return max(re.findall("[a-z0-9]+", query.lower()), key=len, default="")


def likely_sources(state: ReadModel, rows: Sequence[Row], link: str) -> list[Row]:
    """The sources whose address, homepage or latest item shares the most of this link's host and path."""

    def parts(address: str) -> list[str]:
        return link_key(address.partition("#")[0]).lower().split("/")[2:] if is_web(address) else []

    def shared(row: Row) -> int:
        source = state.sources.get(row["id"]) or SourceState()
        items = (event.payload.link for event in state.items.latest(source, 1))
        alike = (map(str.__eq__, parts(link), parts(one)) for one in (row["url"], source.homepage, *items))
        return max(sum(takewhile(bool, same)) for same in alike)

    scores = [shared(row) for row in rows] if is_web(link) else []
    best = max(scores, default=0)
    return [row for row, score in zip(rows, scores, strict=False) if best and score == best]
