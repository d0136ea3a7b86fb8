"""`${NAME}` in a URL: filled in for the request, and taken out of all that comes back."""

import os
import re
from dataclasses import replace
from urllib.parse import quote, quote_plus, unquote, urlsplit

from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.sources import SECRET_NAME, masked

# Replacing a shorter value everywhere would mangle ordinary words and numbers.
_SHORTEST = 4


class Secrets:
    def __init__(self, url: str) -> None:
        self._url = url
        named = {os.environ.get(name, "").strip(): f"${{{name}}}" for name in SECRET_NAME.findall(url)}
        if masked(url) != url:
            parts = urlsplit(url)
            named[parts.password or parts.username or ""] = "***"
        self._stand_ins = {
            spelling: stand_in
            for value, stand_in in named.items()
            if len(value) >= _SHORTEST and not SECRET_NAME.fullmatch(value)
            for spelling in (value, unquote(value), _in_url(value), quote(value, safe=""), quote_plus(value))
        }
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        self._spellings = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    def expanded_url(self) -> str:
        credentials = re.match(r"\w+://[^/?#]*@", self._url)

        def value(name: re.Match[str]) -> str:
            if not (secret := os.environ.get(name[1], "").strip()):
                raise SourceError(f"the environment variable {name[1]} is not set", "misconfig")
            if name[0] == self._url:
                return secret
            return quote(secret, safe="") if credentials and name.end() <= credentials.end() else _in_url(secret)

        return SECRET_NAME.sub(value, self._url)

    def scrub(self, text: str) -> str:
        return self._spellings.sub(lambda found: self._stand_ins[found[0]], text) if self._spellings else text

    def scrub_entries(self, entries: list[Entry]) -> list[Entry]:
        """Private feeds often repeat their token in each link."""
        if not self._spellings:
            return entries
        return [
            replace(
                entry,
                id=self.scrub(entry.id),
                title=self.scrub(entry.title),
                summary=self.scrub(entry.summary),
                link=self.scrub(entry.link),
                tags=tuple(map(self.scrub, entry.tags)),
            )
            for entry in entries
        ]


def _in_url(value: str) -> str:
    """A value copied from a URL stays as it is; none can start another parameter or a fragment."""
    return quote(value, safe="%/:@+=,;!$'()*", errors="surrogateescape")
