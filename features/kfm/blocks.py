"""The fenced YAML blocks of drafts and of the catalogue: one `key: value` a line.

No YAML library reads them, because other tools write blocks that are not valid YAML, such as `symptom: [a`.
"""

import re
from collections.abc import Mapping

from watchline.text.escaping import one_line

_BLOCK = re.compile(r"(?ims)^ {0,3}(?P<fence>`{3,}|~{3,})[ \t]*ya?ml[ \t]*\n(?P<body>.*?)^ {0,3}(?P=fence)[`~]*[ \t]*$")
_FIELD = re.compile(r"(?m)^([A-Za-z_][\w-]*)[ \t]*:(.*(?:\n+(?:[ \t]|- ).*)*)")
_MARKER = r"(?:to[ -]?do|tb[acd]|fix[ -]?me|xxx+|placeholder|fill (?:me |this )?in|to be (?:done|determined|written))"
_PLACEHOLDER = re.compile(
    rf"""[\s\d.*_\[(<\#-]*                                # a bullet or a bracket
    (?: (?i-x:{_MARKER}) (?: [\W_]*$ | [\]>)*]*\s*(?: : | [-–—]+\s | < ) | \([^()]*\)(?: : | $ ) )
      # "TODO comments break the build" is a real text, and "TODO write this" is not.
      | (?:TODO|TBD|FIXME) \s++ (?!(?:comment|marker|note|line|item|list|tag)s?\b|(?:is|are|was|were|and|or)\b)
      | (?i:todo|tbd|fixme) \W+ (?i:add|ask|check|describe|explain|figure|fill|find|fix|implement|later|write)\b
    )
    | (?:<|TODO\ ) [\w -]* \ here>?$
    """,
    re.VERBOSE,
)
_NOT_PLAIN = re.compile(
    r"""[:\#'"\\\n\r`] | ^\s | \s$ | ^$
    | ^[-?,\[\]{}&*!|>%@]                              # YAML's indicators
    | ^(y|n|yes|no|on|off|true|false|null|~|=|<<)$     # words that are no strings
    | ^[+.\d][\w.+-]*$                                 # numbers and dates
    """,
    re.IGNORECASE | re.VERBOSE,
)


def printable(text: str) -> str:
    """The text on one line, and without the characters that YAML forbids."""
    return re.sub("[\ufeff\ufffe\uffff]", " ", one_line(text))


def scalar(text: str) -> str:
    shown = printable(text)
    return "'" + shown.replace("'", "''") + "'" if shown != text or _NOT_PLAIN.search(text) else text


def blocks(markdown: str) -> list[str]:
    return [found["body"].strip("\n") for found in _BLOCK.finditer(markdown)]


def fenced(block: str) -> str:
    longest = max(map(len, re.findall(r"(?m)^ *(`+)", block)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}yaml\n{block}\n{fence}"


def fields(block: str) -> dict[str, str]:
    """The block's fields, by lower-case key. Each value is joined into one line of text."""
    return {key.lower(): _value(re.sub(r"\s*\n\s*", " ", raw).strip()) for key, raw in _FIELD.findall(block)}


def without(block: str, *keys: str) -> str:
    return re.sub(rf"(?im)^({'|'.join(keys)})[ \t]*:.*\n?", "", block).strip("\n")


def with_fields(block: str, values: Mapping[str, str]) -> str:
    """Set these fields in the block, and leave its other lines as they are. A new key goes at the end."""
    lines = {key: f"{key}: {scalar(printable(value).strip())}" for key, value in values.items()}
    present = fields(block)
    edited = _FIELD.sub(lambda field: lines.get(field[1].lower(), field[0]), block)
    return "\n".join([edited, *(line for key, line in lines.items() if key not in present)])


def is_placeholder(value: str) -> bool:
    """Whether the value is a note such as TODO, rather than a real text that mentions one."""
    return _PLACEHOLDER.match(value) is not None


def is_blank(value: str) -> bool:
    return re.fullmatch(r"(?i)null|[\s.…?_~|>+\[\]{}-]*", value) is not None


def _value(raw: str) -> str:
    if quoted := re.fullmatch(r"'((?:[^']|'')*)'(\s+#.*)?", raw):
        return quoted[1].replace("''", "'")
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\.)*)"(\s+#.*)?', raw):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    return re.sub(r"^[|>][-+\d]*\s|(^|\s+)#.*", "", raw)
