"""httpx's transport, made to accept the malformed headers that browsers accept. Its parser has no setting for that."""

import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import httpcore
import httpx

from watchline.system.tls import tls_context

_HEAD_BYTES = 100 * 1024
"""The parser refuses a longer head."""
_HEAD_END = re.compile(rb"\n\r?\n")
_INFORMATIONAL = re.compile(rb"\S+ 1")
_SPACE_BEFORE_COLON = re.compile(rb"\n([-!#$%&'*+.^`|~\w]++)[ \t]++:")
_NO_HEADER = re.compile(rb"\n(?![-!#$%&'*+.^`|~\w]++:|[ \t]|\r?\n)[^\n]++")
_IDLE_CODING = re.compile(
    rb"(?is)\ntransfer-encoding:[ \t]*+(?:identity|chunked(?=.*?\ntransfer-encoding:\s*+chunked))[ \t\r]*+(?=\n)"
)
"""A line that changes nothing: `identity`, or `chunked` that is said again."""
_SINGLE = {
    b"location": 0,
    **dict.fromkeys((b"content-type", b"date", b"retry-after", b"x-ratelimit-remaining", b"x-ratelimit-reset"), -1),
}
"""The index of the value that counts if one of these headers is repeated. httpx would join them with commas."""
_IS_UNANSWERED = "is_unanswered"
_SECONDS_FOR_ONE_ADDRESS = 5.0
"""How long a connection may take while the host has another address to try."""

Resolver = Callable[[httpx.URL], Awaitable[list[str]]]
"""Gives the only addresses that a socket to this host and port may go to."""


class LenientTransport(httpx.AsyncHTTPTransport):
    def __init__(self, proxy: httpx.Proxy | None, resolve: Resolver | None = None) -> None:
        """`resolve` is not used with a proxy, since the socket then leads to the proxy and not to the host."""
        if proxy and proxy.url.scheme == "https":
            proxy.ssl_context = tls_context()
        super().__init__(verify=tls_context(), proxy=proxy)
        # httpx does not pass this option of httpcore's on.
        self._pool._network_backend = _Backend(None if proxy else resolve)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        response = await super().handle_async_request(request)
        if response.extensions["network_stream"].get_extra_info(_IS_UNANSWERED):
            # This response came from bytes left over after the previous reply, so it belongs to another request.
            await response.aclose()
            raise httpx.RemoteProtocolError("the server answered before it was asked")
        response.request, response.headers = request, _without_repeats(response.headers)
        return response


def _without_repeats(headers: httpx.Headers) -> httpx.Headers:
    values: dict[bytes, list[bytes]] = {}
    for name, value in headers.raw:
        values.setdefault(name.lower(), []).append(value)
    repeated = {name: [values[name][which]] for name, which in _SINGLE.items() if len(values.get(name, ())) > 1}
    if not repeated:
        return headers
    return httpx.Headers([(name, value) for name, kept in (values | repeated).items() for value in kept])


class _Backend(httpcore.AsyncNetworkBackend):
    def __init__(self, resolve: Resolver | None) -> None:
        self._resolve = resolve

    async def connect_tcp(self, host: str, port: int, *arguments: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        connect = httpcore.AnyIOBackend().connect_tcp
        *others, last = await self._addresses(host, port)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return _Stream(await connect(address, port, _SECONDS_FOR_ONE_ADDRESS))
        return _Stream(await connect(last, port, *arguments, **options))

    async def _addresses(self, host: str, port: int) -> list[str]:
        if not self._resolve:
            return [host]
        try:
            return await self._resolve(httpx.URL(scheme="http", host=host, port=port))
        except OSError as error:
            raise httpcore.ConnectError(error) from error


class _Stream(httpcore.AsyncNetworkStream):
    """A network stream that repairs each reply's headers, and passes everything else on unchanged."""

    def __init__(self, stream: httpcore.AsyncNetworkStream) -> None:
        self._stream = stream
        self._awaits_head = False
        self._unread = b""

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._awaits_head = True
        await self._stream.write(buffer, timeout)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        data, self._unread = self._unread or await self._stream.read(max_bytes, timeout), b""
        if not self._awaits_head:
            return data
        self._awaits_head, searched = False, 0
        # A SOCKS proxy's answer is no HTTP, and has no end to wait for.
        while data and b"HTTP/".startswith(data[:5]) and len(data) <= _HEAD_BYTES:
            if end := _HEAD_END.search(data, max(0, searched - 2)):
                head, rest = _SPACE_BEFORE_COLON.sub(rb"\n\1:", data[: end.end()]), data[end.end() :]
                if _INFORMATIONAL.match(head):
                    self._awaits_head, self._unread, rest = True, rest, b""
                return _IDLE_CODING.sub(b"", _NO_HEADER.sub(b"", head)) + rest
            if not (more := await self._stream.read(max_bytes, timeout)):
                break
            searched, data = len(data), data + more
        return data

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.AsyncNetworkStream:
        try:
            return _Stream(await self._stream.start_tls(ssl_context, server_hostname, timeout))
        except BaseException:
            await self.aclose()  # httpcore leaves the socket open if a deadline cancels the handshake.
            raise

    async def aclose(self) -> None:
        await self._stream.aclose()

    def get_extra_info(self, info: str) -> Any:
        return self._awaits_head if info == _IS_UNANSWERED else self._stream.get_extra_info(info)
