"""Queries over all that is recorded, on one snapshot and for one person."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from pyroaring import BitMap

from watchline.app.queries.evaluation import FieldSets, matching
from watchline.app.queries.names import Names
from watchline.app.queries.query import Filter, Leaf, Query
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.projections.search import cache
from watchline.projections.search.terms import Term

if TYPE_CHECKING:
    from watchline.projections.search.index import SearchIndex

T = TypeVar("T")


class Searching(Protocol):
    """Runs some work with the search index. The command line shows progress meanwhile, and the web app gives up."""

    def __call__(self, work: "Callable[[SearchIndex], T]", /) -> T: ...


class Matcher:
    def __init__(self, state: ReadModel, views: Views, names: Names, searching: Searching) -> None:
        self.state = state
        self.views = views
        self.names = names
        self.searching = searching
        self.fields = FieldSets(views, names)
        self._terms: dict[Term, BitMap] = {}

    def entries(self, query: Query) -> BitMap:
        """The current entries that match, skipped ones too. Only a query with words needs the search index."""
        if self.views.current and (terms := [term for term in query.terms if term not in self._terms]):
            found = cache.still_true(self.state.log, terms) or self.searching(partial(cache.looked_up, terms=terms))
            self._terms |= {term: self._as_entries(rows) for term, rows in zip(terms, found, strict=True)}
        return matching(query.root, self.views.current, self._having)

    def _as_entries(self, found: cache.Found) -> BitMap:
        """The entries for the search index's rows.

        The index may be ahead of this snapshot, and so list an item under an edit that has no entry here yet.
        """
        if found.position <= self.state.log.position:
            return found.rows
        ahead = found.rows[found.rows.rank(self.state.log.position) :]
        return found.rows | self.views.entries_of(self.searching(partial(cache.stable_ids, rows=ahead)))

    def _having(self, leaf: Leaf, among: BitMap) -> BitMap:
        return self.fields[leaf] if isinstance(leaf, Filter) else self._terms[leaf.term]
