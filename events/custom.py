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
"""How alike two names must be, by `difflib`'s ratio. "build-failed" and "claim-failed" are less so."""


class CustomEvent(Payload):
    """It is only ever read. Its type and payload are whatever another program wrote."""

    type = "custom"
    written_type: str
    body: Any

    @property
    def name(self) -> str:
        """A type that cannot be named is reached only by `ANY_CUSTOM`."""
        return CUSTOM + (kind if _NAME.fullmatch(kind := self.written_type.lower()) else "")

    def text(self, key: str) -> str:
        value = self.body.get(key) if isinstance(self.body, dict) else None
        return value if isinstance(value, str) else ""

    def routed_as(self) -> list[str]:
        return [self.name, ANY_CUSTOM]

    def about_source(self) -> str | None:
        return self.text("source_id") or None


def is_custom(name: str) -> bool:
    """Whether it is a name that `custom_name` gives."""
    return name == ANY_CUSTOM or (name.startswith(CUSTOM) and bool(_NAME.fullmatch(name.removeprefix(CUSTOM))))


def custom_name(typed: str, built_in: Iterable[str]) -> str | None:
    """None for what is unusable, or looks like a mistake for a built-in name. The prefix says that it is no mistake."""
    name, known = typed.strip().lower(), list(built_in)
    if not name.startswith(CUSTOM):
        words = _words(name)
        if name == "*" or get_close_matches(name, known, 1, _TYPO) or any(words <= _words(one) for one in known):
            return None
        name = CUSTOM + name
    return name if is_custom(name) else None


def custom_hint(typed: str) -> str:
    """What to add to the refusal of a name."""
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
