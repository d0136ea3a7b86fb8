"""Redis: the connection, the names of the keys, and reading a stream as a member of a group."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from watchline.events.errors import NamespaceError, TransportError, UsageError
from watchline.events.sources import masked

_ANSWER_SECONDS = 3.5


class Streams:
    """One namespace on one server."""

    def __init__(self, client: Any, namespace: str, address: str = "") -> None:
        self.redis = client
        self.namespace = namespace
        self.address = address
        self.inbox = self.key("inbox")
        self.events = self.key("events")
        self.candidates = self.key("kfm-candidate")
        self.queue = f"{namespace}-fetch"

    @classmethod
    def at(cls, url: str, namespace: str) -> Self:
        """Does not connect yet."""
        try:
            client = redis.Redis.from_url(
                url.strip(),
                protocol=2,
                socket_connect_timeout=_ANSWER_SECONDS,
                socket_timeout=_ANSWER_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            client.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            # Not quoted: in a URL that cannot be parsed, the password cannot be found and masked.
            raise UsageError(
                "the Redis URL (--redis or WATCHLINE_REDIS_URL) is not valid; write it as redis://HOST:6379/0, "
                "rediss://:PASSWORD@HOST:6379/0 or unix:///PATH, with the password percent-encoded"
            ) from None
        return cls(client, namespace, masked(url.strip().partition("?")[0]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.redis.close()

    def key(self, name: str) -> str:
        return f"{self.namespace}:{name}"

    def verify(self) -> None:
        """Fails within one time-out, though a name has several addresses or its look-up hangs."""
        answers: list[Any] = []

        def ask() -> None:
            try:
                answers.append(self.redis.info("server"))
            except Exception as error:
                answers.append(error)

        asking = threading.Thread(target=ask, daemon=True)
        asking.start()
        asking.join(_ANSWER_SECONDS)
        with self.errors():
            answer = answers[0] if answers else redis.TimeoutError("no answer")
            if isinstance(answer, Exception):
                raise answer if isinstance(answer, redis.RedisError) else redis.ConnectionError(answer)
        version = str(answer.get("redis_version", "0"))
        if int(version.partition(".")[0]) < 7:
            raise TransportError(f"Redis at {self.address} is version {version}; use Redis 7.0 or newer, or Valkey")

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError as error:
            raise TransportError(f"Redis at {self.address} refused the password; correct it in the URL") from error
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            raise TransportError(
                f"Redis at {self.address} is unreachable ({str(error).rstrip('.')}); start it or correct the URL"
            ) from error
        except redis.RedisError as error:
            raise TransportError(f"Redis at {self.address} refused a command: {str(error)[-200:]}") from error

    def bind(self, log_id: str | None) -> None:
        """A position means nothing in another log, so a namespace serves one."""
        key = self.key("log")
        bound = self.redis.set(key, log_id, nx=True, get=True) if log_id else self.redis.get(key)
        if bound is not None and bound.decode() != log_id:
            raise NamespaceError(
                f'the Redis namespace "{self.namespace}" belongs to another log; give this workspace its own with '
                "redis.namespace in watchline.toml, or hand it over with `watchline streams reset`"
            )

    def reset(self) -> int:
        """Delete the namespace's keys and its queued jobs, and return how many."""
        queue = f"rq:queue:{self.queue}"
        jobs = [b"rq:job:" + job for job in self.redis.lrange(queue, 0, -1)]
        return int(self.redis.delete(queue, *jobs, *self.redis.scan_iter(self.key("*"), count=1000)))

    def last_entry(self, stream: str) -> tuple[int, bytes | None]:
        """The last position published, and its line unless that was deleted."""
        try:
            info = self.redis.xinfo_stream(stream)
        except redis.ResponseError as error:
            if "no such key" not in str(error):
                raise
            return 0, None
        last, entry = info["last-generated-id"], info["last-entry"]
        return position_of(last), entry[1].get(b"event") if entry and entry[0] == last else None


def position_of(entry_id: bytes) -> int:
    return int(entry_id.partition(b"-")[0])


class Message(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class Group:
    """One member's view of a consumer group. A group that is missing, as after a wipe, is made anew."""

    def __init__(self, streams: Streams, stream: str, name: str, member: str, takeover_ms: int) -> None:
        self._redis = streams.redis
        self.stream = stream
        self.name = name
        self._member = member
        self._takeover_ms = takeover_ms

    def read(self, count: int, wait: float = 0) -> list[Message]:
        """What another member took and left unacknowledged comes before anything new."""
        try:
            entries = self._redis.xautoclaim(self.stream, self.name, self._member, self._takeover_ms, count=count)[1]
            if not entries:
                block = max(1, int(wait * 1000)) if wait else None
                found = self._redis.xreadgroup(self.name, self._member, {self.stream: ">"}, count, block)
                entries = found[0][1] if found else []
        except redis.ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            self.create()
            return self.read(count)
        return [Message(*entry) for entry in entries]

    def create(self) -> None:
        try:
            self._redis.xgroup_create(self.stream, self.name, "0", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    def acknowledge(self, messages: Sequence[Message], *, delete: bool = False) -> None:
        if ids := [message.id for message in messages]:
            together = self._redis.pipeline().xack(self.stream, self.name, *ids)
            (together.xdel(self.stream, *ids) if delete else together).execute()

    def leave(self) -> None:
        """Members are named for their process, so each that stops cleanly takes its name away."""
        try:
            if not self._redis.xpending_range(self.stream, self.name, "-", "+", 1, self._member):
                self._redis.xgroup_delconsumer(self.stream, self.name, self._member)
        except redis.ResponseError:
            return  # The group is gone, and the name with it.

    def passed(self) -> int:
        """The position up to which the group will be given nothing more: acknowledged, or trimmed unread."""
        look = self._redis.pipeline().xinfo_groups(self.stream).xpending(self.stream, self.name)
        groups, held, first = look.xrange(self.stream, count=1).execute(raise_on_error=False)
        trimmed = position_of(first[0][0]) - 1 if first else 0
        if isinstance(held, Exception):
            return trimmed
        if held["pending"]:
            return max(trimmed, position_of(held["min"]) - 1)
        [group] = (group for group in groups if group["name"].decode() == self.name)
        return max(trimmed, position_of(group["last-delivered-id"]))
