"""From any typed text to an FTS5 expression. Only folded words reach SQLite, so no text is a syntax error."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from watchline.projections.search.words import TOKENIZER, folded, link_text

MAX_TERMS = 100
_MAX_COMPLETIONS = 2000
_MAX_STEMS = 40
_PIECE = re.compile(r'(?P<minus>-(?=[\w"“„«]))?(?:["“„«](?P<phrase>[^"“”«»]*)["”“»](?P<star>\*)?|(?P<word>\S+))')
_ENDS_IN_STAR = re.compile(r"[^*]*\w\*")


class Term(NamedTuple):
    words: tuple[str, ...]
    """They must match side by side, in this order."""
    prefix: bool = False
    encoded: tuple[str, ...] = ()
    """The words of a link with its percent-encoding, if they differ."""


@dataclass(frozen=True)
class SearchQuery:
    wanted: list[Term]
    excluded: list[Term]
    notes: list[str]
    """Warnings for a query that may have been meant another way."""


def parse(text: str) -> SearchQuery:
    wanted: dict[Term, None] = {}
    excluded: dict[Term, None] = {}
    for piece in _PIECE.finditer(text):
        typed = piece["word"] or piece["phrase"]
        prefix = bool(_ENDS_IN_STAR.fullmatch(typed) if piece["word"] else piece["star"])
        if (term := _term(typed.lstrip("<(") if piece["word"] else typed, prefix)).words:
            (excluded if piece["minus"] else wanted)[term] = None
    notes = []
    if not wanted:
        # With nothing to exclude from, `-webkit-box` is what is looked for.
        wanted, excluded = excluded, {}
    if not wanted:
        notes.append("the query has no letter or digit to look for")
    if max(len(wanted), len(excluded)) > MAX_TERMS:
        notes.append(f"only the first {MAX_TERMS} words of the query count")
    if operator := re.search(r"\S\s+(AND|OR|NOT)\s+\S", text):
        notes.append(f"{operator[1]} is an ordinary word here; every word must match, and -word excludes")
    return SearchQuery(list(wanted)[:MAX_TERMS], list(excluded)[:MAX_TERMS], notes)


def _term(typed: str, prefix: bool) -> Term:
    """Links are indexed without percent-encoding, but a text may quote one with it."""
    written = link_text(typed)
    words, encoded = (tuple(folded(one).split()) for one in (unquote(written) if "/" in typed else written, written))
    return Term(words, prefix, encoded if encoded != words else ())


def expression(term: Term, db: sqlite3.Connection) -> str:
    """The index holds stems, and `accessib*` starts none: a prefix is completed from the words as they were written."""
    if term.encoded:
        return f"({' OR '.join(expression(Term(words, term.prefix), db) for words in (term.words, term.encoded))})"
    if not term.prefix:
        return f'"{" ".join(term.words)}"'
    *before, start = term.words
    query = "SELECT word FROM words WHERE word >= ? AND word < ? LIMIT ?"
    words = [word for (word,) in db.execute(query, (start, f"{start}\U0010ffff", _MAX_COMPLETIONS))]
    stems, endings = _by_stem(words or [start]), []
    if len(stems) > _MAX_STEMS or len(words) == _MAX_COMPLETIONS:
        stems, endings = {stem: word for stem, word in stems.items() if not stem.startswith(start)}, [(start, "*")]
    endings += [(word, "") for word in stems.values()]
    return "(" + " OR ".join(f'"{" ".join([*before, word])}"{star}' for word, star in endings) + ")"


def _by_stem(words: list[str]) -> dict[str, str]:
    """One of the words for each of their stems."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, tokenize = '{TOKENIZER}')")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(words))
        # A stem may end inside a character.
        found = db.execute("SELECT CAST(term AS BLOB), doc FROM stems")
        return {stem.decode(errors="replace"): words[number] for stem, number in found}
