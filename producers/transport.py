"""GET requests over asyncio, with httpx's responses and errors.

Its own transport has a pool and two layers of portability, which cost three times the exchange itself.
"""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from typing import cast

import aiohappyeyeballs

from watchline.producers.address import Address
from watchline.producers.on_demand import httpx
from watchline.producers.wire import Headers, Incoming, encoded

_Origin = tuple[str, bytes, int]

_READ_AHEAD = 1 << 18
_IDLE_SECONDS = 5
"""After that a router may have forgotten the connection, and a request on it would only time out."""
_NEXT_ADDRESS_AFTER = 0.25
_NO_DEADLINE = 10**6
"""The caller has one for the whole fetch."""


class Transport:
    def __init__(self, tls: Callable[[], ssl.SSLContext]) -> None:
        self._tls = tls
        self._connections: list[tuple[_Origin, _Connection]] = []

    async def get(self, address: Address, headers: Headers, *, conditional: bool = False) -> httpx.Response | None:
        """A conditional request may get None in place of a 304."""
        if address.scheme not in ("http", "https") or not address.host:
            raise httpx.UnsupportedProtocol("the address does not start with http:// or https:// and a host")
        origin, request = (address.scheme, address.host, address.port), encoded(address.target, headers)
        if kept := self._ready_for(origin):
            try:
                return await kept.exchange(request, conditional)
            except (httpx.TransportError, ssl.SSLError):
                # A server may close an idle connection just as a request sets out, or send a body after a 304.
                if kept.reply.is_http:
                    raise
        connection = await self._connect(*origin)
        self._connections = [*(one for one in self._connections if not one[1].is_closed), (origin, connection)]
        return await connection.exchange(request, conditional)

    def _ready_for(self, origin: _Origin) -> _Connection | None:
        for its, connection in self._connections:
            if its == origin and not connection.is_closed and connection.is_ready():
                return connection
        return None

    async def aclose(self) -> None:
        for _, connection in self._connections:
            connection.close()

    async def _connect(self, scheme: str, raw_host: bytes, port: int) -> _Connection:
        await asyncio.sleep(0)  # A socket just closed is freed on the next turn, and macOS allows only 256.
        host, loop = raw_host.decode(), asyncio.get_running_loop()
        tls = self._tls() if scheme == "https" else None
        try:
            try:
                addresses = socket.getaddrinfo(raw_host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
            except socket.gaierror:
                addresses = await loop.getaddrinfo(raw_host, port, type=socket.SOCK_STREAM)
            plain = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)
            _, connection = await loop.create_connection(
                lambda: _Connection(plain),
                sock=plain,
                ssl=tls,
                server_hostname=host if tls else None,
                ssl_handshake_timeout=_NO_DEADLINE if tls else None,
            )
        except OSError as error:
            raise httpx.ConnectError(_cause(error)) from error
        return connection


def _cause(error: OSError) -> str:
    if isinstance(error, ssl.SSLError | socket.gaierror):
        return str(error)
    if isinstance(error, ConnectionResetError) and not error.errno:
        return "the server closed the connection during the TLS handshake"
    # asyncio's own words list the addresses, which may be part of a secret.
    return os.strerror(error.errno) if error.errno else "no attempt succeeded"


class _Connection(asyncio.Protocol):
    def __init__(self, plain: socket.socket) -> None:
        self.reply = Incoming()
        self._socket = plain
        self._news: asyncio.Future[None] | None = None
        self._unread = 0
        self._is_asked = True
        self._idle_since = time.monotonic()
        self._error: Exception | None = None
        self._has_ended = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self._is_asked:
            self.close()  # It must not pass for the next reply.
            return
        self.reply.receive(data)
        self._unread += len(data)
        if self._unread > _READ_AHEAD:
            self._transport.pause_reading()
        self._wake()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._has_ended:  # Once the server has said that it is done, a reset takes nothing from its reply.
            self._error, self._has_ended = error, True
            self._wake()

    @property
    def is_closed(self) -> bool:
        return self._has_ended or self._transport.is_closing()

    def is_ready(self) -> bool:
        """The socket itself is asked, because the loop does not run while checks are recorded."""
        if self._is_asked:
            return False
        if time.monotonic() - self._idle_since < _IDLE_SECONDS:
            try:
                self._socket.recv(1, socket.MSG_PEEK)
            except OSError as error:
                if isinstance(error, BlockingIOError):
                    return True
        self.close()
        return False

    def close(self) -> None:
        if not self.is_closed:
            self._transport.abort()

    async def exchange(self, request: bytes, conditional: bool) -> httpx.Response | None:
        if not self._is_asked:
            self._is_asked, self.reply = True, Incoming()
        try:
            self._transport.write(request)
            if not self.reply.has_begun:
                await self.receive()
            if conditional and self.reply.is_plain_304:
                self.release()
                return None
            while not (head := self.reply.head()):
                await self.receive()
        except BaseException:
            self.close()
            raise
        from watchline.producers.streaming import Stream

        return httpx.Response(head.status, headers=head.headers, stream=Stream(self._chunks(), self.release))

    async def _chunks(self) -> AsyncIterator[bytes]:
        while (chunk := self.reply.chunk()) != b"":
            if chunk is None:
                await self.receive()
            else:
                yield chunk

    async def receive(self) -> None:
        if isinstance(self._error, ssl.SSLError):
            raise self._error
        if self._error:
            # Not an end: a body with no stated length would pass for whole.
            raise httpx.ReadError(str(self._error)) from self._error
        if self._has_ended:
            self.reply.receive(b"")
            return
        self._resume()
        self._news = asyncio.Future()
        await self._news

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _resume(self) -> None:
        if self._unread > _READ_AHEAD and not self.is_closed:
            self._transport.resume_reading()
        self._unread = 0

    def release(self) -> None:
        if self.reply.frees_connection:
            self._resume()
            self._is_asked, self._idle_since = False, time.monotonic()
        else:
            self.close()
