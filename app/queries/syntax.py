"""From typed text to a query. Whatever is not well-formed is ordinary text, so no text is a syntax error."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from watchline.app.queries.query import And, Filter, Node, Or, Query, Words
from watchline.events.errors import UsageError
from watchline.projections.search.terms import Place, term_of

FIELDS = ("source", "folder", "kind", "class", "label", "author", "title", "is")
SYNTAX = (
    'Words, "a phrase", prefix*, -excluded, OR, (brackets), and the fields source:, folder:, kind:, class:, label:, '
    "author:, title: and is:new|edited|unread|starred|done|muted."
)
MOST_CHARS, MOST_TERMS, MOST_DEPTH = 10_000, 200, 20
QUOTES = re.compile('["“”„«»]')

Resolve = Callable[[str, str], Sequence[str]]
"""Gives the names that a field's typed value stands for, or raises UsageError."""

_PLACES: dict[str, Place] = {"title": "title", "author": "author"}
_PIECE = re.compile(
    rf'(?P<minus>(?<!\))-(?=[\w"“„«(]))?(?:(?P<field>(?ai:{"|".join(FIELDS)})):(?=[^\s:)]))?'
    r'(?:(?P<open>\()|["“„«](?P<phrase>[^"“”«»]*)["”“»](?P<star>\*)?|(?P<word>OR(?=[("“„«])|\S+))'
)
_ENDS_IN_STAR = re.compile(r"[^*]*\w\*")
_NEEDS_QUOTES = re.compile(r"^\W|^OR\b|[()]")


class _Token(NamedTuple):
    kind: Literal["(", ")", "word", "phrase"]
    text: str = ""
    field: str = ""
    minus: bool = False
    prefix: bool = False


_CLOSE, _OR = _Token(")"), _Token("word", "OR")


def parse(text: str, resolve: Resolve) -> Query:
    if len(text) > MOST_CHARS:
        raise UsageError(f"the query has {len(text):,} characters; keep it to {MOST_CHARS:,}")
    tokens = list(_tokens(text := text.encode(errors="replace").decode()))
    if (count := sum(token.kind in ("word", "phrase") and token != _OR for token in tokens)) > MOST_TERMS:
        raise UsageError(f"the query has {count:,} words, phrases and fields; keep it to {MOST_TERMS}")
    if _only_excludes(tokens):
        # With nothing to exclude from, `-webkit-box` is what is looked for.
        tokens = [token._replace(minus=False, kind="phrase" if token.text == "OR" else token.kind) for token in tokens]
    parser = _Parser(tokens, resolve)
    if not (root := parser.group("", negated=False)):
        parser.notes.append("the query has no letter or digit to look for")
    return Query(text, root or Or(()), tuple(dict.fromkeys(parser.notes)))


def only_excludes(text: str) -> bool:
    """Whether every word of the text has a minus. Such a query looks for the words instead of excluding them."""
    return _only_excludes(list(_tokens(text)))


def _only_excludes(tokens: Sequence[_Token]) -> bool:
    if any(token.field or token.kind == "(" for token in tokens):
        return False
    return {token.minus for token in tokens if term_of(token.text, "anywhere", prefix=False).words} == {True}


def _tokens(text: str) -> Iterator[_Token]:
    depth = at = 0
    while piece := _PIECE.search(text, at):
        at, field, minus = piece.end(), (piece["field"] or "").lower(), bool(piece["minus"])
        if piece["open"]:
            if (depth := depth + 1) > MOST_DEPTH:
                raise UsageError(f"the query has brackets more than {MOST_DEPTH} deep; close or remove some")
            yield _Token("(", "", field, minus)
        elif not (word := piece["word"]):
            yield _Token("phrase", piece["phrase"], field, minus, bool(piece["star"]))
        else:
            end = _closing_bracket(word) if depth else len(word)
            if end:
                yield _Token("word", word[:end], field, minus, bool(_ENDS_IN_STAR.fullmatch(word[:end])))
            if end < len(word):
                depth, at = depth - 1, piece.start("word") + end + 1
                yield _CLOSE


def _closing_bracket(word: str) -> int:
    """The index of the first ")" that closes no "(" within the word, unlike `foo()`. The word's length if none."""
    depth = 0
    for bracket in re.finditer("[()]", word):
        if (depth := depth + (1 if bracket[0] == "(" else -1)) < 0:
            return bracket.start()
    return len(word)


class _Parser:
    def __init__(self, tokens: Sequence[_Token], resolve: Resolve) -> None:
        self._ahead = [_CLOSE, *reversed(tokens)]
        self._resolve = resolve
        self.notes: list[str] = []

    def group(self, field: str, *, negated: bool) -> Node | None:
        """Parse up to the closing bracket or the end. A minus before the group is carried down to its leaves."""
        alternatives: list[list[Node]] = [[]]
        while (token := self._ahead.pop() if len(self._ahead) > 1 else _CLOSE) != _CLOSE:
            if token == _OR and alternatives[-1] and self._ahead[-1] != _CLOSE:
                alternatives.append([])
                continue
            token = token._replace(field=token.field or field, minus=token.minus != negated)
            if node := self.group(token.field, negated=token.minus) if token.kind == "(" else self._leaf(token):
                alternatives[-1].append(node)
        either, both = (And, Or) if negated else (Or, And)
        return _joined(either, [_joined(both, parts) for parts in alternatives])

    def _leaf(self, token: _Token) -> Node | None:
        if token.field and token.field not in _PLACES:
            filters = [Filter(token.field, name, token.minus) for name in self._resolve(token.field, token.text)]
            return _joined(And if token.minus else Or, filters)
        place = _PLACES.get(token.field, "latest" if token.minus else "anywhere")
        text = token.text.lstrip("<(")
        if not (term := term_of(text, place, prefix=token.prefix)).words:
            return None
        if token.kind == "word" and (note := _note_on(text)):
            self.notes.append(note)
        if token.kind == "phrase" or _NEEDS_QUOTES.search(token.text):
            text = f'"{QUOTES.sub(" ", text).strip(" *")}"{"*" * token.prefix}'
        return Words(term, f"{token.field}:{text}" if token.field else text, token.minus)


def _note_on(word: str) -> str:
    if word == "OR":
        return "OR is an ordinary word here, since it does not stand between two things to look for"
    if word in ("AND", "NOT"):
        return f"{word} is an ordinary word here; every word must match, and -word excludes"
    if word.endswith(":") and word[:-1].lower() in FIELDS:
        return f"{word} is an ordinary word here; to filter by it, leave out the space after the colon"
    return ""


def _joined(kind: type[And | Or], nodes: Sequence[Node | None]) -> Node | None:
    parts = dict.fromkeys(part for node in nodes if node for part in (node.parts if isinstance(node, kind) else [node]))
    return kind(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)
