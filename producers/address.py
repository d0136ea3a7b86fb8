"""A URL as a request needs it. httpx reads every one that is not plain, and has the last word on those that are."""

from __future__ import annotations

import re
from base64 import b64encode
from typing import NamedTuple

from watchline.producers.on_demand import httpx

_PORTS = {"http": 80, "https": 443}
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# Nothing in it is decoded, escaped, resolved or left out. httpx would take a fifth of a 304's time to find that out.
_PLAIN = re.compile(
    rf"""(?P<scheme> https? ) ://
    (?P<netloc>
        (?P<host> (?:[a-z0-9-]{{1,63}}+\.){{0,9}}+ [a-z]{{1,63}}+ | (?:{_OCTET}\.){{3}} {_OCTET} )
        (?: : (?!80/|443/) (?P<port> [1-9]\d{{0,4}} ) )?
    )
    (?P<target> (?: / (?!\.) [\w.~+,=:@%-]{{0,200}}+ ){{1,40}} (?: \? [\w.~+,=:@%&/-]{{1,2000}} )? )""",
    re.VERBOSE | re.ASCII,
)


class Address(NamedTuple):
    given: str | httpx.URL
    scheme: str
    host: bytes
    port: int
    netloc: bytes
    target: bytes
    login: bytes = b""
    """For an `Authorization` header."""

    @property
    def url(self) -> httpx.URL:
        return httpx.URL(self.given)


def is_plain(url: str) -> bool:
    """Then it is surely valid."""
    return bool((plain := _PLAIN.fullmatch(url)) and int(plain["port"] or 0) < 1 << 16)


def address_of(given: str | httpx.URL) -> Address:
    """Raises what `httpx.URL` does."""
    if isinstance(given, str) and (plain := _PLAIN.fullmatch(given)):
        scheme, netloc, host, port, target = plain.groups()
        address = Address(given, scheme, host.encode(), int(port or _PORTS[scheme]), netloc.encode(), target.encode())
    else:
        url = httpx.URL(given)
        login = (
            b"Basic " + b64encode(f"{url.username}:{url.password}".encode()) if url.username or url.password else b""
        )
        port = url.port or _PORTS.get(url.scheme, 0)
        address = Address(url, url.scheme, url.raw_host, port, url.netloc, url.raw_path, login)
    if not 0 <= address.port < 1 << 16:
        raise httpx.InvalidURL("there is no such port")  # The resolver would wrap it round to another.
    return address
