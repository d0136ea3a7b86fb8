"""Waiting out a Redis outage: warn once, wait, and carry on."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from watchline.broker.streams import Streams, is_disconnection
from watchline.events.errors import TransportError, UnfitRedisError

logger = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 0.5
_FAILOVER_SECONDS = 60.0
"""Twice the 30 s that Sentinel takes, by default, to declare a primary down."""
_RECONNECT_SECONDS = 10.0


def through_failover(streams: Streams, call: Callable[[], T], *, is_first: bool = False) -> T:
    """Run `call`, and retry it for a limited time during a failover or a disconnection. For commands that must end.

    With `is_first`, an address that does not answer is an error at once.
    """
    failed_at, has_warned = None, False
    while True:
        try:
            with streams.errors():
                return call()
        except TransportError as error:
            failed_at = failed_at or time.monotonic()
            if not has_warned and streams.is_failing_over(error):
                logger.warning("%s. Waiting up to %g s for a primary", error, _FAILOVER_SECONDS)
                has_warned = True
            patience = _FAILOVER_SECONDS if has_warned else 0 if is_first else _RECONNECT_SECONDS
            if not is_disconnection(error) or time.monotonic() - failed_at >= patience:
                raise
        time.sleep(_RETRY_SECONDS)


class Outages:
    def __init__(self, streams: Streams, stop: Event) -> None:
        self._streams = streams
        self._stop = stop
        self.is_down = False

    def connect(self, *, patient: bool = True) -> bool:
        """Wait until Redis answers, or raise if waiting cannot help. Return False if asked to stop first."""
        while not self._stop.is_set():
            try:
                self._streams.verify()
            except TransportError as error:
                if not patient or isinstance(error, UnfitRedisError):
                    raise
                self._wait(error)
            else:
                return True
        return False

    @contextmanager
    def waiting_out(self) -> Iterator[None]:
        try:
            with self._streams.errors():
                yield
        except TransportError as error:
            self._wait(error)
        else:
            if self.is_down:
                logger.info("Redis is back")
            self.is_down = False

    def _wait(self, error: TransportError) -> None:
        if not self.is_down:
            logger.warning("%s. Trying again until it answers", error)
        self.is_down = True
        self._stop.wait(_RETRY_SECONDS)
