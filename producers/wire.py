"""One HTTP/1.1 exchange as bytes, with no I/O.

h11 does the work. It is spared only a poller's commonest exchange: a plain request, and a plain 304 in one piece.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from watchline.producers.on_demand import h11, httpx

_HEAD_BYTES = 100 * 1024
_FIELDS = rb"(?:[A-Za-z0-9_-]++: [!-~][ -~]*+(?<! )\r\n)*+\r\n"
_PLAIN_REQUEST = re.compile(rb"GET /[!-~]*+ HTTP/1\.1\r\n" + _FIELDS)
_PLAIN_304 = re.compile(rb"HTTP/1\.1 304 [ -~]*+\r\n" + _FIELDS)


Headers = list[tuple[bytes, bytes]]


class Head(NamedTuple):
    status: int
    headers: Headers


def encoded(target: bytes, headers: Headers) -> bytes:
    plain = b"\r\n".join([b"GET %b HTTP/1.1" % target, *map(b": ".join, headers), b"\r\n"])
    if _PLAIN_REQUEST.fullmatch(plain) and plain.count(b"\n") == len(headers) + 2:
        return plain
    try:
        return h11.Connection(h11.CLIENT).send(h11.Request(method="GET", target=target, headers=headers))
    except h11.LocalProtocolError as error:
        raise httpx.LocalProtocolError(str(error)) from None


@cache
def _any_get() -> h11.Request:
    return h11.Request(method="GET", target="/", headers=[("Host", "any")])


class Incoming:
    """The reply to a GET."""

    def __init__(self) -> None:
        self.has_begun = False
        self.is_http = False
        """Whether it began as a reply does."""
        self._plain = b""
        self._parser: h11.Connection | None = None
        self._has_more = False

    def receive(self, data: bytes) -> None:
        """Nothing, for the connection's end."""
        if not data and (not self.has_begun or (self._parser and self._parser.their_state is h11.SEND_RESPONSE)):
            raise httpx.RemoteProtocolError("Server disconnected without sending a response.")
        if not self.has_begun:
            self.is_http = b"HTTP/".startswith(data[:5])
        if self._plain:
            self._has_more = True
        elif self._parser:
            self._parser.receive_data(data)
        elif _PLAIN_304.fullmatch(data) and b"close" not in (lower := data.lower()) and b"cookie:" not in lower:
            self._plain = data
        else:
            self._parser = h11.Connection(h11.CLIENT, _HEAD_BYTES)
            self._parser.send(_any_get())
            self._parser.send(h11.EndOfMessage())
            self._parser.receive_data(data)
        self.has_begun = True

    def head(self) -> Head | None:
        """None until more is received."""
        while self._parser and (event := self._next(self._parser)) is not h11.NEED_DATA:
            if isinstance(event, h11.Response):
                return Head(event.status_code, event.headers.raw_items())
        if not self._plain:
            return None
        return Head(304, [line.partition(b": ")[::2] for line in self._plain.split(b"\r\n")[1:-2]])

    def chunk(self) -> bytes | None:
        """Of the body: empty at its end, and None until more is received."""
        if not self._parser:
            return b""
        if (event := self._next(self._parser)) is h11.NEED_DATA:
            return None
        return bytes(event.data) if isinstance(event, h11.Data) else b""

    @property
    def is_plain_304(self) -> bool:
        """With no cookie, and on a connection that stays open."""
        return bool(self._plain)

    @property
    def frees_connection(self) -> bool:
        """Whether it has been read to its end, and nothing followed."""
        if self._parser:
            return self._parser.their_state is h11.DONE and not self._parser.trailing_data[0]
        return self.has_begun and not self._has_more

    @staticmethod
    def _next(parser: h11.Connection) -> object:
        try:
            return parser.next_event()
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
