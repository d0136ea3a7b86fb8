"""When a host may get its next request: after a pause from its last answer, and after its `Retry-After`."""

import threading
import time
from typing import Protocol

from watchline.events import times
from watchline.events.errors import SourceError

PATIENCE = 1.0
"""Seconds after which an unanswered request stops holding up the others on its host."""


class HeldError(SourceError):
    """A request was not sent, because its host had asked for a pause."""

    def __init__(self, seconds: float) -> None:
        super().__init__("its host has asked for a pause", "ratelimited", seconds)


class Spacing(Protocol):
    def claim(self, host: str, delay: float) -> float:
        """Take the host's next turn and return 0, or return the seconds left until it."""

    def answered(self, host: str, delay: float) -> None: ...

    def hold(self, host: str, seconds: float) -> None:
        """Send nothing to the host for this long. A longer hold that is already set stays."""

    def held_for(self, host: str) -> float:
        """The seconds left until the host's hold ends."""


class LocalSpacing:
    def __init__(self) -> None:
        self._last: dict[str, tuple[float, float]] = {}
        self._holds: dict[str, tuple[float, float]] = {}
        self._turn = threading.Lock()

    def claim(self, host: str, delay: float) -> float:
        with self._turn:
            now = time.monotonic()
            if host in self._last:
                at, their_delay = self._last[host]
                if (wait := at + max(delay, their_delay) - now) > 0:
                    return wait
            self._last[host] = (now + PATIENCE, delay)
            return 0

    def answered(self, host: str, delay: float) -> None:
        self._last[host] = (time.monotonic(), delay)

    def hold(self, host: str, seconds: float) -> None:
        with self._turn:
            if seconds > self.held_for(host):
                self._holds[host] = (time.monotonic() + seconds, times.now().timestamp() + seconds)

    def held_for(self, host: str) -> float:
        """Use whichever clock ends the hold first: the monotonic clock stops in sleep, and wall time can go back."""
        if host not in self._holds:
            return 0
        monotonic, wall = self._holds[host]
        return max(0, min(monotonic - time.monotonic(), wall - times.now().timestamp()))
