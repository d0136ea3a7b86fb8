"""Queries over the items that have just arrived. This module never opens the search index."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pyroaring import BitMap

from watchline.app.queries.evaluation import FieldSets, by_reason
from watchline.app.queries.names import Names
from watchline.app.queries.query import Filter, Leaf, Query, as_text
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.search.arrivals import terms_in
from watchline.projections.search.terms import Term


class ArrivingItems:
    """The `item-seen` events at some positions. Each is judged as if it were its item's latest version."""

    def __init__(
        self, state: ReadModel, sources: Sequence[Source], positions: Iterable[int], person: str, now: str
    ) -> None:
        self._state = state
        self._positions = BitMap(positions)
        ids = {entry.position: entry.id for entry in state.inbox.entries(list(self._positions))}
        self._repeats: dict[int, int] = {}
        """For each version that made no entry in the inbox, the entry that its item had then."""
        for position in self._positions - BitMap(ids):
            entries = state.inbox.entries_of(state.items.stable_id(position))
            if earlier := [entry for entry in entries if entry.position < position]:
                self._repeats[position], ids[earlier[-1].position] = earlier[-1].position, earlier[-1].id
            else:
                self._positions.remove(position)  # It is no `item-seen`, so it matches nothing.
        self._fields = FieldSets(state.inbox.views(person, now).among(ids), Names(sources, None, state))
        self._terms: dict[Term, BitMap] = {}
        self._filters: dict[Filter, BitMap] = {}

    def matches(self, queries: Sequence[Query]) -> list[dict[str, BitMap]]:
        """For each query, the matching positions, grouped by the part of the query that matched. Groups never overlap.

        Give all the queries at once: each call that brings new words reads the items again.
        """
        if terms := {term for query in queries for term in query.terms} - self._terms.keys():
            self._terms |= terms_in(self._state, terms, self._positions)
        return list(map(self._reasons, queries))

    def _reasons(self, query: Query) -> dict[str, BitMap]:
        found: defaultdict[str, BitMap] = defaultdict(BitMap)
        for leaves, positions in by_reason(query.root, self._positions, self._having).items():
            found[as_text(list(dict.fromkeys(leaves)))] |= positions
        return dict(found)

    def _having(self, leaf: Leaf, among: BitMap) -> BitMap:
        if not isinstance(leaf, Filter):
            return self._terms[leaf.term]
        if leaf not in self._filters:
            entries = self._fields[leaf] - BitMap(self._repeats)
            self._filters[leaf] = entries | BitMap(at for at, entry in self._repeats.items() if entry in entries)
        return self._filters[leaf]
