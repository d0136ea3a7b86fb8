"""Redis: the connection, the names of the keys, and operations on streams."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import redis

from watchline.broker.connections import LOADING, REPLICA, RedisClient, client_for, reconnect
from watchline.broker.groups import Group, position_of
from watchline.broker.heartbeats import Heartbeat, Process, alive, server_time
from watchline.broker.url_errors import SENTINEL_FORM, FailoverError, WrongServerError, tls_mistake, tls_suspicion
from watchline.events.errors import NamespaceError, TransportError, UnfitRedisError
from watchline.text.masking import masked

ANSWER_SECONDS = 3.5
_REPLY_SECONDS = 600
_FULL = "maxmemory"

# Appends only if the stream still ends where the caller saw it end. So a flush between two batches
# leaves no hole, and two relays at once publish each line once.
_PUBLISH = """
local last = '0'
if redis.call('EXISTS', KEYS[1]) == 1 then
    local info = redis.call('XINFO', 'STREAM', KEYS[1])
    for i = 1, #info, 2 do
        if info[i] == 'last-generated-id' then last = string.match(info[i + 1], '%d+') end
    end
end
if last ~= ARGV[1] then return 0 end
for i = 3, #ARGV, 2 do redis.call('XADD', KEYS[1], ARGV[i] .. '-0', 'event', ARGV[i + 1]) end
if ARGV[2] ~= '0' then redis.call('XTRIM', KEYS[1], 'MAXLEN', ARGV[2]) end
return 1
"""


def is_disconnection(error: TransportError) -> bool:
    """Whether Redis could not be reached, as opposed to a refusal by a Redis that is up."""
    is_cut = isinstance(error.__cause__, redis.ConnectionError | redis.TimeoutError)
    return is_cut and not isinstance(error, UnfitRedisError)


class Streams:
    """One namespace on one server."""

    def __init__(self, client: Any, namespace: str, address: str = "") -> None:
        self.redis = client
        self.namespace = namespace
        self.address = address
        self.url = ""
        """The URL with its passwords, for a child process to connect with. Show `address` to people instead."""
        self.inbox = self.key("inbox")
        self.events = self.key("events")
        self.candidates = self.key("kfm-candidate")
        self.by_type = {"kfm-candidate": self.candidates}
        """The streams that hold every event of one type, and are never trimmed."""
        self.notices = self.key("notices")
        self.parked = self.key("parked")
        self.positions = self.key("positions")
        self.subscriptions = self.key("subscriptions")
        self.rules = self.key("rules")
        self.queue = f"{namespace}-fetch"
        self._client = RedisClient(client, {})
        self._has_answered = False
        self._publish = client.register_script(_PUBLISH)

    @classmethod
    def at(cls, url: str, namespace: str) -> Self:
        """Return the streams of a namespace at this URL, without connecting yet."""
        client = client_for(url.strip(), ANSWER_SECONDS)
        streams = cls(client.redis, namespace, masked(url.strip().partition("?")[0]))
        streams._client, streams.url = client, url
        return streams

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.redis.close()
        for sentinel in self._client.sentinels.sentinels if self._client.sentinels else ():
            sentinel.close()

    def key(self, name: str) -> str:
        return f"{self.namespace}:{name}"

    def verify(self) -> None:
        """Check that Redis answers, is a primary and is new enough. It gives up in time, even if DNS hangs."""
        answers: list[Any] = []

        def ask() -> None:
            try:
                answers.append(self._primary_info())
            except Exception as error:
                answers.append(error)

        asking = threading.Thread(target=ask, daemon=True)
        asking.start()
        asking.join(ANSWER_SECONDS + self._client.seconds_to_find)
        with self.errors():
            answer = answers[0] if answers else redis.TimeoutError("no answer")
            if isinstance(answer, Exception):
                raise answer if isinstance(answer, redis.RedisError) else redis.ConnectionError(answer)
        self._has_answered = True
        version = str(answer.get("redis_version", "0"))
        if int(version.partition(".")[0]) < 7:
            raise UnfitRedisError(f"Redis at {self.address} is version {version}; use Redis 7.0 or newer, or Valkey")

    def _primary_info(self) -> Any:
        """Return the primary's INFO. A former primary still answers reads, so if one does, reconnect and try again."""
        with suppress(FailoverError):
            return self._info()
        return self._info()

    def _info(self) -> Any:
        info = self.redis.info()
        if "sentinel" in (info.get("redis_mode"), info.get("server_mode")):
            raise WrongServerError(f"is a Sentinel; write the URL as {SENTINEL_FORM}")
        if info.get("role") == "slave" or info.get("loading"):
            reconnect(self.redis)
            raise FailoverError(LOADING if info.get("loading") else REPLICA)
        return info

    def is_failing_over(self, error: TransportError) -> bool:
        """Whether a new primary can be expected: the server says so, or Sentinels named one that is now unreachable."""
        if isinstance(cause := error.__cause__, FailoverError):
            return True
        is_mistake = cause and tls_mistake(self._client.options, cause)
        return self._was_named() and is_disconnection(error) and not is_mistake

    def _was_named(self) -> bool:
        return bool(self._client.sentinels and self.redis.connection_pool.master_address)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError as error:
            raise UnfitRedisError(f"Redis at {self.address} refused the password; correct it in the URL") from error
        except WrongServerError as error:
            raise UnfitRedisError(f"Redis at {self.address} {error}") from error
        except FailoverError as error:
            raise TransportError(f"Redis at {self.address} {error}") from error
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            raise TransportError(f"Redis at {self.address} {self._why_not_connected(error)}") from error
        except redis.RedisError as error:
            if _FULL in str(error):
                raise TransportError(
                    f"Redis at {self.address} is full; raise its maxmemory or lower redis.keep-events"
                ) from error
            raise TransportError(f"Redis at {self.address} refused a command: {str(error)[-200:]}") from error

    def _why_not_connected(self, error: Exception) -> str:
        if mistake := tls_mistake(self._client.options, error):
            return f"cannot be used: {mistake}"
        fix = None if self._has_answered else tls_suspicion(self.address.partition(":")[0], self._client.options, error)
        if not fix and self._was_named():
            fix = "see that the Sentinels are up, and have a replica to promote"
        return f"is unreachable ({str(error).rstrip('.')}); {fix or 'start it or correct the URL'}"

    def bind(self, log_id: str | None) -> None:
        """Tie the namespace to this log, or fail if another has it: a position means nothing in another log."""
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
        """Return the last published position and its line. The line is None if that entry was deleted."""
        try:
            info = self.redis.xinfo_stream(stream)
        except redis.ResponseError as error:
            if "no such key" not in str(error):
                raise
            return 0, None
        last, entry = info["last-generated-id"], info["last-entry"]
        return position_of(last), entry[1].get(b"event") if entry and entry[0] == last else None

    def publish(self, stream: str, after: int, lines: Sequence[tuple[int, bytes]], keep: int) -> None:
        """Append the lines, only if the stream still ends at `after`. Trim it to `keep` entries, unless that is 0."""
        self._publish(keys=[stream], args=[after, keep, *(part for pair in lines for part in pair)])

    def start_again(self, stream: str, position: int) -> None:
        """Delete the stream and every reader's position. A position that was kept would silently skip new events."""
        feeds = [self.key(f"subscription:{name.decode()}") for name in self.redis.smembers(self.subscriptions)]
        pipeline = self.redis.pipeline().delete(stream, self.positions, *feeds, *(f"{feed}:filled" for feed in feeds))
        notice = {"notice": "log-rewound", "stream": stream, "was_at": position}
        pipeline.xadd(self.notices, notice, maxlen=100).execute()

    def add(self, stream: str, entries: Iterable[Mapping[Any, Any]], keep: int | None = None) -> None:
        pipeline = self.redis.pipeline()
        for fields in entries:
            pipeline.xadd(stream, fields, maxlen=keep)
        pipeline.execute()

    def make_room(self, refusal: redis.ResponseError) -> bool:
        """If Redis is full, trim the events stream, which the log can supply again. Returns whether it was full."""
        if full := _FULL in str(refusal):
            self.redis.xtrim(self.events, maxlen=1, approximate=False)
        return full

    def length(self, stream: str) -> int:
        return int(self.redis.xlen(stream))

    def results_key(self, process: str) -> str:
        """Return the key of the list in which a process receives the results of its checks."""
        return self.key(f"receipts:{process}")

    def reply(self, answers: Iterable[tuple[str, str]]) -> None:
        """Push each (process, result) pair to that process's list. The list expires, since the process may be dead."""
        by_key: dict[str, list[str]] = {}
        for name, answer in answers:
            by_key.setdefault(self.results_key(name), []).append(answer)
        pipeline = self.redis.pipeline()
        for key, rows in by_key.items():
            pipeline.rpush(key, *rows).expire(key, _REPLY_SECONDS)
        pipeline.execute()

    def group(self, stream: str, name: str, member: str = "") -> Group:
        return Group(self.redis, stream, name, member, lambda: {process.name for process in self.processes()})

    def now(self) -> float:
        return server_time(self.redis)

    def processes(self) -> list[Process]:
        return alive(self.redis, self.key("processes"))

    def heartbeat(self, role: str, *, is_down: bool = False) -> Heartbeat:
        """Return a heartbeat for this process. With `is_down`, entering it does not wait for the first beat."""
        return Heartbeat(self.redis, self.key("processes"), role, is_down=is_down)
