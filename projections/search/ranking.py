"""The order of matches: by BM25, and among equals the newest first."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from pyroaring import BitMap

from watchline.projections.search import texts
from watchline.projections.search.terms import COLUMNS, Term

# BM25 damps a count by the length of the whole item, so a long article's title needs this much to beat a short note.
_WEIGHTS = {"text": 1, "title": 100, "tags": 3, "author": 3, "links": 0.3, "earlier": 0.3, "facets": 0}
_K1 = 1.2
"""BM25's k1, with the value that FTS5 uses."""
MOST_COUNTED, MOST_COMPARED = 500_000, 50_000
"""To weigh a word, FTS5 counts every item that has it. For a phrase, it compares the words' places in every item that
has them all. These are the most items for which each is allowed. Beyond that, the score is estimated.
"""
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


class Ranking:
    """Ranks the matches of the wanted terms. Every match has the `required` terms, and a facet of each group."""

    def __init__(
        self,
        db: sqlite3.Connection,
        wanted: Sequence[Term],
        required: Sequence[Term],
        facets: texts.Facets,
        everything: BitMap,
    ) -> None:
        self._db = db
        self._required = required
        self._facets = facets
        self._sample = everything[-_SAMPLE:]
        self.too_common = [term for term in wanted if self._is_too_common(term, len(everything))]
        """The terms whose scores are only estimated."""
        self._scored = [term for term in wanted if term not in self.too_common]

    def best(self, batch: BitMap, count: int) -> list[int]:
        scores = dict.fromkeys(batch, 0.0)
        for row, score in chain(self._scores(batch), *(self._estimates(term, batch) for term in self.too_common)):
            scores[row] += score
        least = sorted(scores.values(), reverse=True)[:count][-1]
        query = "SELECT date, position FROM json_each(?) CROSS JOIN documents ON position = value"
        dates = self._db.execute(query, (str([row for row, score in scores.items() if score >= least]),))
        return [row for _, _, row in sorted(((scores[row], date, row) for date, row in dates), reverse=True)[:count]]

    def _scores(self, batch: BitMap) -> Iterator[tuple[int, float]]:
        """Yield rows with partial scores, which the caller adds up. That works because BM25 is a sum over the terms."""
        weights = ", ".join(str(_WEIGHTS[column]) for column in (*COLUMNS, "earlier", "facets"))
        parts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for term in self._scored:
            parts[term.table, " AND " if term in self._required else " OR "].append(term.expression)
        for (table, operator), expressions in parts.items():
            # The plus keeps SQLite from starting the search, and so BM25's count, again for each row.
            query = (
                f"SELECT rowid, -bm25({table}, {weights}) FROM {table}(?)"
                " WHERE rowid BETWEEN ? AND ? AND +rowid IN (SELECT value FROM json_each(?))"
            )
            expression = texts.narrowed(f"({operator.join(expressions)})", self._facets)
            yield from self._db.execute(query, (expression, batch.min(), batch.max(), str(list(batch))))

    def _is_too_common(self, term: Term, items: int) -> bool:
        most = MOST_COUNTED if len(term.words) == 1 else MOST_COMPARED
        words = [Term((word,)) for word in (term.words[:-1] if term.prefix else term.words)]
        if items <= most or not words:
            return False
        having = texts.matching_all(self._db, words, self._sample.min(), self._sample.max())
        return len(having) / len(self._sample) * items > most

    def _estimates(self, term: Term, batch: BitMap) -> Iterator[tuple[int, float]]:
        """BM25 as if each item were of average length and had the term once, with its rarity from the sample."""
        count = len(texts.matching(self._db, term, self._sample.min()) & self._sample)
        rarity = max(math.log((len(self._sample) - count + 0.5) / (count + 0.5)), 1e-6)
        having = batch if term in self._required else self._having(term, batch)
        titled = having if term.place == "title" else BitMap()
        if having and term.place == "anywhere":
            titled = self._having(term._replace(place="title"), having)
        for row in having:
            weight = _WEIGHTS["title" if row in titled else "text"]
            yield row, rarity * weight * (_K1 + 1) / (weight + _K1)

    def _having(self, term: Term, rows: BitMap) -> BitMap:
        """Which of these matching rows have the term."""
        rarer = [one for one in self._scored if one in self._required and one.table == term.table]
        return texts.matching_all(self._db, [term, *rarer], rows.min(), rows.max(), self._facets) & rows
