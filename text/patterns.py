"""Users' regular expressions, compiled so that they can be given a time limit."""

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

GIVEN_UP = (TimeoutError, MemoryError)
"""The errors that end a runaway search. `regex` limits its stack, which may fill before the time is up."""

_ESCAPE_OR_LITERAL_BRACE = re.compile(r"(\\[NpP]\{|\\.)|\{(?![0-9]+\}|[0-9]*,[0-9]*\})")
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\\\[\]])*+\]|\{(?P<least>[0-9]++),?[0-9]*+\}|.")
_LONGEST_UNROLLED = 500_000


@lru_cache(maxsize=4096)
def compiled(pattern: str, *, ignore_case: bool = True) -> Any:
    """Compile with `regex`, whose search, unlike that of `re`, takes a time limit. A bad pattern is a ValueError."""
    if _unrolled_length(pattern) > _LONGEST_UNROLLED:
        raise ValueError("its repeats would take too much memory; use smaller counts between the braces")
    regex = import_module("regex")  # It is slow to load, and a run that finds nothing new has no use for it.
    # To `re` the braces of "/users/{id}" are just braces, where `regex` would read a request for fuzzy matching.
    escaped = _ESCAPE_OR_LITERAL_BRACE.sub(lambda found: found[1] or r"\{", pattern)
    try:
        return regex.compile(escaped, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}); put \\ before a character meant literally") from None


def _unrolled_length(pattern: str) -> int:
    """About how long the pattern is with its repeats written out, as `regex` holds it in memory."""
    groups = [[0]]
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            groups.append([0])
        elif part[0] == ")" and groups[1:]:
            inner = sum(groups.pop())
            groups[-1].append(inner)
        elif part[0] == "+" or part["least"]:
            groups[-1][-1] = min(groups[-1][-1] * (int(part["least"] or 1) + 1), _LONGEST_UNROLLED + 1)
        else:
            groups[-1].append(1)
    return sum(map(sum, groups))
