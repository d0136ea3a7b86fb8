"""`${NAME}` in a URL: filled in for the request, and taken out of all that comes back."""

import os
import re
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from watchline.events.errors import SourceError
from watchline.events.sources import SECRET_NAME, passwords

# Replacing a shorter value everywhere would mangle ordinary words and numbers.
_SHORTEST = 4


class Secrets:
    def __init__(self, url: str) -> None:
        self._url = url
        named = {_variable(name): f"${{{name}}}" for name in SECRET_NAME.findall(url)}
        for before, written, after in passwords(url):
            password = SECRET_NAME.sub(lambda name: _variable(name[1]), written)
            # A server is never sent what follows a "#".
            for value in filter(None, (password, password.partition("#")[0])):
                is_short = len(value) < _SHORTEST
                named.setdefault(*((before + value + after, f"{before}***{after}") if is_short else (value, "***")))
        self._stand_ins = {
            spelling: stand_in
            for value, stand_in in named.items()
            for spelling in _spellings(value)
            if len(spelling) >= _SHORTEST <= len(value)
        }
        # So that scrubbing twice changes nothing, even where a value is part of its own name.
        self._stand_ins |= {stand_in: stand_in for stand_in in self._stand_ins.values()}
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        self._spellings = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def expanded_url(self) -> str:
        credentials = re.match(r"\w+://[^/?#]*@", self._url)

        def value(name: re.Match[str]) -> str:
            if not (secret := _variable(name[1])):
                raise SourceError(f"the environment variable {name[1]} is not set", "misconfig")
            if name[0] == self._url:
                return secret
            return quote(secret, safe="") if credentials and name.end() <= credentials.end() else _in_url(secret)

        return SECRET_NAME.sub(value, self._url)

    def scrub(self, text: str) -> str:
        return self._spellings.sub(lambda found: self._stand_ins[found[0]], text) if self._spellings else text


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _spellings(value: str) -> set[str]:
    """As it was given or sent, and as a server that decoded it might write it again."""
    decoded = {value, unquote(value), unquote_plus(value)}
    raw = [text.encode(errors="surrogateescape") for text in decoded]
    encoded = {_in_url(value), *map(quote, raw), *map(quote_plus, raw), *(quote(text, safe="") for text in raw)}
    return decoded | encoded | {re.sub("%..", lambda code: code[0].lower(), text) for text in encoded}


def _in_url(value: str) -> str:
    """A value copied from a URL stays as it is; none can start another parameter or a fragment."""
    return quote(value, safe="%/:@+=,;!$'()*", errors="surrogateescape")


NO_SECRETS = Secrets("")
