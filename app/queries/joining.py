"""Combining several typed queries into one."""

from watchline.app.queries.query import And, Node, Or, Query
from watchline.app.queries.syntax import only_excludes, parse


def unchecked(text: str) -> Query:
    """The query with its names as they were typed, whether or not they name anything."""
    return parse(text, lambda field, typed: [typed.lower() if field in ("is", "class") else typed])


def joined(*texts: str) -> str:
    """A query for what all the texts match. Each is rewritten, so that its stray bracket or quote affects no other."""
    if len(given := [text.strip() for text in texts if text.strip()]) < 2:
        return "".join(given)
    queries = list(map(unchecked, given))
    if empty := next((query for query in queries if not query.leaves), None):
        return empty.text
    return " ".join(_written(query.root) for query in queries)


def narrowed(base: str, text: str) -> str:
    """Like `joined`, but a lone `-word` excludes that word from `base`. With no `base`, it still looks for the word."""
    return joined(base, f"({text})" if base.strip() and only_excludes(text) else text)


def _written(node: Node) -> str:
    if isinstance(node, And):
        return " ".join(map(_written, node.parts))
    if isinstance(node, Or):
        return f"({' OR '.join(map(_written, node.parts))})"
    return f"-({node.typed})" if node.negated else node.typed
