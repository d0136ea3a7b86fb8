"""Taking known secrets out of a text, in each spelling that a server might give them. Pure."""

import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from watchline.text.masking import HIDDEN, credentials_in

# Replacing a shorter value everywhere would mangle ordinary words and numbers.
_SHORTEST = 4
_CREDENTIAL_NAMES = ("token", "key", "auth", "secret")


class Scrubber:
    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._spellings: re.Pattern[str] | None = None

    def learn(self, stand_ins: Mapping[str, str]) -> None:
        """Add secrets, each with the text to put in its place."""
        self._stand_ins |= {
            spelling: stand_in
            for value, stand_in in stand_ins.items()
            for spelling in _spellings(value)
            if len(spelling) >= _SHORTEST <= len(value)
        }
        # Each stand-in maps to itself, so that scrubbing twice changes nothing even if a value is part of its name.
        self._stand_ins |= {stand_in: stand_in for stand_in in self._stand_ins.values()}
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        self._spellings = re.compile("|".join(map(self._pattern, longest_first))) if longest_first else None

    def _pattern(self, spelling: str) -> str:
        """The regex for one spelling. A named value must match whole: `token=ETH` is not in `token=ETHW`."""
        is_named = self._stand_ins[spelling].endswith(f"={HIDDEN}")
        return re.escape(spelling) + ("(?![A-Za-z0-9])" if is_named else "")

    def scrub(self, text: str) -> str:
        return self._spellings.sub(lambda found: self._stand_ins[found[0]], text) if self._spellings else text


def stand_ins_for(url: str, expanded: Callable[[str], str] = str) -> dict[str, str]:
    """The stand-in for each secret in an address. A token that is not random is hidden only after its name."""
    stand_ins: dict[str, str] = {}
    for secret in credentials_in(url):
        whole = expanded(secret.value)
        if secret.may_be_public:
            # The value stays in links, unless a link passes it as a credential.
            stand_ins |= {f"{name}={whole}": f"{name}={HIDDEN}" for name in _CREDENTIAL_NAMES}
            continue
        # A server is never sent what follows a "#", and some end a parameter at a ";".
        for value in filter(None, (whole, whole.partition("#" if secret.is_password else ";")[0])):
            if secret.is_wordlike or len(value) < _SHORTEST:
                stand_ins.setdefault(secret.before + value + secret.after, secret.before + HIDDEN + secret.after)
            else:
                stand_ins.setdefault(value, HIDDEN)
    return stand_ins


def in_url(value: str) -> str:
    """Escape a value so that it cannot start another parameter or a fragment. One copied from a URL stays as it is."""
    return quote(value, safe="%/:@+=,;!$'()*", errors="surrogateescape")


def _spellings(value: str) -> set[str]:
    """A secret as it was given or sent, and as a server that decoded it might write it again."""
    decoded = {value, unquote(value), unquote_plus(value)}
    raw = [text.encode(errors="surrogateescape") for text in decoded]
    encoded = {in_url(value), *map(quote, raw), *map(quote_plus, raw), *(quote(text, safe="") for text in raw)}
    return decoded | encoded | {re.sub("%..", lambda code: code[0].lower(), text) for text in encoded}


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data, with each of its strings changed. Scrub after parsing, since JSON can escape a secret in many ways."""
    if isinstance(value, dict):
        return {change(key): with_texts(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [with_texts(member, change) for member in value]
    return change(value) if isinstance(value, str) else value
