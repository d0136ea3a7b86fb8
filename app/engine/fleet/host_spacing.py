"""Per-host request spacing on the log's host: shared through Redis while Redis answers, and local otherwise."""

import math
import time
from contextlib import suppress
from threading import Lock

from watchline.broker.spacing import SharedSpacing
from watchline.broker.streams import Streams
from watchline.events.errors import TransportError
from watchline.producers.http.spacing import PATIENCE, LocalSpacing


class HostSpacing:
    def __init__(self, streams: Streams) -> None:
        self._shared = SharedSpacing(streams, PATIENCE)
        self._local = LocalSpacing()
        self._is_shared = False
        self._left_at = -math.inf
        self._unshared: dict[str, tuple[float, float]] = {}
        """By host: the time of the last request or hold that Redis was not told of, and the delay to keep after it."""
        self._switching = Lock()

    def share(self) -> None:
        """Copy the pauses and holds still in force to Redis, and use Redis from now on. May raise TransportError."""
        if self._is_shared:
            return
        with self._switching:
            for host, (at, delay) in self._unshared.items():
                if delay and time.monotonic() < at + PATIENCE + delay:
                    self._shared.answered(host, delay)
                if seconds := self._local.held_for(host):
                    self._shared.hold(host, seconds)
            self._unshared, self._is_shared = {}, True

    def leave(self) -> None:
        if self._is_shared:
            self._is_shared, self._left_at = False, time.monotonic()

    def claim(self, host: str, delay: float) -> float:
        if self._is_shared:
            with suppress(TransportError):
                return self._shared.claim(host, delay)
            self.leave()
        # A worker may have sent this host a request just before Redis went down.
        if delay and (wait := self._left_at + PATIENCE + delay - time.monotonic()) > 0:
            return wait
        self._note(host, delay)
        return self._local.claim(host, delay)

    def answered(self, host: str, delay: float) -> None:
        self._local.answered(host, delay)
        if self._is_shared:
            with suppress(TransportError):
                return self._shared.answered(host, delay)
            self.leave()
        return self._note(host, delay)

    def hold(self, host: str, seconds: float) -> None:
        self._local.hold(host, seconds)
        if self._is_shared:
            with suppress(TransportError):
                return self._shared.hold(host, seconds)
            self.leave()
        return self._note(host, 0)

    def held_for(self, host: str) -> float:
        if self._is_shared:
            with suppress(TransportError):
                return self._shared.held_for(host)
            self.leave()
        return self._local.held_for(host)

    def _note(self, host: str, delay: float) -> None:
        with self._switching:
            self._unshared[host] = time.monotonic(), delay or self._unshared.get(host, (0, 0))[1]
