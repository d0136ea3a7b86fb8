"""Which addresses a request may reach, when someone who is not trusted with this network chose where it goes."""

import asyncio
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from watchline.events.errors import SourceError
from watchline.system.http.proxies import names_host

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python calls part of this global, or not, depending on its patch release.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")

PRIVATE = (
    "its host is not on the public internet, so it was not requested; "
    "to allow it, add the host or its network to fetch.allow-private in watchline.toml"
)
_BEHIND_PROXY = (
    "it would go through a proxy, which may reach private addresses, so it was not requested; set "
    "fetch.trust-proxy = true in watchline.toml if the proxy refuses those, or add the host to fetch.allow-private"
)


def is_public(written: str) -> bool:
    """Whether an IP address is public. An IPv6 address that wraps an IPv4 one is judged by the latter."""
    try:
        address = ip_address(written)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global and not address.teredo
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


async def addresses_of(url: httpx.URL) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(one[4][0]) for one in found))


@dataclass(frozen=True)
class AddressGuard:
    """Allows public addresses, and the hosts and networks that the settings list."""

    allowed: tuple[str, ...] = ()
    trusts_proxy: bool = False

    def lists(self, url: httpx.URL) -> bool:
        return any(names_host(entry, url) for entry in self.allowed)

    async def addresses(self, url: httpx.URL) -> list[str]:
        """The host's permitted addresses. Connect to these and not to the name, whose next look-up could differ."""
        found = await addresses_of(url)
        if not (permitted := [one for one in found if self._permits(url, one)]):
            raise SourceError(PRIVATE, "misconfig")
        return permitted

    async def check_proxied(self, url: httpx.URL) -> None:
        """Raise `SourceError` unless the URL may be requested through a proxy.

        The proxy resolves the name itself, so a look-up here can rule the host out, but cannot show that it is safe.
        """
        if self.lists(url) or is_public(url.host):
            return
        try:
            found = await addresses_of(url)
        except socket.gaierror:
            found = []  # On many networks only the proxy can resolve outside names.
        if not all(self._permits(url, one) for one in found):
            raise SourceError(PRIVATE, "misconfig")
        if not self.trusts_proxy:
            raise SourceError(_BEHIND_PROXY, "misconfig")

    def _permits(self, url: httpx.URL, address: str) -> bool:
        return is_public(address) or self.lists(url) or self.lists(url.copy_with(host=address.partition("%")[0]))
