"""Sending requests through httpx: proxies, logins and cookies.

`httpx.AsyncClient` is not used. It fails on a cookie that is not ASCII, and logs each address with its secrets.
"""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from typing import Self
from urllib.parse import quote
from urllib.request import getproxies

import httpx

from watchline.system.http.addresses import AddressGuard
from watchline.system.http.proxies import proxy_for
from watchline.system.http.transport import LenientTransport

USER_AGENT = "Watchline (feed watcher)"
BROKEN = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)
"""The failures of a connection that had been made."""

_ANY_BYTE = "cp437"
"""An encoding with a character for every byte. Latin-1 would turn some UTF-8 bytes into spaces, which a jar strips."""
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Client:
    """An HTTP client that follows no redirect. Use one for each host, as a pool slows down with more connections."""

    def __init__(self, proxies: Mapping[str, str] | None = None, guard: AddressGuard | None = None) -> None:
        """A caller that makes many clients can pass `proxies`, so that the environment is read only once."""
        self._proxies = getproxies() if proxies is None else proxies
        self._guard = guard
        self._transports: dict[tuple[str, bytes], LenientTransport] = {}
        self._answered: set[LenientTransport] = set()
        self._cookies = Cookies()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        for transport in self._transports.values():
            with suppress(OSError):
                await transport.aclose()

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: httpx.URL | str,
        *,
        headers: Mapping[str, str] | Mapping[bytes, bytes],
        content: bytes | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """Send a request and yield the response. Read it with `aiter_raw`: httpx would decompress without a limit."""
        request = _request(method, httpx.URL(url), httpx.Headers(headers), content)
        self._cookies.add_to(request)
        response = await self._send(request)
        try:
            self._cookies.take_from(response)
            yield response
        finally:
            await response.aclose()

    def exposes(self, url: httpx.URL) -> bool:
        """Whether a request would leave this machine unencrypted."""
        if url.scheme != "http":
            return False
        proxy = proxy_for(url, self._proxies)
        return not is_loopback(url) or bool(proxy and not is_loopback(proxy.url))

    async def _send(self, request: httpx.Request) -> httpx.Response:
        if (origin := (request.url.scheme, request.url.netloc)) not in self._transports:
            proxy = proxy_for(request.url, self._proxies)
            if proxy and self._guard:
                await self._guard.check_proxied(request.url)
            resolve = self._guard.addresses if self._guard else None
            self._transports.setdefault(origin, LenientTransport(proxy, resolve))
        transport = self._transports[origin]
        if transport in self._answered and request.method == "GET":
            # A server may close a kept connection just as a request sets out, or have sent more than its last reply.
            with suppress(*BROKEN):
                return await transport.handle_async_request(request)
        response = await transport.handle_async_request(request)
        self._answered.add(transport)
        return response


def _request(method: str, url: httpx.URL, headers: httpx.Headers, content: bytes | None) -> httpx.Request:
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise httpx.UnsupportedProtocol("the address does not start with http:// or https:// and a host")
    if not 0 <= (url.port or 0) < 1 << 16:
        raise httpx.InvalidURL("there is no such port")  # The resolver would wrap it round to another.
    headers.setdefault("User-Agent", USER_AGENT)
    if url.userinfo:
        if url.username or url.password:
            headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
        url = url.copy_with(userinfo=b"")
    return httpx.Request(method, url, headers=headers, content=content)


class Cookies:
    """A cookie jar that sends each cookie back as exactly the bytes that it received."""

    def __init__(self) -> None:
        self._jar = httpx.Cookies()

    def add_to(self, request: httpx.Request) -> None:
        if self._jar:
            request.headers.encoding = _ANY_BYTE
            self._jar.set_cookie_header(request)

    def take_from(self, response: httpx.Response) -> None:
        if "set-cookie" in response.headers:
            copy = httpx.Response(response.status_code, headers=response.headers.raw, request=response.request)
            copy.headers.encoding = _ANY_BYTE
            self._jar.extract_cookies(copy)


def location(response: httpx.Response) -> httpx.URL:
    """Where a redirect leads. `Location` is read as UTF-8, whatever the encoding of the other headers."""
    raw = next(value for name, value in response.headers.raw if name.lower() == b"location")
    written = _STRAY_BYTE.sub(
        lambda stray: quote(stray[0], errors="surrogateescape"), raw.decode(errors="surrogateescape")
    )
    return response.request.url.join(written)


def is_loopback(url: httpx.URL) -> bool:
    """Whether the host is a loopback address or `localhost`. No name is resolved, as the answer could change."""
    try:
        return ip_address(url.host).is_loopback
    except ValueError:
        return url.host.removesuffix(".") == "localhost"
