"""Tells from a link's address alone which site it is on, and whether it is a news search's redirect. Pure."""

import re
from urllib.parse import urlsplit


def host_of(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".").removeprefix("www.")
    except ValueError:
        return ""


def is_on(url: str, domains: tuple[str, ...]) -> str:
    """Return the first of `domains` that the URL's host is, or is a subdomain of. Return "" if none matches."""
    return next((domain for domain in domains if f".{host_of(url)}".endswith(f".{domain}")), "")


def is_redirect(url: str) -> bool:
    """Whether the URL is a news search's redirect. Following one needs JavaScript, so its target is unknown."""
    return bool(
        re.match(
            r"(?i)https?://news\.google\.[a-z.]+/(rss/|__i/rss/rd/)?(articles|read)/|https?://[^/]+/rss/articles/[\w-]+\?oc=",
            url,
        )
    )
