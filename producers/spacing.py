"""The pause between two requests to one host, counted from the first one's answer."""

import threading
import time
from typing import Protocol

PATIENCE = 1.0
"""Seconds after which an unanswered request stops holding up the others on its host."""


class Spacing(Protocol):
    def claim(self, host: str, delay: float) -> float:
        """Take the host's next turn and return 0, or return the seconds left until it."""

    def answered(self, host: str, delay: float) -> None: ...


class LocalSpacing:
    def __init__(self) -> None:
        self._last: dict[str, tuple[float, float]] = {}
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
