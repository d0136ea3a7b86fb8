"""Changing the strings in a line of JSON, which may be damaged."""

import re
from collections.abc import Callable
from contextlib import suppress

import orjson

# A string that is cut off matches too, or the search would start again from each quote inside it.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')


def strings_changed(line: bytes, change: Callable[[str], str], *, except_after: tuple[bytes, ...] = ()) -> bytes:
    """Apply `change` to each string that can be read, keys too. Every other byte stays."""

    def string(found: re.Match[bytes]) -> bytes:
        if not line.endswith(except_after, 0, found.start()):
            with suppress(orjson.JSONDecodeError):
                if (changed := change(text := orjson.loads(found[0]))) != text:
                    return orjson.dumps(changed)
        return found[0]

    return _STRING.sub(string, line)
