"""Which proxy a request goes through. httpx's own reading of `NO_PROXY` ignores IPv4 ranges and fails on IPv6 ones."""

import re
from collections.abc import Mapping
from ipaddress import ip_address, ip_network

import httpx

from watchline.events.errors import SourceError

_PORTS = {"http": 80, "https": 443}
_EXEMPTION = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<host>.*?)(?::(?P<port>[0-9]+))?/?")


def proxy_for(url: httpx.URL, proxies: Mapping[str, str]) -> httpx.Proxy | None:
    """The proxy for this URL, or None for a direct connection. `proxies` comes from `urllib.request.getproxies`."""
    name = url.scheme if proxies.get(url.scheme) else "all"
    if not (written := proxies.get(name, "").strip()):
        return None
    if any(names_host(entry, url) for entry in proxies.get("no", "").lower().replace(",", " ").split()):
        return None
    try:
        proxy = httpx.Proxy(written if "://" in written else f"http://{written}")
        if proxy.url.host and (proxy.url.port or 0) < 1 << 16:
            return proxy
    except (ValueError, httpx.InvalidURL):
        pass
    # The error does not quote the value, which may hold a password.
    raise SourceError(
        f"the proxy variable {name.upper()}_PROXY is not valid; write it as http://host:port or socks5://host:port",
        "misconfig",
    )


def names_host(entry: str, url: httpx.URL) -> bool:
    """Whether an entry, written as those of `NO_PROXY` are, covers this URL. Names are not looked up."""
    parts = _EXEMPTION.fullmatch(entry)
    assert parts
    scheme, host, port = parts.groups()
    if ":" in host and not host.startswith("["):
        host, port = entry, None  # The last group of a bare IPv6 address is no port.
    if scheme not in (None, "all", url.scheme) or (port and port != str(url.port or _PORTS.get(url.scheme))):
        return False
    try:
        network = ip_network(host.replace("[", "").replace("]", ""), strict=False)
        return ip_address(url.host) in network
    except ValueError:
        names = (f".{name.rstrip('.')}" for name in (url.host, url.raw_host.decode()))
        return host == "*" or any(name.endswith(f".{host.lstrip('*').strip('.')}") for name in names)
