"""Where a query matched in a hit's text. The index keeps no text, so a page of hits is indexed again, in memory."""

import re
import sqlite3
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from watchline.projections.search.terms import Term
from watchline.projections.search.words import TOKENIZERS, folded, offsets
from watchline.text.escaping import one_line

SNIPPET_CHARS = 200
_LEAD = 50
_MARKED = re.compile("\x01([^\x02]*)\x02")


@dataclass(frozen=True)
class Marked:
    text: str
    """Plain text on one line. The code that shows it must escape it."""
    matches: list[tuple[int, int]]
    """Each match is `text[start:end]`. They are in order, and do not overlap."""


def marked(texts: Sequence[str], terms: Sequence[Term]) -> list[Marked]:
    texts = [unicodedata.normalize("NFC", " ".join(one_line(text).split())) for text in texts]
    found: list[list[tuple[int, int]]] = [[] for _ in texts]
    with closing(sqlite3.connect(":memory:")) as db:
        for table in {term.table for term in terms}:
            db.execute(f"CREATE VIRTUAL TABLE {table} USING fts5(text, tokenize = '{TOKENIZERS[table]}')")
            db.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", enumerate(map(folded, texts)))
            query = f"SELECT rowid, highlight({table}, 0, char(1), char(2)) FROM {table}(?)"
            for number, text in db.execute(query, (" OR ".join(one.phrases for one in terms if one.table == table),)):
                found[number] += _ranges(texts[number], text)
    return [Marked(text, _merged(ranges)) for text, ranges in zip(texts, found, strict=True)]


def _ranges(text: str, highlighted: str) -> Iterator[tuple[int, int]]:
    starts = offsets(text)
    for number, match in enumerate(_MARKED.finditer(highlighted)):
        first = match.start() - 2 * number
        last = first + len(match[1]) + match[1].endswith("\ue001")  # The second plus of C++ folds to a space.
        yield bisect_right(starts, first) - 1, bisect_left(starts, last)


def _merged(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def snippet(whole: Marked) -> Marked:
    """The part of the text that shows the most different matches, cut between words where possible."""
    text, matches = whole.text, whole.matches
    if len(text) <= SNIPPET_CHARS:
        return whole

    def variety(number: int) -> int:
        near = matches[number : bisect_left(matches, (matches[number][0] + SNIPPET_CHARS - _LEAD, 0))]
        return len({text[start:end].casefold() for start, end in near})

    first, last = matches[max(range(len(matches)), key=variety)] if matches else (0, 0)
    start = max(0, min(first - _LEAD, len(text) - SNIPPET_CHARS))
    if start and (space := text.find(" ", start - 1, min(first, start + 20))) >= 0:
        start = space + 1
    end = min(len(text), start + SNIPPET_CHARS)
    if end < len(text) and (space := text.rfind(" ", max(last, end - 20), end + 1)) >= 0:
        end = space
    before, after = "…" * bool(start), "…" * (end < len(text))
    shift = len(before) - start
    inside = [(max(a, start) + shift, min(b, end) + shift) for a, b in matches if a < end and b > start]
    return Marked(before + text[start:end] + after, inside)
