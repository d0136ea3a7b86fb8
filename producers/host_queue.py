"""Make one host's requests in turn. A request that hangs does not delay the rest."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from threading import Event

from watchline.events.checks import Request
from watchline.producers.http.spacing import PATIENCE

SLOW_AT_ONCE = 8
"""How many of a host's sources may hang before the rest wait for one to end."""


class HostQueue:
    """One task makes the requests. If one is slow, a new task takes the rest, and the old task ends after it."""

    def __init__(self, requests: Iterable[Request], fetch: Callable[[Request], Awaitable[None]], stop: Event) -> None:
        self._waiting = deque(requests)
        self._fetch = fetch
        self._stop = stop
        self._clock = asyncio.get_running_loop().time
        self._tasks: list[asyncio.Task[None]] = []
        self._takeovers = 0
        self._take_over_at = 0.0

    async def run(self) -> None:
        while self._waiting and not self._stop.is_set():
            self._take_over_at = self._clock() + PATIENCE
            self._tasks.append(task := asyncio.create_task(self._fetch_in_turn(self._takeovers)))
            while not task.done() and (seconds := self._take_over_at - self._clock()) > 0:
                await asyncio.wait([task], timeout=seconds)
            self._takeovers += 1
            if len(running := [one for one in self._tasks if not one.done()]) >= SLOW_AT_ONCE:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*self._tasks)

    async def _fetch_in_turn(self, takeovers: int) -> None:
        while self._waiting and takeovers == self._takeovers and not self._stop.is_set():
            self._take_over_at = self._clock() + PATIENCE
            await self._fetch(self._waiting.popleft())
