"""JSONPath (RFC 9535) as people type it, evaluated within a limit."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathNode, JSONPathQuery, Parser
from jsonpath_rfc9535.filter_expressions import StringLiteral
from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction
from jsonpath_rfc9535.segments import JSONPathChildSegment, JSONPathRecursiveDescentSegment, JSONPathSegment
from jsonpath_rfc9535.tokens import Token, TokenStream

from watchline.text.patterns import compiled

_LONGEST = 1_000
_MOST_NODES = 1_000_000
_NAME_AFTER_DOT = re.compile(r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")|(\.\.?)([\w@$#][\w@$#:/-]*+)""")


class Paths(JSONPathEnvironment):
    """Compiles paths that raise `TimeoutError` once they have together used `seconds` of CPU, or match too much."""

    def __init__(self, seconds: float = 0) -> None:
        self.parser_class = _PathParser
        super().__init__()
        self._deadline = time.thread_time() + seconds
        self.function_extensions |= {"match": _Regex(self, "fullmatch"), "search": _Regex(self, "search")}

    def seconds_left(self) -> float:
        if (left := self._deadline - time.thread_time()) <= 0:
            raise TimeoutError
        return left

    def read(self, written: str) -> JSONPathQuery:
        """Compile a path, or raise ValueError. Also takes `@.id`, `id`, jq's `.data[]` and names like `created-at`."""
        if len(path := written.strip()) > _LONGEST:
            raise ValueError(f"it is longer than {_LONGEST:,} characters; shorten it")
        if re.match(r"[$@](?:[.\[\s]|\Z)", path):
            path = path[1:]
        elif not path.startswith((".", "[")):
            path = f".{path}"
        path = "$" + re.sub(r"\A\.(?=\[|\Z)", "", path)
        with suppress(JSONPathError, RecursionError, OverflowError):
            return self.compile(path)
        try:
            return self.compile(_NAME_AFTER_DOT.sub(_in_brackets, path).replace("[]", "[*]"))
        except (JSONPathError, RecursionError, OverflowError) as error:
            problem = error.args[0] if isinstance(error, JSONPathError) else "too deep, or a number is too large"
            raise ValueError(f'not a JSONPath that can be used ({problem}); write one such as "$.data[*]"') from None

    def validate_function_extension_signature(self, token: Token, args: list[Any]) -> list[Any]:
        """Refuse a faulty pattern. RFC 9535 lets it match nothing, which would look like "nothing new"."""
        args = super().validate_function_extension_signature(token, args)
        if token.value in ("match", "search"):
            if not isinstance(args[1], StringLiteral):
                raise ValueError(f"{token.value}() takes no pattern from the document; write the pattern in quotes")
            compiled(args[1].value, ignore_case=False)
        return args


def _in_brackets(found: re.Match[str]) -> str:
    return found[1] or f"{'..' * (found[2] == '..')}[{orjson.dumps(found[3]).decode()}]"


class _Regex(FilterFunction):
    """`match` or `search` with a time limit, which the library's own versions lack."""

    arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]  # noqa: RUF012 - as the library declares it
    return_type = ExpressionType.LOGICAL

    def __init__(self, paths: Paths, method: str) -> None:
        self._paths, self._method = paths, method

    def __call__(self, text: object, pattern: str) -> bool:
        find = getattr(compiled(pattern, ignore_case=False), self._method)
        return isinstance(text, str) and bool(find(text, timeout=self._paths.seconds_left()))


class _Limited(JSONPathSegment):
    """A segment that checks the time limit at each node, in filters too. A node costs one pass over its members."""

    env: Paths

    def resolve(self, nodes: Iterable[JSONPathNode]) -> Iterable[JSONPathNode]:
        return self._counted(super().resolve(self._counted(nodes)))  # type: ignore[safe-super]

    def _counted(self, nodes: Iterable[JSONPathNode]) -> Iterator[JSONPathNode]:
        for count, node in enumerate(nodes):
            self.env.seconds_left()
            if count == _MOST_NODES:
                raise TimeoutError
            yield node


class _Child(_Limited, JSONPathChildSegment):
    pass


class _Descent(_Limited, JSONPathRecursiveDescentSegment):
    def _visit(self, node: JSONPathNode, depth: int = 1) -> Iterable[JSONPathNode]:
        self.env.seconds_left()
        return super()._visit(node, depth)


class _PathParser(Parser):
    def parse_query(self, stream: TokenStream, *, in_filter: bool = False) -> Iterable[JSONPathSegment]:
        for segment in super().parse_query(stream, in_filter=in_filter):
            limited = _Child if isinstance(segment, JSONPathChildSegment) else _Descent
            yield limited(env=self.env, token=segment.token, selectors=segment.selectors)
