"""One host's requests, in turn. One that hangs is left to finish beside the rest."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from threading import Event

from watchline.events.checks import Request
from watchline.producers.http.spacing import PATIENCE

SLOW_AT_ONCE = 8
"""How many of a host's sources may hang before the rest wait for one to end."""


class HostQueue:
    """One task makes request after request. If it is held up, another takes over, and it ends with that request."""

    def __init__(self, requests: Iterable[Request], fetch: Callable[[Request], Awaitable[None]], stop: Event) -> None:
        self._waiting = deque(requests)
        self._fetch = fetch
        self._stop = stop
        self._clock = asyncio.get_running_loop().time
        self._tasks: list[asyncio.Task[None]] = []
        self._held_up = 0
        self._patient_until = 0.0

    async def take(self) -> None:
        while self._waiting and not self._stop.is_set():
            self._patient_until = self._clock() + PATIENCE
            self._tasks.append(task := asyncio.create_task(self._carry_on(self._held_up)))
            while not task.done() and (seconds := self._patient_until - self._clock()) > 0:
                await asyncio.wait([task], timeout=seconds)
            self._held_up += 1
            if len(running := [one for one in self._tasks if not one.done()]) >= SLOW_AT_ONCE:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*self._tasks)

    async def _carry_on(self, held_up: int) -> None:
        while self._waiting and held_up == self._held_up and not self._stop.is_set():
            self._patient_until = self._clock() + PATIENCE
            await self._fetch(self._waiting.popleft())
