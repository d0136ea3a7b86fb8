"""A word, phrase or prefix, and its FTS5 expression. Only folded words reach SQLite, so no text is a syntax error."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from watchline.projections.search.words import folded, link_text

Place = Literal["anywhere", "latest", "title", "author"]
"""Only `anywhere` includes what an item's earlier versions said."""

COLUMNS = ("text", "title", "tags", "author", "links")
"""The columns for an item's latest version.

The longest is first, since FTS5 stores the first column's words in fewer bytes.
"""

_FILTERS: dict[Place, str] = {"anywhere": "", "latest": "- earlier : ", "title": "title : ", "author": "author : "}
_BEFORE_VERSION = re.compile(r"(?<!\S)[vV]?(?=\d+\.\d)")


class Term(NamedTuple):
    words: tuple[str, ...]
    """The words must match side by side, in this order."""
    prefix: bool = False
    respelled: tuple[str, ...] = ()
    """Other words that match too: a link's with its percent-encoding, or a version's with or without its "v"."""
    place: Place = "anywhere"

    @property
    def table(self) -> str:
        """The table to search. A prefix needs the words as written, since no stem starts with `accessib`."""
        return "written" if self.prefix else "stems"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.place,) if self.place in COLUMNS else COLUMNS

    @property
    def phrases(self) -> str:
        """The term's FTS5 expression, for any column."""
        forms = (f'"{" ".join(words)}"{"*" * self.prefix}' for words in (self.words, self.respelled) if words)
        return f"({' OR '.join(forms)})"

    @property
    def expression(self) -> str:
        return f"({_FILTERS[self.place]}{self.phrases})"


def term_of(typed: str, place: Place, *, prefix: bool) -> Term:
    """Make a term from typed text.

    A link is tried with and without percent-encoding: links are indexed without it, but a text may quote one with it.
    A version is tried with and without a leading "v", since "v3" and "3" are indexed as different words.
    """
    written = link_text(typed)
    words, encoded = (tuple(folded(one).split()) for one in (unquote(written) if "/" in typed else written, written))
    toggled = _BEFORE_VERSION.sub(lambda mark: "" if mark[0] else "v", written)
    respelled = encoded if encoded != words else tuple(folded(toggled).split())
    return Term(words, prefix, respelled if respelled != words else (), place)
