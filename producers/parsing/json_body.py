"""JSON as servers send it.

The standard library reads it, not orjson, which rounds big integers and refuses raw control characters.
"""

import json
import re

from watchline.events.errors import SourceError
from watchline.producers.parsing.decoding import cut_off, decode, opens_page, refusal

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

# Warnings have brackets too ("[error]", "{main}", "$row[]"), so a bracket alone starts no document.
_START = re.compile(
    r"""(?:\[\s*+)?\{\s*+"
    | (?<![^\n>]) (?: \{\s*+(?:\}|\Z) | \[\s*+(?:[\[\]{"]|\Z|true|false|null|-?[\d.eE]*+\s*+(?:[,\]]|\Z)) )
    | \A\{""",
    re.X,
)
_MORE_JSON = re.compile(r"""\s*+(?:[,:\]}"]|(?:\[\s*+)?\{\s*+")""")
_UNFINISHED = re.compile(r"[\w\\.+-]{0,12}\s*+\Z")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.I)
_QUOTE_OR_NODE = re.compile(r'\\.|["{\[,]', re.S)


def has_more_values(text: str, room: int) -> bool:
    """Whether the text has over `room` values. A parsed value takes tens of times more memory than its text."""
    if len(text) <= room or sum(map(text.count, "{[,")) <= room:
        return False
    quoted = False
    for mark in _QUOTE_OR_NODE.finditer(text):
        if mark[0] == '"':
            quoted = not quoted
        elif not quoted and (room := room - 1) < 0:
            return True
    return False


def read_json(body: bytes, charset: str | None = None) -> object:
    """The one object or array in a response. Integers are exact, and every string can be encoded."""
    return parse_json(decode(body, charset), "JSON")


def parse_json(text: str, wanted: str) -> object:
    if _SURROGATE.search(text):
        text = _ESCAPES.sub(r"\1", text)
    # Only the first candidate is tried: a later one could be a valid fragment of a broken document.
    start = _START.search(text)
    if not start or opens_page(text[: start.start()]):
        raise refusal(text, wanted)
    try:
        value, end = _DECODER.raw_decode(text, start.start())
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or _UNFINISHED.match(text, error.pos):
            raise cut_off() from None
        raise _broken(text, error.pos, wanted) from None
    except RecursionError:
        raise SourceError("the document is nested too deeply") from None
    except ValueError:
        raise SourceError("the document holds a number with thousands of digits") from None
    if _MORE_JSON.match(text, end):
        raise _broken(text, end, wanted)
    return value


def _broken(text: str, position: int, wanted: str) -> SourceError:
    line = text.count("\n", 0, position) + 1
    return SourceError(f"the response is not {wanted}: its syntax breaks on line {line}")
