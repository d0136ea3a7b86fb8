"""Redis Sentinel: parsing its URLs, and explaining why no primary was found."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import redis
from redis.connection import parse_url
from redis.sentinel import MasterNotFoundError, Sentinel

from watchline.broker.url_errors import FailoverError, WrongServerError

SENTINEL_SECONDS = 1.0
"""If a Sentinel does not answer in this time, the next one is asked."""

_PORT = 26379
_REFUSALS = (redis.AuthenticationError, redis.ResponseError)
_URL = re.compile(
    r"(?i)(?P<scheme>rediss?)\+sentinel://(?P<login>[^/?#]*@)?(?P<hosts>[^/?#@]+)"
    r"/(?P<name>[^/?#@]+)(?P<database>/[0-9]*)?(?P<query>\?[^#]*)?"
)


class SentinelUrl(NamedTuple):
    addresses: list[tuple[str, int]]
    name: str
    options: dict[str, Any]
    """The options for connections to the primary."""
    sentinel_options: dict[str, Any]


def is_sentinel_url(url: str) -> bool:
    return url.lower().startswith(("redis+sentinel:", "rediss+sentinel:"))


def read_sentinel_url(url: str) -> SentinelUrl:
    """Parse a Sentinel URL, or raise ValueError. Its login is for the primary; TLS is for the Sentinels too."""
    if not (parts := _URL.fullmatch(url)):
        raise ValueError
    hosts = [urlsplit(f"//{host.strip()}") for host in parts["hosts"].split(",")]
    if not all(host.hostname for host in hosts):
        raise ValueError
    plain = "{scheme}://{login}{database}{query}".format_map(parts.groupdict(""))
    options = parse_url(plain)  # type: ignore[no-untyped-call]
    theirs = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    if parts["scheme"].lower() == "rediss":
        theirs |= {"ssl": True} | {name: value for name, value in options.items() if name.startswith("ssl_")}
    addresses = [(host.hostname or "", host.port or _PORT) for host in hosts]
    return SentinelUrl(addresses, unquote(parts["name"]), options, theirs)


class _OneSentinel(redis.Redis):
    answer: Any = None
    """The primaries that this Sentinel last listed, or the error from asking it."""

    def sentinel_masters(self) -> Any:
        try:
            self.answer = super().sentinel_masters()
        except redis.RedisError as error:
            self.answer = error
            return {}
        return self.answer


class Sentinels(Sentinel):
    """Explains why no primary was found. redis-py's own error names no cause, and may quote a password."""

    def __init__(self, url: SentinelUrl, options: Mapping[str, Any]) -> None:
        super().__init__([])
        self.name = url.name
        options = {"socket_connect_timeout": SENTINEL_SECONDS, "socket_timeout": SENTINEL_SECONDS, **options}
        self.sentinels = [_OneSentinel(host, port, **options, **url.sentinel_options) for host, port in url.addresses]

    def discover_master(self, service_name: str) -> Any:
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError:
            error = self._why_not_found([one.answer for one in self.sentinels])  # type: ignore[attr-defined]
        raise error

    def _why_not_found(self, answers: list[Any]) -> Any:
        lists = [answer for answer in answers if isinstance(answer, dict)]
        if any(self.name in primaries for primaries in lists):
            return FailoverError("has no primary: its Sentinels say that it is down, and have promoted no replica yet")
        if lists:
            known = ", ".join(sorted({name for primaries in lists for name in primaries})) or "none"
            return WrongServerError(f"is not known to its Sentinels; correct the name in the URL (they know: {known})")
        if not (refusals := [answer for answer in answers if isinstance(answer, _REFUSALS)]):
            return answers[0]
        if "unknown command" in str(refusals[0]):
            return WrongServerError("names a server that is no Sentinel; give the Sentinels' ports, or use redis://")
        return WrongServerError(
            "was refused by its Sentinels; give their login as sentinel_password, and any sentinel_username, in the URL"
        )
