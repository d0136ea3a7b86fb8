"""Which sources share a host, so that one `Retry-After` holds them all."""

import re

from watchline.events.sources import Source
from watchline.events.times import whole_seconds

HELD = "not checked: its Retry-After runs until"
"""How the reason begins for a source that was not asked, as its host had refused an earlier request."""

_HOST = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)", re.IGNORECASE)
_PORTS = {"http": ":80", "https": ":443"}
_SERVICES = {"github": "api.github.com", "slack": "slack.com"}
"""For a built-in watch with no `base_url`, by the first word of its type."""


def host_in(url: str) -> str:
    """With its port, unless that is the scheme's own. Empty if it is no web address."""
    found = _HOST.match(url.strip())
    return found[2].lower().removesuffix(_PORTS[found[1].lower()]) if found else ""


def host_asked(source: Source) -> str:
    """A source that asks no web host, or none that we know of, shares with no other."""
    host = host_in(source.url)
    if (watch := source.watch) and watch.is_built_in:
        written = watch.fields.get("url") or watch.fields.get("base_url")
        host = host_in(str(written)) if written else _SERVICES.get(watch.type.partition("_")[0], "")
    return host or f"source {source.id}"


def held_reason(until: str) -> str:
    return f"{HELD} {whole_seconds(until)}"
