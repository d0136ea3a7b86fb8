"""Which addresses a link in a draft may lead to. Pure."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python calls part of this global, or not, depending on its patch release.
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")


def is_public(written: str) -> bool:
    """An IPv6 address that wraps an IPv4 one is judged by that."""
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


def host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".").removeprefix("www.")
    except ValueError:
        return ""


def is_on(url: str, domains: tuple[str, ...]) -> str:
    """The one of these domains that the address is on or under."""
    return next((domain for domain in domains if f".{host_of(url)}".endswith(f".{domain}")), "")


def is_redirect(url: str) -> bool:
    """A news search's link reaches its article only through JavaScript, so the article's address is unknown."""
    return bool(
        re.match(
            r"(?i)https?://news\.google\.[a-z.]+/(rss/|__i/rss/rd/)?(articles|read)/|https?://[^/]+/rss/articles/[\w-]+\?oc=",
            url,
        )
    )
