"""One response of server-sent events, which a client that stops reading cannot hold open."""

import asyncio
from time import monotonic

from starlette.types import Message, Receive, Scope, Send
from uvicorn import Server

POLL_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 15.0
"""Well under nginx's default read time-out of one minute."""
STALL_SECONDS = 30.0

_PIECE = 1 << 16
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # Otherwise nginx holds events back until its buffer is full.
]


def frame(field: str, value: str, data: bytes) -> bytes:
    """Format one server-sent event. A carriage return in the JSON `data` would end the line, so it becomes a space."""
    return b"%s: %s\ndata: %s\n\n" % (field.encode(), value.encode(), data.replace(b"\r", b" "))


class EventConnection:
    def __init__(self, server: Server, scope: Scope, receive: Receive, send: Send) -> None:
        self._server, self._scope, self._send = server, scope, send
        self._left = asyncio.ensure_future(_until_disconnect(receive))
        self._written_at = monotonic()

    @property
    def is_open(self) -> bool:
        return not (self._left.done() or self._server.should_exit)

    async def start(self) -> None:
        await self._within_time({"type": "http.response.start", "status": 200, "headers": _HEADERS})

    async def write(self, content: bytes) -> None:
        for at in range(0, len(content), _PIECE):
            if not self._left.done():
                await self._within_time(
                    {"type": "http.response.body", "body": content[at : at + _PIECE], "more_body": True}
                )
            self._written_at = monotonic()

    async def keep_alive(self) -> None:
        if monotonic() - self._written_at >= KEEP_ALIVE_SECONDS:
            await self.write(b": keep-alive\n\n")

    async def wait_for(self, task: asyncio.Task[None]) -> None:
        """Wait until the task ends or the client leaves. The task is never cancelled, so others may share it."""
        await asyncio.wait([self._left, task], return_when=asyncio.FIRST_COMPLETED)

    async def end(self) -> None:
        await self._within_time({"type": "http.response.body"})
        self._left.cancel()

    async def _within_time(self, message: Message) -> None:
        sending, deadline = asyncio.ensure_future(self._send(message)), monotonic() + STALL_SECONDS
        while not (await asyncio.wait([sending], timeout=POLL_SECONDS))[0]:
            if self._server.should_exit or monotonic() > deadline:
                self._abort()
        await sending

    def _abort(self) -> None:
        """Drop the TCP connection. ASGI can only close it, which would wait for ever to send what is buffered."""
        for connection in list(self._server.server_state.connections):
            if (getattr(connection, "scope", None) or {}).get("state") is self._scope["state"]:
                connection.transport.abort()


async def _until_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
