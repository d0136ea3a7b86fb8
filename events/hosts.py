"""Which sources share a host, so that one `Retry-After` holds them all."""

import re

from watchline.events.sources import Source
from watchline.events.times import whole_seconds

HELD = "not checked: its Retry-After runs until"
"""The start of the reason that is given when a source is not checked because its host refused an earlier request."""

_HOST = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)", re.IGNORECASE)
_PORTS = {"http": ":80", "https": ":443"}
_SERVICES = {"github": "api.github.com", "slack": "slack.com"}
"""The host of a built-in watch that has no `base_url`, by the first word of its type."""


def host_in(url: str) -> str:
    """The URL's host, with its port unless that is the default. Empty if the URL is not a web address."""
    found = _HOST.match(url.strip())
    return found[2].lower().removesuffix(_PORTS[found[1].lower()]) if found else ""


def host_asked(source: Source) -> str:
    """The host that the source sends its requests to. A source with no known web host gets a name of its own."""
    host = host_in(source.url)
    if (watch := source.watch) and watch.is_built_in:
        written = watch.fields.get("url") or watch.fields.get("base_url")
        host = host_in(str(written)) if written else _SERVICES.get(watch.type.partition("_")[0], "")
    return host or f"source {source.id}"


def held_reason(until: str) -> str:
    return f"{HELD} {whole_seconds(until)}"
