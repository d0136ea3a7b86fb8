"""Which redirects stay inside the whitelist."""

from collections.abc import Collection

import httpx


def _name(host: str) -> str:
    return host.lower().strip("[]").removesuffix(".").removeprefix("www.")


def same_host(origin: httpx.URL, target: httpx.URL) -> bool:
    """Whether both URLs name one server, ignoring `www.`. The ports must match, except in an upgrade to https."""
    if _name(origin.host) != _name(target.host):
        return False
    schemes = (origin.scheme, target.scheme)
    return schemes == ("http", "https") or (origin.scheme == target.scheme and origin.port == target.port)


def may_follow(origin: httpx.URL, target: httpx.URL, allowed_hosts: Collection[str]) -> bool:
    if target.scheme not in ("http", "https"):
        return False
    port = target.port or (443 if target.scheme == "https" else 80)
    allowed = {_name(host.replace("]:", ":")) for host in allowed_hosts}
    return same_host(origin, target) or not allowed.isdisjoint([_name(target.host), f"{_name(target.host)}:{port}"])
