"""A query as a tree, and what can be said of it without any item. Only its leaves are negated."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from watchline.app.config.whitelist.reader import BETWEEN_FOLDERS
from watchline.events.item_events import SKIP
from watchline.events.sources import Source
from watchline.projections.search.terms import Term

BASELINE = "baseline"
"""Stands for the class of an item that was recorded silently."""

_ON_ARRIVAL = {("is", "unread"): True, ("is", "starred"): False, ("is", "done"): False, ("class", BASELINE): False}


@dataclass(frozen=True)
class Words:
    term: Term
    typed: str
    """The words as typed, with their field and without their minus."""
    negated: bool = False


@dataclass(frozen=True)
class Filter:
    field: str
    value: str
    negated: bool = False

    @property
    def typed(self) -> str:
        is_plain = not any(char.isspace() or char in "()" for char in self.value)
        return f"{self.field}:{self.value}" if is_plain else f'{self.field}:"{self.value}"'

    def has(self, source: Source) -> bool | None:
        """Whether all of the source's items have this filter's value. None if that depends on the item."""
        match self.field:
            case "source":
                return source.id == self.value
            case "kind":
                return source.kind == self.value
            case "folder":
                return (
                    (source.folder + BETWEEN_FOLDERS).casefold().startswith((self.value + BETWEEN_FOLDERS).casefold())
                )
        return None


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


Leaf = Words | Filter
Node = Leaf | And | Or


@dataclass(frozen=True)
class Query:
    text: str
    root: Node
    """An `Or` of no parts, if the text has nothing to look for."""
    notes: tuple[str, ...] = ()
    """Warnings for a text that may have been meant another way."""

    @cached_property
    def leaves(self) -> list[Leaf]:
        return list(_leaves(self.root))

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(leaf.term for leaf in self.leaves if isinstance(leaf, Words)))

    @property
    def wanted_terms(self) -> list[Term]:
        return list(dict.fromkeys(leaf.term for leaf in self.leaves if isinstance(leaf, Words) and not leaf.negated))

    @property
    def required_terms(self) -> list[Term]:
        """The terms that every match must have."""
        parts = self.root.parts if isinstance(self.root, And) else [self.root]
        return list(dict.fromkeys(part.term for part in parts if isinstance(part, Words) and not part.negated))

    def values(self, field: str) -> list[str]:
        """The values that the query names for a field, even to exclude them. A source is given by its id."""
        return list(dict.fromkeys(one.value for one in self.leaves if isinstance(one, Filter) and one.field == field))

    @property
    def asks_for_skipped(self) -> bool:
        return Filter("class", SKIP) in self.leaves or self.asks_for_muted

    @property
    def asks_for_muted(self) -> bool:
        return Filter("is", "muted") in self.leaves

    @property
    def uses_marks(self) -> bool:
        return not {"unread", "starred", "done"}.isdisjoint(self.values("is"))

    @property
    def can_match_on_arrival(self) -> bool:
        """Whether it can match an item that has just arrived, which is unread, and not starred, done or baseline."""
        return _can_match(self.root, lambda leaf: _ON_ARRIVAL.get((leaf.field, leaf.value)))

    def possible_sources(self, sources: Iterable[Source]) -> list[Source]:
        """The sources whose items the query could ever match."""

        def is_possible(source: Source) -> bool:
            return _can_match(self.root, lambda leaf: leaf.has(source))

        return list(filter(is_possible, sources))


def as_text(leaves: Sequence[Leaf]) -> str:
    """The text of a query that asks for all of these leaves."""
    if all(isinstance(leaf, Words) and leaf.negated and leaf.term.place == "latest" for leaf in leaves):
        return " ".join(f"-({leaf.typed})" for leaf in leaves)  # Without the brackets, they would be looked for.
    return " ".join("-" * leaf.negated + leaf.typed for leaf in leaves)


def _leaves(node: Node) -> Iterator[Leaf]:
    if isinstance(node, And | Or):
        for part in node.parts:
            yield from _leaves(part)
    else:
        yield node


def _can_match(node: Node, known: Callable[[Filter], bool | None]) -> bool:
    if isinstance(node, And | Or):
        return (all if isinstance(node, And) else any)(_can_match(part, known) for part in node.parts)
    return isinstance(node, Words) or known(node) != node.negated
