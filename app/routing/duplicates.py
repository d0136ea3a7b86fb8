"""Finds the alerts that repeat what a route was already sent. Only hard evidence counts, never similar text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from watchline.app.ops.deliveries import deliveries_of
from watchline.app.routing.arrivals import Arrival, arrivals_between
from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import DigestMade, HeldBack
from watchline.events.item_events import ItemClassified
from watchline.events.word_diff import diff_of
from watchline.projections.read_model import ReadModel

Told = dict[int, list[Arrival]]
"""The versions that a route was sent of each group of duplicates, by the group's first item."""

_COUNT = re.compile(r"[(\[▲+]?\d[\d,]*k?[)\],.]?")
"""Matches a whole number. A number with a decimal point or a currency may be a severity, a version or a price."""
_GIVEN_UP = ("parked", "discarded")
_VERSIONS_COMPARED = 20
"""Only an item's latest versions are compared, so that an item edited for years costs no more than a new one."""


class Duplicates:
    def __init__(self, state: ReadModel, arrivals: Iterable[Arrival]) -> None:
        self._state = state
        # An item that `run --since` reports again is a duplicate of itself.
        items = {one.item: one.change == "backlog" and one.item != one.seen for one in arrivals}
        self._groups: Mapping[int, Sequence[int]] = {
            **{item: (item,) for item, is_repeat in items.items() if is_repeat},
            **state.stories.hard_groups(list(items)),
        }
        self._versions = cache(self._read_versions)
        self._words_changed = cache(self._read_words_changed)
        self._is_outdated = cache(self._read_is_outdated)
        self._named = cache(self._read_named)
        self._deliveries = cache(lambda position: deliveries_of(state, position))

    def told_before(self, route: Route, arrivals: Iterable[Arrival]) -> Told:
        """The versions of these items' groups that the route was sent. Parked and discarded messages do not count."""
        groups = {min(group): group for one in arrivals if (group := self._groups.get(one.item))}
        coming = {one.position for one in arrivals} if groups else set()
        return {
            first: [
                version
                for item in group
                for version in self._versions(item)
                if version.position not in coming and self._has(route, version.position)
            ]
            for first, group in groups.items()
        }

    def split(self, arrivals: Sequence[Arrival], told: Told) -> tuple[list[Arrival], list[HeldBack]]:
        """Split the items into those to send, which are added to `told`, and those to hold back."""
        sent, held = [], []
        for one in arrivals:
            if group := self._groups.get(one.item):
                earlier = told.setdefault(min(group), [])
                if same := next(filter(self._repeated_by(one, earlier), earlier), None):
                    held.append(HeldBack(cause=one.position, told=same.position))
                    continue
                earlier.append(one)
            sent.append(one)
        return sent, held

    def _repeated_by(self, one: Arrival, earlier: Sequence[Arrival]) -> Callable[[Arrival], bool]:
        """Return a test of whether `one` repeats a version that the route was sent.

        A new item repeats any such version, unless an edit has since given that version's item another subject.
        An edit is a repeat in only two cases: another source's copy has had the same edit since this item's previous
        version, or just a count has changed in a copy that the route was never sent, such as an aggregator's.
        """
        if one.change != "edited":
            return lambda told: not self._is_outdated(told)
        if earlier and all(told.item != one.item for told in earlier) and _are_counts(self._words_changed(one)):
            return lambda told: True
        before = (entry.position for entry in self._state.inbox.entries_of(one.item) if entry.position < one.seen)
        since = max(before, default=0)
        return lambda told: (
            told.change == "edited"
            and told.item != one.item
            and told.seen > since
            and self._words_changed(one) == self._words_changed(told) != frozenset()
        )

    def _has(self, route: Route, position: int) -> bool:
        """Whether the route was sent this item. An item that a digest only counted, for lack of room, was not sent."""
        digest = self._state.routing.digest_with(route.name, position)
        if digest and position not in self._named(digest, route.stories_named):
            return False
        deliveries = self._deliveries(digest or position)
        return any(row["route"] == route.name and row["state"] not in _GIVEN_UP for row in deliveries)

    def _read_named(self, digest: int, count: int) -> set[int]:
        [made] = self._state.log.events(DigestMade, digest, digest)
        return made.payload.first_causes(count)

    def _read_versions(self, item: int) -> list[Arrival]:
        state = self._state
        return [
            version
            for entry in state.inbox.entries_of(item)[-_VERSIONS_COMPARED:]
            for result in state.work.results(entry.position)
            if isinstance(result.payload, ItemClassified)
            for version in arrivals_between(state, result.position, result.position)
        ]

    def _read_is_outdated(self, told: Arrival) -> bool:
        entries = self._state.inbox.entries_of(told.item)
        if not entries or entries[-1].position <= told.seen:
            return False
        from watchline.consumers.stories.ties import has_new_subject  # A quiet run need not import it.

        before, after = self._state.versions.items_at([told.seen, entries[-1].position])
        return has_new_subject(before.payload, after.payload)

    def _read_words_changed(self, edit: Arrival) -> frozenset[tuple[str, str]]:
        [seen] = self._state.versions.items_at([edit.seen])
        before = self._state.versions.item_seen_before(edit.source or 0, seen.payload.item_id, edit.seen)
        diffs = (diff_of(before, seen.payload) if before else None) or {}
        return frozenset(change for diff in diffs.values() for change in diff.changes)


def _are_counts(changes: frozenset[tuple[str, str]]) -> bool:
    return bool(changes) and all(_COUNT.fullmatch(word) for change in changes for word in change)
