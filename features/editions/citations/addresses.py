"""What the address of a link in a draft says about it. Pure."""

import re
from urllib.parse import urlsplit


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
