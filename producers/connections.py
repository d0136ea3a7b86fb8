"""Connections through httpx: certificates, proxies, logins and cookies."""

from __future__ import annotations

import os
import sys

from watchline.events.errors import SourceError
from watchline.producers.address import Address
from watchline.producers.body import ACCEPT_ENCODING
from watchline.producers.on_demand import httpx
from watchline.producers.tls import new_tls_context as new_tls_context
from watchline.producers.tls import tls_context as tls_context
from watchline.producers.transport import Transport
from watchline.producers.wire import Headers

_HEADERS = {
    b"User-Agent": b"Watchline (feed watcher)",
    b"Accept": b"application/atom+xml, application/rss+xml, application/feed+json, application/json, "
    b"application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5",
    b"Accept-Encoding": ACCEPT_ENCODING.encode(),
    b"Connection": b"keep-alive",
}
_BY_NAME = {name.lower(): (name, value) for name, value in _HEADERS.items()}


def new_client() -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(verify=tls_context(), headers=_HEADERS, timeout=None, follow_redirects=False)
    except (ValueError, httpx.InvalidURL):
        raise SourceError(
            "a proxy variable (HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY) is not valid", "misconfig"
        ) from None


def has_proxy() -> bool:
    if sys.platform == "linux" and not any(name.lower().endswith("_proxy") for name in os.environ):
        return False  # There is nowhere else to look, and the module that looks is slow to load.
    from urllib.request import getproxies

    return not getproxies().keys().isdisjoint({"http", "https", "all"})


class Connections:
    """Those of one host's sources. httpx's client is far slower than `Transport`, so it serves only behind a proxy."""

    def __init__(self, *, proxied: bool | None = None) -> None:
        """`proxied` spares a caller that makes many of them the search of the environment for each."""
        self._cookies: httpx.Cookies | None = None
        self._way = new_client() if (has_proxy() if proxied is None else proxied) else Transport(tls_context)

    async def aclose(self) -> None:
        await self._way.aclose()

    async def get(self, address: Address, own: dict[bytes, bytes], *, conditional: bool) -> httpx.Response | None:
        """The caller reads the body and closes the response. A conditional request may get None in place of a 304."""
        last_of_each = {b"host": (b"Host", address.netloc), **_BY_NAME}
        for name, value in own.items():
            last_of_each[name.lower()] = name, value
        if address.login:
            last_of_each[b"authorization"] = b"Authorization", address.login
        headers = list(last_of_each.values())
        if self._cookies:
            self._cookies.set_cookie_header(request := _request(address, headers))
            headers = request.headers.raw
        if isinstance(self._way, Transport):
            response = await self._way.get(address, headers, conditional=conditional)
        else:
            response = await self._way.send(_request(address, headers), stream=True)
        if response and "set-cookie" in response.headers:
            response.request = _request(address, headers)
            self._cookies = self._cookies or httpx.Cookies()
            self._cookies.extract_cookies(response)
        return response


def _request(address: Address, headers: Headers) -> httpx.Request:
    return httpx.Request("GET", address.url, headers=headers, stream=httpx.ByteStream(b""))
