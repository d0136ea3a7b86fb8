"""Heartbeats: which processes are alive in a namespace, and which jobs each holds."""

import os
import secrets
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, ValidationError
from redis import RedisError

from watchline.events.errors import TransportError

LIFETIME = 6.0
"""Seconds without a heartbeat after which a process counts as dead, and its work is taken over."""


class Process(BaseModel):
    name: str
    role: str
    holds: list[str] = []
    seen_at: float = 0


def count_role(role: str, processes: Iterable[Process]) -> int:
    return sum(process.role == role for process in processes)


def process_name() -> str:
    return f"{socket.gethostname().partition('.')[0]}-{os.getpid()}-{secrets.token_hex(2)}"


def server_time(redis: Any) -> float:
    """Redis's clock, which all hosts share."""
    seconds, microseconds = redis.time()
    return float(seconds + microseconds / 1e6)


def alive(redis: Any, key: str) -> list[Process]:
    now, found = server_time(redis), []
    for name, record in sorted(redis.hgetall(key).items()):
        with suppress(ValidationError):
            # A heartbeat in the future is from before Redis's clock was set back.
            if abs(now - (process := Process.model_validate_json(record)).seen_at) < LIFETIME:
                found.append(process)
                continue
        redis.hdel(key, name)
    return found


class Heartbeat:
    """A process's heartbeat. It is sent from its own thread, so that a busy process is not taken for dead."""

    def __init__(self, redis: Any, key: str, role: str, *, is_down: bool = False) -> None:
        self.name = process_name()
        self.holds: set[str] = set()
        self._redis = redis
        self._key = key
        self.role = role
        self._is_down = is_down
        self._beating = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        if not self._is_down:
            self._try_to_beat()
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        self._stop.set()
        if not (self._is_down or isinstance(error, RedisError | TransportError)):
            self._thread.join()
            with suppress(RedisError):
                self._redis.hdel(self._key, self.name)

    def beat(self) -> None:
        with self._beating:
            now = server_time(self._redis)
            record = Process(name=self.name, role=self.role, holds=[*self.holds], seen_at=now)
            self._redis.hset(self._key, self.name, record.model_dump_json())

    def _try_to_beat(self) -> None:
        try:
            self.beat()
        except (RedisError, OSError, ValueError):  # The main loop reports an outage.
            self._is_down = True
        else:
            self._is_down = False

    def _keep_beating(self) -> None:
        while not self._stop.wait(LIFETIME / 6):
            self._try_to_beat()
