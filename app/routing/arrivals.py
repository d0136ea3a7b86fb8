"""The items that were classified in a stretch of the log, and which of them each route selects."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from pyroaring import BitMap

from watchline.app.config.settings import Configuration
from watchline.app.queries.arriving import ArrivingItems
from watchline.app.queries.names import checked
from watchline.app.queries.query import Query
from watchline.app.routing.filings import moved_sources
from watchline.consumers.delivery.routes import Route
from watchline.events.item_events import SKIP, Change, ItemClassified
from watchline.events.sources import Source
from watchline.projections.inbox.sets import bitmap, union
from watchline.projections.read_model import ReadModel
from watchline.projections.routing import Stretch


class Arrival(NamedTuple):
    """One version of an item, without its text."""

    position: int
    """The position of its `item-classified`. The router's events refer to the item by this."""
    seen: int
    """The position of its `item-seen`."""
    item: int
    source: int | None
    classification: str
    change: Change
    at: str
    muted: bool


class Choice(NamedTuple):
    arrivals: list[Arrival]
    """Oldest first."""
    reasons: dict[str, BitMap]
    """The `seen` positions of the matching items, by the part of the query that matched."""
    skipped: int
    """How many more items the route would have, if the rules had not skipped them."""
    muted: int = 0
    """How many more items the route would have, if their sources were not muted."""


def arrivals_between(state: ReadModel, first: int, last: int) -> list[Arrival]:
    found = [
        Arrival(position, one.cause, one.cause, None, one.classification, one.change, at, one.muted)
        for position, at, one, _ in state.log.events(ItemClassified, first, last)
        if one.cause < position
    ]
    entries = {entry.position: entry for entry in state.inbox.entries([one.seen for one in found])}
    for one in found:
        # An item that `run --since` reports again gets no entry of its own.
        if one.seen not in entries and (earlier := state.inbox.entries_of(state.items.stable_id(one.seen))):
            entries[one.seen] = earlier[0]
    return [
        one._replace(item=entry.id, source=entry.source) if (entry := entries.get(one.seen)) else one for one in found
    ]


class Arrivals:
    """Selects items for routes. A selection is a few set operations, so a hundred routes cost little more than one."""

    def __init__(self, state: ReadModel, config: Configuration, arrivals: Sequence[Arrival], now: str) -> None:
        self._state = state
        self._config = config
        self._now = now
        self._positions = [one.position for one in arrivals]
        self._by_seen = {one.seen: one for one in arrivals}
        self._all = bitmap(self._by_seen)
        self._muted = bitmap(one.seen for one in arrivals if one.muted)
        self._slice = cache(lambda start, end: bitmap(one.seen for one in arrivals[start:end]))

    def choices(self, routes: Sequence[Route], spans: Mapping[str, Sequence[Stretch]]) -> list[Choice]:
        """Return each route's choice of items. `spans` gives the stretches of the log to choose from, by route name."""
        config = self._config
        queries = {route.query: checked(route.query, config.sources, config.rules) for route in routes if route.query}
        matches = self._matches(routes, queries, config.sources, self._all)
        # A digest's `folder:` also matches the items whose source was in that folder when they arrived.
        by_folder = [one for one in routes if one.has_digests and one.query and queries[one.query].values("folder")]
        if by_folder and self._all:
            for stretch, moved in moved_sources(self._state, config.sources, self._all.min()):
                keys = [source.key for source in self._state.sources.named([one.id for one in moved]).values()]
                among = self._of_sources(keys) & BitMap(range(stretch.first, stretch.last + 1))
                for name, reasons in self._matches(by_folder, queries, moved, among).items():
                    for reason, found in reasons.items():
                        matches[name][reason] = found | matches[name].get(reason, bitmap())
        return [
            self._choice(
                route,
                self._within(spans[route.name]),
                matches.get(route.name, {"": self._all}),
                takes_skipped=SKIP in route.classes or bool(route.query and queries[route.query].asks_for_skipped),
            )
            for route in routes
        ]

    def _matches(
        self, routes: Sequence[Route], queries: Mapping[str, Query], sources: Sequence[Source], among: BitMap
    ) -> dict[str, dict[str, BitMap]]:
        """The matching items, by route and reason. A classification that another tool wrote may have no item."""
        matches: dict[str, dict[str, BitMap]] = {}
        among = among - self._of_sources([None])
        for person in {route.person for route in routes if route.query}:
            theirs = [route for route in routes if route.query and route.person == person]
            items = ArrivingItems(self._state, sources, among, person, self._now)
            found = items.matches([queries[route.query] for route in theirs])
            matches.update(zip((route.name for route in theirs), found, strict=True))
        return matches

    def _of_sources(self, keys: Iterable[int | None]) -> BitMap:
        return union(self._by_source.get(key, bitmap()) for key in keys)

    def _within(self, stretches: Sequence[Stretch]) -> BitMap:
        at = self._positions
        return union(self._slice(bisect_left(at, first), bisect_right(at, last)) for first, last in stretches)

    def _choice(self, route: Route, among: BitMap, reasons: dict[str, BitMap], *, takes_skipped: bool) -> Choice:
        chosen = union(reasons.values()) & among
        if route.sources:
            chosen &= self._of_sources(source.key for source in self._state.sources.named(route.sources).values())
        skipped = bitmap() if takes_skipped else chosen & self._by_class.get(SKIP, bitmap())
        if route.classes:
            chosen &= union(self._by_class.get(name, bitmap()) for name in route.classes)
        muted = (chosen | skipped) & self._muted
        told = sorted(map(self._by_seen.__getitem__, chosen - skipped - muted))
        return Choice(told, reasons, len(skipped - muted), len(muted))

    @cached_property
    def _by_source(self) -> dict[int | None, BitMap]:
        found: dict[int | None, BitMap] = {}
        for one in self._by_seen.values():
            found.setdefault(one.source, bitmap()).add(one.seen)
        return found

    @cached_property
    def _by_class(self) -> dict[str, BitMap]:
        found: dict[str, BitMap] = {}
        for one in self._by_seen.values():
            found.setdefault(one.classification, bitmap()).add(one.seen)
        return found
