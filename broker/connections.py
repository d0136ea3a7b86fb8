"""Making a Redis client from a URL. The client finds the new primary after a failover."""

from typing import Any, NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import MasterDownError
from redis.retry import Retry
from redis.sentinel import SentinelConnectionPool, SentinelManagedConnection, SentinelManagedSSLConnection

from watchline.broker.sentinels import SENTINEL_SECONDS, Sentinels, is_sentinel_url, read_sentinel_url
from watchline.broker.url_errors import URL, FailoverError, refused_url
from watchline.events.errors import UsageError

LOADING = "is still loading its data"
REPLICA = "is a read-only replica; if no failover is under way, give the address of the primary or of its Sentinels"


class RedisClient(NamedTuple):
    redis: Any
    options: dict[str, Any]
    sentinels: Sentinels | None = None

    @property
    def seconds_to_find(self) -> float:
        """The longest time that asking the Sentinels for the primary can take."""
        return SENTINEL_SECONDS * len(self.sentinels.sentinels) if self.sentinels else 0


def client_for(url: str, timeout: float) -> RedisClient:
    """Return a client for the URL, without connecting yet."""
    timeouts = {"socket_connect_timeout": timeout, "socket_timeout": timeout}
    # A URL shared with other programs may ask for replies in another form than the one read here.
    fixed = {"protocol": 2, "decode_responses": False, "encoding": "utf-8", "retry": Retry(NoBackoff(), 0)}
    pool: Any
    try:
        found = read_sentinel_url(url) if is_sentinel_url(url) else None
        options = {**timeouts, **(found.options if found else parse_url(url)), **fixed}  # type: ignore[no-untyped-call]
        kind = options.pop("connection_class", redis.Connection)
        if sentinels := Sentinels(found, fixed) if found else None:
            kind = SentinelManagedSSLConnection if kind is redis.SSLConnection else SentinelManagedConnection
            pool = SentinelConnectionPool(  # type: ignore[no-untyped-call]
                sentinels.name, sentinels, connection_class=_leaving_a_former_primary(kind), **options
            )
        else:
            pool = redis.ConnectionPool(connection_class=_leaving_a_former_primary(kind), **options)
        pool.make_connection()
    except (ValueError, TypeError, redis.RedisError) as error:
        # The URL is not quoted: if it cannot be parsed, its password cannot be found and masked.
        raise UsageError(f"{URL} {refused_url(error, url)}") from None
    if options.get("ssl_keyfile") and not options.get("ssl_certfile"):
        raise UsageError(f"{URL} has ssl_keyfile and no certificate; add ssl_certfile=FILE")
    return RedisClient(redis.Redis.from_pool(pool), options, sentinels)


def reconnect(client: Any) -> None:
    """Make each pooled connection reconnect before its next use, so that it reaches the current primary."""
    client.connection_pool.connection_class.generation += 1


def _leaving_a_former_primary(kind: Any) -> Any:
    """Return a connection class for one pool. If one connection fails or finds no primary, all of them reconnect."""

    class Connection(kind):  # type: ignore[misc]
        generation = 0
        _made_in = 0

        def connect(self) -> None:
            """The pool calls this whenever it hands out the connection, so no other thread is using it."""
            if self._made_in != Connection.generation:
                self._made_in = Connection.generation
                self.disconnect()
            super().connect()

        def read_response(self, *arguments: Any, **options: Any) -> Any:
            try:
                return super().read_response(*arguments, **options)
            except redis.RedisError as error:
                state = _state_shown_by(error)
                if state or isinstance(error, redis.ConnectionError | redis.TimeoutError):
                    Connection.generation += 1
                if not state:
                    raise
                self.disconnect()
                raise FailoverError(state) from error

    return Connection


def _state_shown_by(error: redis.RedisError) -> str:
    """Why the server cannot act as the primary; empty if the error is about something else."""
    said = str(error)
    if isinstance(error, redis.BusyLoadingError):
        return LOADING
    if said.startswith("NOREPLICAS"):
        return "takes no writes, since it has too few replicas; start them, or lower its min-replicas-to-write"
    is_demoted = (
        isinstance(error, redis.ReadOnlyError | MasterDownError)
        or "instance state changed" in said  # Redis ends a blocked read with this error.
        or "discarded because of: READONLY" in said
        or "previous master" in said  # redis-py's wording, for a connection found through Sentinel.
    )
    return REPLICA if is_demoted else ""
