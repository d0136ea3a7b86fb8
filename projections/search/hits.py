"""Search: the recorded items that match a typed text, best first, as plain data."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import orjson

from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import Change
from watchline.projections.search.documents import COLUMNS, Document, Documents
from watchline.projections.search.index import SearchIndex
from watchline.projections.search.projection import BASELINE, facet
from watchline.projections.search.query import SearchQuery, expression, parse
from watchline.projections.search.snippets import Marked, marked, snippet
from watchline.store.lines import Lines

RANKED = 5000
"""Matches are ranked this many at a time, the latest first: scoring a million would take seconds."""

# BM25 damps a count by the length of the whole item, so a long article's title needs this much to beat a short note.
_SCORE = "-bm25(texts, 100, 1, 3, 0.3, 0.3, 0)"
_IN_CURRENT_TEXT = "- earlier :"
_SELECTIVE = 4
"""A filter's facets join the expression only if it keeps under one item in this many: BM25 is slow on common words."""


@dataclass(frozen=True)
class Filters:
    sources: Sequence[str] = ()
    """Ids, titles, URLs or former ids."""
    classes: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    positions: tuple[int, int] | None = field(default=None, kw_only=True)
    """The first and the last at which an item's latest version may be."""


@dataclass(frozen=True)
class Hit:
    id: int
    """The item's stable id."""
    source_id: str | None
    """None once another source has been renamed to its id."""
    source: str
    item_id: str
    position: int
    change: Change
    classification: str | None
    date: str
    """When it was published, or else first seen."""
    published: str | None
    link: str
    title: Marked
    snippet: Marked
    earlier: bool
    """Whether it matches only with words that it no longer has. The snippet then shows those."""


@dataclass(frozen=True)
class SearchPage:
    query: str
    total: int
    total_is_exact: bool
    """False if there are more matches than `total`."""
    offset: int
    next_offset: int | None
    hits: list[Hit]
    notes: list[str]


def search(
    index: SearchIndex, text: str, filters: Filters | None = None, *, limit: int = 10, offset: int = 0
) -> SearchPage:
    if limit < 1 or offset < 0 or limit + offset > 10**12:
        raise UsageError("a page needs a size of 1 or more and an offset of 0 or more, each below a trillion")
    filters = filters or Filters()
    if filters.since and filters.until and filters.since > filters.until:
        raise UsageError("--since is later than --until, so nothing can match; swap them")
    return index.read(partial(_page, _encodable(text), filters, limit, offset))


def matching_ids(index: SearchIndex, text: str) -> list[int]:
    """The stable id of every item that matches, unranked."""

    def read(log: Lines) -> list[int]:
        if not (query := parse(_encodable(text))).wanted:
            return []
        match = _match(query, [expression(term, log.db) for term in query.wanted], log.db)
        matching = "SELECT stable_id FROM texts CROSS JOIN documents ON position = texts.rowid WHERE texts MATCH ?"
        return [stable_id for (stable_id,) in log.db.execute(matching, (match,))]

    return index.read(read)


def _match(query: SearchQuery, required: list[str], db: sqlite3.Connection) -> str:
    match = " AND ".join(required)
    if not query.excluded:
        return match
    excluded = " OR ".join(expression(term, db) for term in query.excluded)
    return f"({match}) NOT ({_IN_CURRENT_TEXT} ({excluded}))"


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _page(text: str, filters: Filters, limit: int, offset: int, log: Lines) -> SearchPage:
    db = log.db
    query, filter_sql = parse(text), _FilterSql(db, filters)
    notes = query.notes + filter_sql.notes
    if not query.wanted:
        return SearchPage(text, 0, True, offset, None, [], notes)
    wanted = [expression(term, db) for term in query.wanted]
    match = _match(query, wanted + filter_sql.facets, db)
    matching = f"FROM texts CROSS JOIN documents ON position = texts.rowid WHERE texts MATCH ? {filter_sql.conditions}"
    values = (match, *filter_sql.values)

    skipped = offset - offset % RANKED
    span = -(-(offset + limit - skipped) // RANKED) * RANKED
    scoring = f"SELECT {_SCORE}, date, position {matching} ORDER BY texts.rowid DESC LIMIT ? OFFSET ?"
    rows = db.execute(scoring, (*values, span + 1, skipped)).fetchall()
    exact, total = len(rows) <= span, skipped + min(len(rows), span)
    if skipped and not rows:
        [(total,)] = db.execute(f"SELECT count(*) {matching}", values)
    ranked = [
        position
        for first in range(0, min(len(rows), span), RANKED)
        for _, _, position in sorted(rows[first : first + RANKED], reverse=True)
    ]
    hits = _hits(log, ranked[offset - skipped :][:limit], wanted)
    following = offset + limit if offset + limit < total or not exact else None
    return SearchPage(text, total, exact, offset, following, hits, notes)


def _hits(log: Lines, positions: list[int], wanted: list[str]) -> list[Hit]:
    query = f"SELECT {COLUMNS}, id, title FROM documents JOIN sources ON key = source WHERE position = ?"
    rows = [row for position in positions for row in log.db.execute(query, (position,))]
    documents, found = Documents(log), [Document._make(row[:-2]) for row in rows]
    items = list(documents.as_indexed(found))
    all_words = f"{_IN_CURRENT_TEXT} ({' AND '.join(wanted)})"

    def earlier_text(document: Document) -> str:
        """The text that an item has lost, if it matches only with that."""
        matches_current = ("SELECT 1 FROM texts WHERE rowid = ? AND texts MATCH ?", document.position, all_words)
        return text if (text := documents.earlier(document)) and not log.value(*matches_current) else ""

    earlier = list(map(earlier_text, found))
    shown = [text for item, old in zip(items, earlier, strict=True) for text in (item.title, old or item.full_text)]
    texts = marked(shown, " OR ".join(wanted))
    return [
        Hit(
            id=document.stable_id,
            source_id=source_id,
            source=source or item.source_id,
            item_id=item.item_id,
            position=document.position,
            change=item.change,
            classification=None if item.change == BASELINE else document.classification,
            date=document.date,
            published=item.published,
            link=item.link,
            title=title,
            snippet=snippet(text),
            earlier=bool(old),
        )
        for (*_, source_id, source), document, item, old, title, text in zip(
            rows, found, items, earlier, texts[::2], texts[1::2], strict=True
        )
    ]


class _FilterSql:
    """The filters as SQL conditions, which decide what matches, and as facets, which only make the search quicker."""

    def __init__(self, db: sqlite3.Connection, filters: Filters) -> None:
        self._db = db
        self.conditions = ""
        self.values: list[str] = []
        self.facets: list[str] = []
        self.notes: list[str] = []
        if filters.sources:
            self._among("source", "s", [key for name in filters.sources for key in self._keys(_encodable(name))])
        if filters.classes:
            self._classes([_encodable(name).strip().lower().replace("_", "-") for name in filters.classes])
        if filters.positions:
            self.conditions += " AND texts.rowid BETWEEN {:d} AND {:d}".format(*filters.positions)
        if filters.since or filters.until:
            first = times.whole_seconds(times.stamp(filters.since)) if filters.since else "0000"
            last = times.whole_seconds(times.stamp(filters.until)) if filters.until else "9999-99"
            self.conditions += " AND date BETWEEN ? AND ?"
            self.values += [first, last]
            self._add_facets([facet("m", month) for month in self._known("m") if first[:7] <= month <= last[:7]])

    def _known(self, kind: str) -> list[str]:
        query = "SELECT substr(word, 3, length(word) - 3) FROM facets WHERE word GLOB ? AND items"
        return [bytes.fromhex(value).decode() for (value,) in self._db.execute(query, (facet(kind, "")[:-1] + "*",))]

    def _keys(self, name: str) -> list[int]:
        sources = self._db.execute("SELECT key, id, title, url FROM sources").fetchall()
        former = self._db.execute("SELECT source, id FROM former_ids").fetchall()
        for rows, column in ((sources, 1), (sources, 2), (sources, 3), (former, 1)):
            if keys := [row[0] for row in rows if row[column] and row[column].lower() == name.strip().lower()]:
                return keys
        ids = [row[1] for row in sources if row[1]]
        if "," in name and (parts := [part for part in name.split(",") if part.strip()]):
            return [key for part in parts for key in self._keys(part)]
        raise UsageError(f'the log has no source "{name}"; {suggest(name, ids) if ids else "it has none yet"}')

    def _classes(self, given: list[str]) -> None:
        """The rules are not in the log, so a class that nothing has yet cannot be called a mistake."""
        names, known = [part.strip() for name in given for part in name.split(",")], [*filter(None, self._known("c"))]
        for name in names:
            if known and name not in known:
                self.notes.append(f'no recorded item has the class "{name}"; {suggest(name, known)}')
        self._among("class", "c", names)

    def _among(self, column: str, kind: str, values: list[Any]) -> None:
        self.conditions += f" AND {column} IN (SELECT value FROM json_each(?))"
        self.values.append(orjson.dumps(values).decode())
        self._add_facets([facet(kind, value) for value in values])

    def _add_facets(self, facets: list[str]) -> None:
        query = "SELECT total(items) FILTER (WHERE word IN (SELECT value FROM json_each(?))), total(items) FROM facets"
        [(kept, total)] = self._db.execute(query, (orjson.dumps(facets).decode(),))
        if kept * _SELECTIVE < total / 3:  # Each item has three facets.
            self.facets.append("(" + " OR ".join(f'"{word}"' for word in facets or [facet("none", "")]) + ")")
