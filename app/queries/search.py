"""Search: the recorded items that match a query, best first, as plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pyroaring import BitMap

from watchline.app.queries.evaluation import matching
from watchline.app.queries.matcher import Matcher
from watchline.app.queries.query import BASELINE, Filter, Leaf, Query
from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.projections.inbox import sets
from watchline.projections.inbox.views import Views
from watchline.projections.search import texts
from watchline.projections.search.hits import Hit, hits_at
from watchline.projections.search.ranking import Ranking, newest
from watchline.projections.search.terms import Term
from watchline.store.lines import Lines

RANKED = 5000
"""Matches are ranked this many at a time, the latest first: scoring a million would take seconds."""
RANKED_IF_COMMON = 1000
"""Replaces `RANKED` for a very common word, or a phrase of common words, which means looking at nearly every item."""

_SELECTIVE = 4
"""Facets are added to a term's FTS5 expression only if they keep fewer than one item in this many."""
_MOST_FACETS = 24


@dataclass(frozen=True)
class Filters:
    sources: Sequence[str] = ()
    """Ids, titles, URLs or former ids."""
    classes: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class SearchPage:
    query: str
    total: int
    total_is_exact: bool
    """False if there are more matches than `total`."""
    is_ranked: bool
    """False if the query looks for no words, so that the newest come first."""
    offset: int
    next_offset: int | None
    hits: list[Hit]
    notes: list[str]


def search(matcher: Matcher, among: BitMap, text: str, filters: Filters, limit: int, offset: int) -> SearchPage | None:
    """One page of matches. None if an item was edited after the matcher's snapshot: try again with a new snapshot."""
    if limit < 1 or offset < 0 or limit + offset > 10**12:
        raise UsageError("a page needs a size of 1 or more and an offset of 0 or more, each below a trillion")
    if filters.since and filters.until and filters.since > filters.until:
        raise UsageError("--since is later than --until, so nothing can match; swap them")
    query = matcher.names.query(text)
    notes = list(query.notes)
    if filters.sources:
        among = among & matcher.views.of_sources(key for name in filters.sources for key in _keys(matcher, name))
    if filters.classes:
        among = among & sets.union(_of_classes(matcher, filters.classes, notes))
    if not query.leaves or not matcher.views.current:
        return SearchPage(query.text, 0, True, False, offset, None, [], notes)
    finder = _Finder(matcher, query, among, filters)
    total, is_exact, hits = matcher.searching(lambda index: index.read(lambda log: finder.page(log, limit, offset)))
    if hits is None:
        return None
    hits = [replace(hit, classification=_class_of(matcher.views, hit.position)) for hit in hits]
    following = offset + limit if offset + limit < total or not is_exact else None
    return SearchPage(query.text, total, is_exact, bool(query.wanted_terms), offset, following, hits, notes)


def _keys(matcher: Matcher, typed: str) -> list[int | None]:
    """The keys of the sources that a search's source filter names.

    Unlike `source:`, the filter takes a comma-separated list, and finds a removed source whose id another has taken.
    """
    try:
        return [matcher.names.keys.get(name) for name in matcher.names.resolve("source", typed)]
    except UsageError:
        if "," in typed and (parts := [part for part in typed.split(",") if part.strip()]):
            return [key for part in parts for key in _keys(matcher, part)]
        wanted, logged = typed.strip().lower(), matcher.state.sources.listings()
        if wanted and (found := [one for one in logged if wanted in (one.title.lower(), one.url.lower())]):
            return [one.key for one in found]
        raise


def _of_classes(matcher: Matcher, given: Sequence[str], notes: list[str]) -> Iterator[BitMap]:
    known = [*matcher.state.news.classes(), *matcher.views.corrections, BASELINE]
    for name in (part.strip().lower().replace("_", "-") for typed in given for part in typed.split(",")):
        if name in known:
            yield matcher.fields[Filter("class", name)]
        else:
            notes.append(f'no recorded item has the class "{name}"; {suggest(name, known)}')


def _class_of(views: Views, position: int) -> str | None:
    classes = (*views.corrections.items(), *views.sets.under(sets.RULED).items())
    return next((name for name, entries in classes if position in entries), None)


class _Finder:
    """Runs one search. It copies what it needs from the snapshot at the start, since it may outlive the snapshot."""

    def __init__(self, matcher: Matcher, query: Query, among: BitMap, filters: Filters) -> None:
        self._query = query
        self._position, self._everything = matcher.state.log.position, matcher.views.current
        self._fields = {leaf: matcher.fields[leaf] for leaf in query.leaves if isinstance(leaf, Filter)}
        self._prefixes: dict[Term, BitMap] = {}
        self._possible = matching(query.root, among, self._at_best)
        first, last = (moment and times.whole_seconds(times.stamp(moment)) for moment in (filters.since, filters.until))
        self._dates = (first or "0000", last or "9999-99") if first or last else None
        self._facets = self._source_facets(matcher) if query.terms else []

    def _source_facets(self, matcher: Matcher) -> list[list[str]]:
        """The facets of the sources that the possible matches are from, if those sources are few and small."""
        keys: list[int] = []
        rest = self._possible
        while rest and len(keys) < _MOST_FACETS and self._is_selective(len(rest)):
            keys += [entry.source for entry in matcher.state.inbox.entries([rest.max()])]
            rest = rest - matcher.views.of_sources(keys[-1:])
        is_worth_it = keys and not rest and self._is_selective(len(matcher.views.of_sources(keys)))
        return [[texts.facet("s", key) for key in keys]] if is_worth_it else []

    def page(self, log: Lines, limit: int, offset: int) -> tuple[int, bool, list[Hit] | None]:
        """The number of matches so far, whether that is all, and a page of them."""
        if not self._query.wanted_terms:
            found = self._matching(log, self._possible)
            return len(found), True, self._hits(log, newest(log.db, found, offset, limit))
        query = self._query
        ranking = Ranking(log.db, query.wanted_terms, query.required_terms, self._groups(log), self._everything)
        size = RANKED_IF_COMMON if ranking.too_common else RANKED
        skipped, end = offset - offset % size, -(-(offset + limit) // size) * size
        found = self._latest(log, end + 1)
        order: list[int] = []
        for newer in range(skipped, min(end, len(found)), size):
            batch = found[max(0, len(found) - newer - size) : len(found) - newer]
            order += ranking.best(batch, offset + limit - newer)
        return min(len(found), end), len(found) <= end, self._hits(log, order[offset - skipped :][:limit])

    def _hits(self, log: Lines, positions: Sequence[int]) -> list[Hit] | None:
        if log.value("SELECT 1 FROM documents WHERE position > ?1 AND stable_id <= ?1", self._position):
            return None

        def has_now(leaf: Leaf, among: BitMap) -> BitMap:
            if isinstance(leaf, Filter):
                return self._fields[leaf]
            term = leaf.term._replace(place="latest") if leaf.term.place == "anywhere" else leaf.term
            return self._having(log, term, among)

        terms = self._query.wanted_terms
        return hits_at(log, positions, terms, lambda among: matching(self._query.root, among, has_now))

    def _at_best(self, leaf: Leaf, among: BitMap) -> BitMap:
        return self._fields[leaf] if isinstance(leaf, Filter) else BitMap() if leaf.negated else among

    def _is_selective(self, items: float) -> bool:
        return items * _SELECTIVE < len(self._everything)

    def _latest(self, log: Lines, count: int) -> BitMap:
        """At least `count` of the latest matches, or all. The hit rate so far sets how far back each step goes."""
        found, total = BitMap(), len(self._possible)
        looked_at = 0
        while looked_at < total and len(found) < count:
            reach = min(total, int(1.1 * count * (looked_at + 1) / (len(found) + 1)) + looked_at // 8 + 1)
            span = range(self._possible[total - reach], self._possible[total - looked_at - 1] + 1)
            found |= self._matching(log, self._possible & BitMap(span))
            looked_at = reach
        return found

    def _matching(self, log: Lines, among: BitMap) -> BitMap:
        required = [term for term in self._query.required_terms if not term.prefix]
        if required and among:
            among = among & texts.matching_all(log.db, required, among.min(), among.max(), self._groups(log))

        def having(leaf: Leaf, among: BitMap) -> BitMap:
            if isinstance(leaf, Filter):
                return self._fields[leaf]
            return among if leaf.term in required else self._having(log, leaf.term, among)

        found = matching(self._query.root, among, having)
        if not self._dates:
            return found
        query = "SELECT position FROM json_each(?) CROSS JOIN documents ON position = value WHERE date BETWEEN ? AND ?"
        return BitMap(position for (position,) in log.db.execute(query, (str(list(found)), *self._dates)))

    def _having(self, log: Lines, term: Term, among: BitMap) -> BitMap:
        if not term.prefix:
            return texts.matching(log.db, term, among.min(), among.max(), self._groups(log))
        if term not in self._prefixes:  # FTS5 reads all the rows of a prefix, however few are asked for.
            self._prefixes[term] = texts.matching(log.db, term, facets=self._groups(log))
        return self._prefixes[term]

    def _groups(self, log: Lines) -> texts.Facets:
        """Facets that every match has. They only make the search quicker."""
        if not self._dates:
            return self._facets
        query = "SELECT word, items FROM facets WHERE word BETWEEN ? AND ? AND items"
        months = dict(log.db.execute(query, [texts.facet("m", date[:7]) for date in self._dates]))
        is_worth_it = len(months) <= _MOST_FACETS and self._is_selective(sum(months.values()))
        return [*self._facets, [*months] or [texts.facet("m", "")]] if is_worth_it else self._facets
