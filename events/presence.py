"""Which processes are alive on a namespace, and what each holds."""

import os
import secrets
import socket
import threading
from contextlib import suppress
from typing import Self

from pydantic import BaseModel, ValidationError
from redis import RedisError

from watchline.events.streams import Streams

LIFETIME = 6.0
"""Seconds without a heartbeat after which a process counts as dead, and its work is taken over."""


class Process(BaseModel):
    name: str
    role: str
    holds: list[str] = []
    seen_at: float = 0


def process_name() -> str:
    return f"{socket.gethostname().partition('.')[0]}-{os.getpid()}-{secrets.token_hex(2)}"


def _server_time(streams: Streams) -> float:
    """One clock for all hosts."""
    seconds, microseconds = streams.redis.time()
    return float(seconds + microseconds / 1e6)


def alive(streams: Streams) -> list[Process]:
    key, now, found = streams.key("processes"), _server_time(streams), []
    for name, record in sorted(streams.redis.hgetall(key).items()):
        with suppress(ValidationError):
            if now - (process := Process.model_validate_json(record)).seen_at < LIFETIME:
                found.append(process)
                continue
        streams.redis.hdel(key, name)
    return found


class Presence:
    """Beats on a thread, so a process that is busy is not taken for dead."""

    def __init__(self, streams: Streams, role: str) -> None:
        self.name = process_name()
        self.holds: set[str] = set()
        self._streams = streams
        self._role = role
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        if error is None or issubclass(error, KeyboardInterrupt):
            self._thread.join()
            with suppress(RedisError):
                self._streams.redis.hdel(self._streams.key("processes"), self.name)

    def beat(self) -> None:
        record = Process(name=self.name, role=self._role, holds=[*self.holds], seen_at=_server_time(self._streams))
        self._streams.redis.hset(self._streams.key("processes"), self.name, record.model_dump_json())

    def _keep_beating(self) -> None:
        while not self._stop.is_set():
            with suppress(RedisError, OSError, ValueError):  # The main loop reports an outage.
                self.beat()
            self._stop.wait(LIFETIME / 6)
