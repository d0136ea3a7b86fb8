"""The full-text tables. The index on disk has them for every item, and arriving items get them in memory."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

import orjson
from pyroaring import BitMap

from watchline.projections.search.terms import COLUMNS, Term
from watchline.projections.search.words import RESERVED, TOKENIZERS, folded

_ALL_COLUMNS = ", ".join((*COLUMNS, "earlier", "facets"))
LAST_ROW = 2**32 - 1

Facets = Sequence[Sequence[str]]

TABLES = "".join(
    f"""
CREATE VIRTUAL TABLE {table} USING fts5({_ALL_COLUMNS}, content = '', tokenize = '{tokenizer}');
INSERT INTO {table} ({table}, rank) VALUES ('hashsize', 8000000);
"""
    for table, tokenizer in TOKENIZERS.items()
)
"""These tables keep no text, so to delete a row, its words must be given again."""


def facet(kind: str, value: object) -> str:
    """A word that only the items of one source or month have, so that a search can pass over the others."""
    return f"{RESERVED}{kind}{str(value).encode(errors='replace').hex()}0"  # No stemmer touches a final digit.


def row_of(texts: Mapping[str, str], earlier: Iterable[str] = (), facets: Iterable[str] = ()) -> dict[str, str]:
    """The folded row to index. Earlier texts get a separator, so that no phrase matches across two of them."""
    row = {column: folded(text) for column, text in texts.items()}
    return row | {"earlier": f" {RESERVED} ".join(map(folded, earlier)), "facets": " ".join(facets)}


def write(db: sqlite3.Connection, table: str, rowid: int, row: Mapping[str, str], *, delete: bool = False) -> None:
    statement = f"INSERT INTO {table} ({table}, rowid, {', '.join(row)}) VALUES (?, ?{', ?' * len(row)})"
    db.execute(statement, ("delete" if delete else None, rowid, *row.values()))


def narrowed(expression: str, facets: Facets) -> str:
    """The FTS5 expression, narrowed to the rows that have a facet of each group."""
    return " AND ".join((expression, *("(" + " OR ".join(f'"{word}"' for word in group) + ")" for group in facets)))


def matching(db: sqlite3.Connection, term: Term, first: int = 0, last: int = LAST_ROW, facets: Facets = ()) -> BitMap:
    """The rows from `first` to `last` that have the term.

    FTS5 reads on to its next match, so ask for few, wide spans.
    """
    return matching_all(db, [term], first, last, facets)


def matching_all(db: sqlite3.Connection, terms: Sequence[Term], first: int, last: int, facets: Facets = ()) -> BitMap:
    """The rows that have all the terms, which must be of one table. FTS5 skips the rows that lack the rarest."""
    query = f"SELECT json_group_array(rowid) FROM {terms[0].table}(?) WHERE rowid BETWEEN ? AND ?"
    [(rows,)] = db.execute(query, (narrowed(" AND ".join(term.expression for term in terms), facets), first, last))
    return BitMap(orjson.loads(rows))
