"""Events of a user's own types, and the names that ask for them.

Inside Watchline such a type is always `custom:NAME`, so that it is never taken for a built-in one.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from watchline.events.payloads import Payload

CUSTOM = "custom:"
ANY_CUSTOM = f"{CUSTOM}*"

_NAME = re.compile(r"[\w.:/@+-]{1,100}")
_TYPO = 0.8
"""The `difflib` ratio from which a name counts as a typo. "build-failed" and "claim-failed" are below it."""


class CustomEvent(Payload):
    """An event that another program wrote, with any type and payload. Watchline only reads these."""

    type = "custom"
    written_type: str
    body: Any

    @property
    def name(self) -> str:
        """`custom:TYPE`, or just the prefix if the type is not a valid name.

        Only `ANY_CUSTOM` selects such an event.
        """
        return CUSTOM + (kind if _NAME.fullmatch(kind := self.written_type.lower()) else "")

    def text(self, key: str) -> str:
        value = self.body.get(key) if isinstance(self.body, dict) else None
        return value if isinstance(value, str) else ""

    def routed_as(self) -> list[str]:
        return [self.name, ANY_CUSTOM]

    def about_source(self) -> str | None:
        return self.text("source_id") or None


def is_custom(name: str) -> bool:
    """Whether this is a name that `custom_name` could return."""
    return name == ANY_CUSTOM or (name.startswith(CUSTOM) and bool(_NAME.fullmatch(name.removeprefix(CUSTOM))))


def custom_name(typed: str, built_in: Iterable[str]) -> str | None:
    """The `custom:` name for what a user typed.

    None if it is invalid, or looks like a mistyped built-in name. Typing the prefix says that it is no mistake.
    """
    name, known = typed.strip().lower(), list(built_in)
    if not name.startswith(CUSTOM):
        words = _words(name)
        if name == "*" or get_close_matches(name, known, 1, _TYPO) or any(words <= _words(one) for one in known):
            return None
        name = CUSTOM + name
    return name if is_custom(name) else None


def custom_hint(typed: str) -> str:
    """The hint to add to the error message when a name is refused."""
    if _NAME.fullmatch(name := typed.strip().lower().removeprefix(CUSTOM)):
        return f'If it is a type of your own, write "{CUSTOM}{name}"'
    return f'A type of your own has up to 100 letters, digits and . : / @ + - _, and "{ANY_CUSTOM}" is all of them'


def not_seen(name: str, built_in: Iterable[str]) -> str:
    """The warning for a type that the log does not have, which may be a mistake after all."""
    kind = name.removeprefix(CUSTOM)
    close = "".join(f'; did you mean "{one}"?' for one in get_close_matches(kind, list(built_in), 1))
    return f'"{kind}" is taken as a type of your own, and the log has no such event yet{close}'


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.split(r"[\W_]+", name)}
