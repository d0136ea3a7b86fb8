"""What `items` or `text` picks in a document, and whether finding nothing means that there is nothing. Pure."""

from collections.abc import Callable, Iterator, Sequence

from jsonpath_rfc9535 import JSONPathNode, JSONPathQuery
from jsonpath_rfc9535.filter_expressions import (
    ComparisonExpression,
    Expression,
    FunctionExtension,
    LogicalExpression,
    RelativeFilterQuery,
)
from jsonpath_rfc9535.segments import JSONPathChildSegment, JSONPathSegment
from jsonpath_rfc9535.selectors import FilterSelector, NameSelector

_KEYS_NAMED = 12


class NoMatchError(Exception):
    """A path matches nothing usable. The message continues a sentence that starts with the path."""


def found_by(path: JSONPathQuery, document: object) -> list[JSONPathNode]:
    """The path's matches. Having none is a NoMatchError, unless the path reaches an empty or fully filtered list."""
    nodes = [JSONPathNode(value=document, location=(), parent=None, root=document)]  # type: ignore[arg-type]
    for segment in path.segments:
        if not (found := list(segment.resolve(nodes))):
            if not _is_truly_empty(segment, nodes):
                raise NoMatchError(f"matches nothing, as {nodes[0].path()} is {described(nodes[0].value)}")
            return []
        nodes = found
    return nodes


def items_in(path: JSONPathQuery, document: object, is_item: Callable[[object], bool]) -> list[JSONPathNode]:
    """The items that a path selects. A named array or object gives its members, unless the object is itself an item."""
    nodes = found_by(path, document)
    is_named = not path.segments or all(isinstance(one, NameSelector) for one in path.segments[-1].selectors)
    if nodes and (is_named or path.singular_query()):
        if all(node.value is None for node in nodes):
            raise NoMatchError("is null, which may mean an empty list or a fault")
        if is_named and path.singular_query() and not _is_container(nodes[0].value):
            raise NoMatchError(f"is {described(nodes[0].value)} and not a list; for one value, use text")
        nodes = [one for node in nodes for one in _members(node, is_named and path.singular_query(), is_item)]
    are_root_members = not (path.segments and path.singular_query()) and any(len(one.location) == 1 for one in nodes)
    if document == {} or (are_root_members and _has_own_fields(document)):
        raise NoMatchError(f"matches no list, as $ is {described(document)}")
    return [node for node in nodes if node.value is not None]


def array_in(document: dict[str, object]) -> str:
    """A path to suggest for `items`: that of the longest array among the document's members."""
    sizes = {key: len(value) for key, value in document.items() if isinstance(value, list)}
    return f"$.{max(sizes, key=sizes.__getitem__, default='data')}"


def stated_error(document: object) -> object:
    """The error that a reply reports although its status was 200, or None if it reports none."""
    if not isinstance(document, dict):
        return None
    said = next(filter(None, map(document.get, ("error", "errors", "Error", "error_message", "errorMessage"))), None)
    has_failed = document.get("ok") is False or document.get("success") is False
    if said or has_failed or document.get("status") in ("error", "fail", "failed", "ERROR"):
        return said if isinstance(said, dict | list) else document
    return None


def described(value: object) -> str:
    if isinstance(value, dict) and value:
        return f"an object with {keys_of(value)}"
    kinds = {dict: "an empty object", list: "an array", str: "a string", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


def keys_of(value: dict[str, object]) -> str:
    return ", ".join(list(value)[:_KEYS_NAMED]) + (", …" if len(value) > _KEYS_NAMED else "")


def _is_container(value: object) -> bool:
    return isinstance(value, dict | list)


def _has_own_fields(value: object) -> bool:
    """Whether the value is one record, such as `{"message": "Try later"}`, rather than a mapping of records."""
    return isinstance(value, dict) and not all(one is None or _is_container(one) for one in value.values())


def _members(node: JSONPathNode, is_only: bool, is_item: Callable[[object], bool]) -> list[JSONPathNode]:
    value = node.value
    if isinstance(value, list):
        return [node.new_child(one, number, node) for number, one in enumerate(value)]
    if isinstance(value, dict) and is_only and not (_has_own_fields(value) and is_item(value)):
        return [node.new_child(one, key, node) for key, one in value.items()]
    return [node]


def _is_truly_empty(segment: JSONPathSegment, nodes: Sequence[JSONPathNode]) -> bool:
    if not isinstance(segment, JSONPathChildSegment) or any(isinstance(one, NameSelector) for one in segment.selectors):
        return False
    filters = [one.expression.expression for one in segment.selectors if isinstance(one, FilterSelector)]
    values = [node.value for node in nodes]
    lists = [one for one in values if isinstance(one, list)]
    lists += [list(one.values()) for one in values if isinstance(one, dict) and not _has_own_fields(one) and filters]
    members = [member for one in lists for member in one]
    for compared in (query for one in filters for query in _compared(one)):
        if members and not any(compared.query.find_one(member) for member in members):
            raise NoMatchError(f"filters by {compared}, which no item has: the first is {described(members[0])}")
    return bool(lists) or {} in values


def _compared(expression: Expression) -> Iterator[RelativeFilterQuery]:
    """The fields whose values a filter compares. A field that is only tested for existence may rightly be missing."""
    if isinstance(expression, LogicalExpression):
        yield from _compared(expression.left)
        yield from _compared(expression.right)
    elif isinstance(expression, ComparisonExpression | FunctionExtension):
        sides = expression.args if isinstance(expression, FunctionExtension) else (expression.left, expression.right)
        yield from (one for one in sides if isinstance(one, RelativeFilterQuery))
