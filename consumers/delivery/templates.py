"""A route's own template: a small part of Jinja2, in its sandbox, with a budget of time and memory.

Nothing can be called, imported or multiplied. What is left can grow only through a filter, `+`, `~` or a loop, and
each of those is charged to the budget.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from typing import Any, cast

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes, pass_context
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from watchline.consumers.delivery.content import Line, Paragraph, Span, joined, line_of, plain
from watchline.consumers.delivery.variables import ALSO_IN, EMPTY, Address, Values
from watchline.events.errors import suggest
from watchline.text.escaping import one_line
from watchline.text.headings import cut

logger = logging.getLogger(__name__)

_LONGEST_SOURCE = 10_000
_LONGEST_OUTPUT = 100_000
_MOST_CHARS = 2_000_000
"""The limit on all the text that one rendering builds, whether or not it is output."""
_SECONDS_A_MESSAGE, _SECONDS_AN_ITEM = 0.25, 0.001

_FILTERS = "capitalize default first join last length lower map replace title trim truncate upper"
_TESTS = "even odd"
_ATTRIBUTES = (*ALSO_IN, "first", "last", "index", "length")
_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.For, nodes.Assign, nodes.Name, nodes.Const, nodes.List),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.Filter, nodes.Test, nodes.Keyword, nodes.CondExpr),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Add, nodes.Sub, nodes.Neg, nodes.Concat),
)
_REFUSED = {"Call": "a call", "Mul": "*", "Pow": "**", "Mod": "%", "Div": "/", "FloorDiv": "//"}

# In the output, each value stands between two fences, after a letter for its kind. No value contains a fence.
_FENCE = "\0"


class _RefusedError(Exception):
    pass


@dataclass
class _Budget:
    deadline: float
    chars: int = _MOST_CHARS

    def spend(self, chars: int) -> None:
        self.chars -= chars
        if self.chars < 0:
            raise _RefusedError("it makes too much text")
        if time.thread_time() > self.deadline:
            raise _RefusedError("it takes too long")


_budget: ContextVar[_Budget] = ContextVar("budget")


def _charged(value: Any) -> Any:
    value = list(value) if isinstance(value, Iterator) else value
    _budget.get().spend(len(value) if isinstance(value, str) else 1)
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _charged(member)
    return value


def _steps(members: Iterable[object]) -> Iterator[object]:
    for member in members:
        _budget.get().spend(1)
        yield member


def _metered(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(apply)
    def metered(*arguments: Any, **keywords: Any) -> Any:
        if name in ("join", "replace"):
            # These filters may repeat an argument for each member or letter, so charge the budget before they run.
            _, value, *rest = arguments
            sizes = [len(str(one)) for one in (*rest, *keywords.values())]
            repeats = str(value).count(str(rest[0])) if name == "replace" and rest else len(value)
            _budget.get().spend(repeats * max(sizes, default=0))
        return _charged(apply(*arguments, **keywords))

    return metered


class _Usual(str):
    """The default text of a message. It keeps its links if the template prints it unchanged."""

    lines: Paragraph


def _fenced_span(span: Span) -> str:
    return f"{_FENCE}{'a' if span.style == 'address' else 't'}{one_line(span.marked())}{_FENCE}"


@pass_context
def _fenced(_: object, value: object) -> str:
    if isinstance(value, Address):
        return _fenced_span(Span(value, "address"))
    if isinstance(value, _Usual):
        return joined([value.lines], partial(plain, escaped=_fenced_span))
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        value = ", ".join(value)
    if not isinstance(value, str | int | float | Undefined):
        raise _RefusedError("it prints something that is neither text nor a number")
    return "\n".join(_fenced_span(Span(line)) for line in str(value).split("\n"))


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("+")

    def __init__(self) -> None:
        options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "optimized": False}
        super().__init__(undefined=StrictUndefined, finalize=_fenced, **options)
        self.globals.clear()
        self.filters = {name: _metered(name, self.filters[name]) for name in _FILTERS.split()}
        self.filters |= {"_charged": _charged, "_steps": _steps}

    def call_binop(self, context: object, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, list):
            raise _RefusedError("+ adds only numbers or texts")
        return _charged(left + right)

    def getitem(self, obj: Any, argument: Any) -> Any:
        """Look up data only, never a Python attribute."""
        is_field = isinstance(obj, dict | LoopContext) and argument in _ATTRIBUTES
        if is_field or isinstance(argument, int):
            return super().getitem(obj, argument)
        return self.undefined(obj=obj, name=argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("_steps", node.iter)
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("_charged", part) for part in node.nodes]
        return _through("_charged", node) if isinstance(node, nodes.Getitem | nodes.Compare) else node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno, environment=node.environment)


def _fault(node: nodes.Node) -> str:
    if not isinstance(node, _ALLOWED) or any(
        getattr(node, part, None) for part in ("recursive", "dyn_args", "dyn_kwargs")
    ):
        kind = type(node).__name__
        what = _REFUSED.get(kind, "this" if isinstance(node, _ALLOWED) else f'"{kind.lower()}"')
        return f"{what} is not allowed; use variables, filters, if, for and set"
    if isinstance(node, nodes.List) and not all(isinstance(one, nodes.Const) for one in node.items):
        return 'a list may hold only constants, as in ["a", "b"]'
    for kind_of, word, name, known in (
        (nodes.Filter, "filter", "name", _FILTERS.split()),
        (nodes.Test, "test", "name", _TESTS.split()),
        (nodes.Getattr, "field", "attr", _ATTRIBUTES),
    ):
        if isinstance(node, kind_of) and (written := getattr(node, name)) not in known:
            return f'there is no {word} "{written}"; {suggest(written, known)}'
    return ""


@lru_cache(256)
def compiled(source: str) -> Template:
    """Check and compile a template. A mistake raises ValueError, with the template's line and a fix."""
    if len(source) > _LONGEST_SOURCE:
        raise ValueError(f"it is longer than {_LONGEST_SOURCE:,} characters; shorten it")
    sandbox = _Sandbox()
    try:
        tree = sandbox.parse(source.replace(_FENCE, ""))
        for node in tree.find_all(nodes.Node):
            if fault := _fault(node):
                raise TemplateSyntaxError(fault, node.lineno or 1)
        unknown = meta.find_undeclared_variables(tree) - EMPTY.keys()
        names = list(tree.find_all(nodes.Name))
        unknown -= {node.name for node in names if node.ctx == "store"}
        for node in (node for node in names if node.name in unknown or node.name == "self"):
            raise TemplateSyntaxError(f'there is no variable "{node.name}"; {suggest(node.name, EMPTY)}', node.lineno)
        return sandbox.from_string(cast(nodes.Template, _Metering().visit(tree)))
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None
    except (RecursionError, SyntaxError, MemoryError):  # Python itself allows only twenty nested loops.
        raise ValueError("it is nested too deeply; simplify it") from None


class Templated:
    """Words one message with a template. After a failure, the rest of the message has the default wording."""

    def __init__(self, source: str, common: Values) -> None:
        self._template: Template | None = compiled(source)
        self._common = common
        self._seconds = _SECONDS_A_MESSAGE

    def __call__(self, usual: Paragraph, values: Callable[[], Values]) -> Paragraph:
        if self._template is None:
            return usual
        text = _Usual(joined([usual]))
        text.lines = usual
        given = EMPTY | self._common | {"text": text} | values()
        try:
            return self._lines(self._rendered(self._template, given))
        except Exception as error:  # Whatever a template raises, its message is still sent.
            self._template, why = None, cut(one_line(str(error) or type(error).__name__), 120)
            logger.warning("route %s: its template failed (%s); the usual message is sent", given["route"], why)
            return [*usual, line_of(f"The route's template failed ({why}), so this is the usual message.", "note")]

    def _rendered(self, template: Template, values: Values) -> str:
        budget = _Budget(time.thread_time() + self._seconds + _SECONDS_AN_ITEM)
        token, parts, size = _budget.set(budget), [], 0
        try:
            for part in template.generate(values):
                if (size := size + len(part)) > _LONGEST_OUTPUT:
                    raise _RefusedError("it makes too much text")
                parts.append(part)
        finally:
            _budget.reset(token)
        self._seconds = budget.deadline - time.thread_time()
        return "".join(parts)

    def _lines(self, output: str) -> Paragraph:
        lines = [Line(list(_spans(line)), "template") for line in output.strip().split("\n")]
        if not joined([lines]).strip():
            raise _RefusedError("it gave no text")
        return lines


def _spans(line: str) -> Iterator[Span]:
    for number, part in enumerate(line.split(_FENCE)):
        span = Span(part[1:], "address" if part[0] == "a" else "") if number % 2 else Span(part, "markup")
        if span.text:
            yield span
