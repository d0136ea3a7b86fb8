"""How long someone must wait before another try at a password. It does no I/O, and is handed the time.

Failures are counted for the name and for the client. A name's wait stays short, since a stranger can cause it. A client
that has given a name's password before is counted apart, so that strangers elsewhere cannot hold it up at all.
"""

from collections import OrderedDict
from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 10_000
_FORGIVE_ONE_EVERY = 600


class Recent(Generic[K, V]):
    """A mapping of bounded size, which forgets what was set longest ago."""

    def __init__(self) -> None:
        self._values: OrderedDict[K, V] = OrderedDict()
        self.get = self._values.get

    def __len__(self) -> int:
        return len(self._values)

    def set(self, key: K, value: V) -> None:
        self._values[key] = value
        self._values.move_to_end(key)
        if len(self._values) > _REMEMBERED:
            self._values.popitem(last=False)


class _Limit(NamedTuple):
    kind: str
    free_failures: int
    longest_wait: int


_NAME = _Limit("name", 5, 30)
_CLIENT = _Limit("client", 10, 300)
_FAMILIAR = _Limit("name and client", 5, 60)


class Throttle:
    def __init__(self) -> None:
        self._failures: Recent[tuple[_Limit, object], tuple[int, float]] = Recent()
        self._familiar: Recent[tuple[str, str], bool] = Recent()

    def wait(self, name: str, client: str, now: float) -> float:
        """The seconds to wait before the next try. The wait doubles with each failure past the free ones."""
        waits = [0.0]
        for limit, who in self._counters(name, client):
            count, last = self._failures.get((limit, who), (0, now))
            if count >= limit.free_failures:
                waits.append(last + min(2 ** (count - limit.free_failures + 1), limit.longest_wait) - now)
        return max(waits)

    def failed(self, name: str, client: str, now: float) -> None:
        for limit, who in self._counters(name, client):
            count, last = self._failures.get((limit, who), (0, now))
            count = max(0, count - int((now - last) // _FORGIVE_ONE_EVERY))
            self._failures.set((limit, who), (min(count + 1, limit.free_failures + 10), now))

    def succeeded(self, name: str, client: str) -> None:
        """Remember the client. Failures stay counted: a feed reader's sign-ins must not clear a guesser's count."""
        self._familiar.set((name, _network(client)), True)

    def _counters(self, name: str, client: str) -> list[tuple[_Limit, object]]:
        pair = (name, _network(client))
        return [(_FAMILIAR, pair)] if self._familiar.get(pair) else [(_NAME, name), (_CLIENT, pair[1])]


def _network(client: str) -> str:
    """The address to count failures under. For IPv6 it is the /64 network, all of which one machine can use."""
    with suppress(ValueError):
        address = IPv6Address(client)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return client[:64]
