"""The order of matches: by BM25, and among equals the newest first."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from pyroaring import BitMap

from watchline.projections.search import texts
from watchline.projections.search.terms import COLUMNS, Term

# BM25 damps a count by the length of the whole item, so a long article's title needs this much to beat a short note.
_WEIGHTS = {"text": 1, "title": 100, "tags": 3, "author": 3, "links": 0.3, "earlier": 0.3, "facets": 0}
_K1 = 1.2
"""BM25's constant, as FTS5 has it."""
MOST_COMPARED = 150_000
"""FTS5 weighs a phrase by comparing its words' places in every item that has them all. It may do so for this many."""
_SAMPLE = 1000
MOST_SORTED = 20_000
"""Among more matches than this, the newest are found sooner by going through all documents in order of date."""


def newest(db: sqlite3.Connection, matches: BitMap, offset: int, limit: int) -> list[int]:
    order = "ORDER BY date DESC, position DESC"
    if len(matches) > MOST_SORTED:
        rows = db.execute(f"SELECT position FROM documents {order}")
    else:
        among = "json_each(?) CROSS JOIN documents ON position = value"
        rows = db.execute(f"SELECT position FROM {among} {order} LIMIT ?", (str(list(matches)[::-1]), offset + limit))
    with closing(rows):
        return list(islice((row for (row,) in rows if row in matches), offset, offset + limit))


def ranked(
    db: sqlite3.Connection, batch: BitMap, terms: Sequence[Term], everything: BitMap, facets: texts.Facets
) -> list[int]:
    if not batch:
        return []
    scores: defaultdict[int, float] = defaultdict(float)
    sample, members = everything[-_SAMPLE:], str(list(batch))
    common = [term for term in terms if _is_too_common(db, term, sample, len(everything))]
    weights = ", ".join(str(_WEIGHTS[column]) for column in (*COLUMNS, "earlier", "facets"))
    for table in sorted({term.table for term in terms if term not in common}):
        wanted = " OR ".join(term.expression for term in terms if term.table == table and term not in common)
        # The plus keeps SQLite from starting the search, and so BM25's count, again for each row.
        query = (
            f"SELECT rowid, -bm25({table}, {weights}) FROM {table}(?)"
            " WHERE rowid BETWEEN ? AND ? AND +rowid IN (SELECT value FROM json_each(?))"
        )
        for row, score in db.execute(query, (texts.narrowed(f"({wanted})", facets), batch.min(), batch.max(), members)):
            scores[row] += score
    for term in common:
        for row, score in _estimates(db, term, batch, sample, facets):
            scores[row] += score
    dates = db.execute("SELECT date, position FROM json_each(?) CROSS JOIN documents ON position = value", (members,))
    return [row for _, _, row in sorted(((scores[row], date, row) for date, row in dates), reverse=True)]


def _is_too_common(db: sqlite3.Connection, term: Term, sample: BitMap, items: int) -> bool:
    if len(term.words) == 1 or items <= MOST_COMPARED:
        return False
    whole_words = dict.fromkeys(term.words[:-1] if term.prefix else term.words)
    having = sample.intersection(*(texts.matching(db, Term((word,)), sample.min()) for word in whole_words))
    return len(having) / len(sample) * items > MOST_COMPARED


def _estimates(
    db: sqlite3.Connection, term: Term, batch: BitMap, sample: BitMap, facets: texts.Facets
) -> Iterator[tuple[int, float]]:
    """BM25 as if each item were of average length and had the term once, with its rarity taken from the sample."""
    having = len(texts.matching(db, term, sample.min()) & sample)
    rarity = max(math.log((len(sample) - having + 0.5) / (having + 0.5)), 1e-6)
    in_title = term._replace(place="title") if term.place == "anywhere" else term
    titled = texts.matching(db, in_title, batch.min(), batch.max(), facets) if in_title.place == "title" else BitMap()
    for row in texts.matching(db, term, batch.min(), batch.max(), facets) & batch:
        weight = _WEIGHTS["title" if row in titled else "text"]
        yield row, rarity * weight * (_K1 + 1) / (weight + _K1)
