"""Waiting out a Redis outage: warn once, wait, and carry on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from watchline.broker.streams import Streams
from watchline.events.errors import TransportError, UnfitRedisError

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


class Outages:
    def __init__(self, streams: Streams, stop: Event) -> None:
        self._streams = streams
        self._stop = stop
        self.is_down = False

    def connect(self, *, patient: bool = True) -> bool:
        """Wait for Redis, unless waiting cannot help. False if asked to stop first."""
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
