"""`${NAME}` in a URL or a header: filled in for the request, and taken out of all that comes back."""

import os
import re
from base64 import b64encode
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from watchline.events.errors import SourceError
from watchline.events.masking import SECRET_NAME, passwords

if TYPE_CHECKING:
    from watchline.events.sources import Source

# Replacing a shorter value everywhere would mangle ordinary words and numbers.
_SHORTEST = 4
_CREDENTIALS = re.compile(r"\w+://([^/?#]*)@")


class Secrets:
    def __init__(
        self,
        url: str,
        headers: tuple[tuple[str, str], ...] = (),
        basic_auth: str = "",
        credentials: tuple[str, ...] = (),
    ) -> None:
        self._credentials = credentials
        self._url = url
        self._headers = headers
        self._basic_auth = basic_auth
        self._stand_ins: dict[str, str] = {}
        self._spellings: re.Pattern[str] | None = None
        if headers or basic_auth or credentials or "$" in url or "@" in url or "=" in url:
            self._learn(self._named())

    def _named(self) -> dict[str, str]:
        url, basic_auth = self._url, self._basic_auth
        templates = " ".join([url, basic_auth, *(value for _, value in self._headers)])
        named = {_variable(name): f"${{{name}}}" for name in (*SECRET_NAME.findall(templates), *self._credentials)}
        # A server that repeats the request's headers shows a login in this form.
        if basic_auth:
            named[_basic(basic_auth)] = "***"
        elif login := _CREDENTIALS.match(url):
            named[_basic(unquote(login[1]) + ("" if ":" in login[1] else ":"))] = "***"
        for before, written, after in passwords(url):
            password = SECRET_NAME.sub(lambda name: _variable(name[1]), written)
            # A server is never sent what follows a "#".
            for value in filter(None, (password, password.partition("#")[0])):
                is_short = len(value) < _SHORTEST
                named.setdefault(*((before + value + after, f"{before}***{after}") if is_short else (value, "***")))
        return named

    def hide(self, value: str) -> None:
        """For a form that the caller made from a credential, such as an encoded login."""
        self._learn({value: "***"})

    def _learn(self, named: dict[str, str]) -> None:
        self._stand_ins |= {
            spelling: stand_in
            for value, stand_in in named.items()
            for spelling in _spellings(value)
            if len(spelling) >= _SHORTEST <= len(value)
        }
        # So that scrubbing twice changes nothing, even where a value is part of its own name.
        self._stand_ins |= {stand_in: stand_in for stand_in in self._stand_ins.values()}
        longest_first = sorted(self._stand_ins, key=len, reverse=True)
        self._spellings = re.compile("|".join(map(re.escape, longest_first))) if longest_first else None

    @classmethod
    def of(cls, source: "Source") -> "Secrets":
        return cls(source.url, source.auth_headers, source.basic_auth, source.watch.credentials if source.watch else ())

    def credentials(self) -> dict[str, str]:
        """A watch's, by name."""
        return {name: _required(name) for name in self._credentials}

    def expanded_url(self) -> str:
        if "$" not in self._url:
            return self._url
        credentials = _CREDENTIALS.match(self._url)

        def value(name: re.Match[str]) -> str:
            secret = _required(name[1])
            if name[0] == self._url:
                return secret
            return quote(secret, safe="") if credentials and name.end() <= credentials.end() else _in_url(secret)

        return SECRET_NAME.sub(value, self._url)

    def expanded_headers(self) -> dict[bytes, bytes]:
        """For the source's own host only."""
        headers = {name.encode(): SECRET_NAME.sub(_in_header, value).encode() for name, value in self._headers}
        if self._basic_auth:
            for name in SECRET_NAME.findall(self._basic_auth):
                _required(name)
            headers[b"Authorization"] = f"Basic {_basic(self._basic_auth)}".encode()
        return headers

    def scrub(self, text: str) -> str:
        return self._spellings.sub(lambda found: self._stand_ins[found[0]], text) if self._spellings else text


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _required(name: str) -> str:
    if not (secret := _variable(name)):
        raise SourceError(f"the environment variable {name} is not set", "misconfig")
    return secret


def _in_header(name: re.Match[str]) -> str:
    # The HTTP library would refuse it too, but quote it in a form that no scrubbing knows.
    if not re.fullmatch("[ -~]+", secret := _required(name[1])):
        raise SourceError(
            f"the environment variable {name[1]} cannot go in a header; set it to one line of ASCII", "misconfig"
        )
    return secret


def _basic(login: str) -> str:
    expanded = SECRET_NAME.sub(lambda name: _variable(name[1]), login)
    return b64encode(expanded.encode(errors="surrogateescape")).decode()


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
