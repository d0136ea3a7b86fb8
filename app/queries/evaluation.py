"""Which items a query matches, given what each of its leaves matches. The index and arriving items share this."""

from collections.abc import Callable

from pyroaring import BitMap

from watchline.app.queries.names import Names
from watchline.app.queries.query import BASELINE, And, Filter, Leaf, Node, Or
from watchline.projections.inbox import sets
from watchline.projections.inbox.views import Views

Having = Callable[[Leaf, BitMap], BitMap]
"""Gives the items that have a leaf's words or value, ignoring negation. It need only be right for the items passed."""


def matching(node: Node, among: BitMap, having: Having) -> BitMap:
    if not among:
        return among
    if isinstance(node, And):
        for part in sorted(node.parts, key=lambda part: not isinstance(part, Filter)):  # Filters cost least.
            among = matching(part, among, having)
        return among
    if isinstance(node, Or):
        return sets.union(matching(part, among, having) for part in node.parts)
    return among - having(node, among) if node.negated else among & having(node, among)


def by_reason(node: Node, among: BitMap, having: Having) -> dict[tuple[Leaf, ...], BitMap]:
    """What `matching` gives, split by the leaves that made each item match. In an OR, the first that matches counts."""
    found: dict[tuple[Leaf, ...], BitMap] = {}
    if not (among := matching(node, among, having)):
        return found
    if isinstance(node, Or):
        for part in node.parts:
            found |= (reasons := by_reason(part, among, having))
            among = among - sets.union(reasons.values())
        return found
    if not isinstance(node, And):
        return {(node,): among}
    found[()] = among
    for part in node.parts:
        found = {
            (*leaves, *more): items
            for leaves, so_far in found.items()
            for more, items in by_reason(part, so_far, having).items()
        }
    return found


class FieldSets:
    """The inbox's entries that have a filter's value, for one person."""

    def __init__(self, views: Views, names: Names) -> None:
        self._views = views
        self._names = names
        self._found: dict[tuple[str, str], BitMap] = {}

    def __getitem__(self, leaf: Filter) -> BitMap:
        if (key := (leaf.field, leaf.value)) not in self._found:
            self._found[key] = self._entries(leaf)
        return self._found[key]

    def _entries(self, leaf: Filter) -> BitMap:
        views = self._views
        match leaf.field, leaf.value:
            case "class", name:
                return views.of_class(name) | views.sets[sets.BASELINE] if name == BASELINE else views.of_class(name)
            case "source", name:
                return views.of_sources([self._names.keys.get(name)])
            case "label", name:
                return views.sets[sets.LABELLED + name]
            case "is", "new":
                return views.current - views.sets[sets.BASELINE] - views.sets[sets.EDITED]
            case "is", "edited":
                return views.sets[sets.EDITED]
            case "is", "muted":
                return views.muted
            case "is", "unread":
                return views.with_skipped("unread")
            case "is", "starred":
                return views.with_skipped("starred")
            case "is", "done":
                return views.with_skipped("done")
        return views.of_sources(self._names.keys.get(source.id) for source in filter(leaf.has, self._names.sources))
