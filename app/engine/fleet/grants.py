"""Grants: which environment variable may be sent where. Pure.

A grant is `NAME=DESTINATION`. Jobs and batches come from Redis, so nothing in them is taken to be well formed.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from urllib.parse import quote

import orjson

from watchline.app.config.whitelist.auth import read_auth
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import UsageError
from watchline.events.sources import Source, Watch
from watchline.producers import registry
from watchline.text.masking import SECRET_NAME

VARIABLE = "WATCHLINE_SECRET_HOSTS"

NOWHERE = "?"
"""The destination of an address that parsers might read in different ways. No grant names it."""

# The host may have no backslash, space or second "@", so that every URL parser finds the same host.
_ADDRESS = re.compile(
    r"(?P<scheme>(?i:https?|imaps?|smtps?))://(?:(?P<login>[^/?#\\\s\[\]]*)@)?"
    r"(?P<host>(?:[\w.:\[\]-]|\$\{\w+\})+)(?P<rest>[/?#].*)?"
)
_DEFAULT_PORT = re.compile(r"(https://[^/]*):443|(http://[^/]*):80")
_GRANT = re.compile(
    r"[A-Za-z_]\w*(?:=(?:[\w.-]+@)?(?:allow-http:)?(?:\w+://\S+|\{\w+\}|(?:redirect|checker|watch):\S+))?", re.ASCII
)


def read_grants(written: str) -> frozenset[str]:
    for number, grant in enumerate(grants := written.split(), 1):
        if not _GRANT.fullmatch(grant):
            # Do not quote the word: it may be a secret's value, put here by mistake.
            raise UsageError(
                f"{VARIABLE}: word {number} is not NAME=https://host; "
                "set the variable to what `watchline secrets` prints in the workspace"
            )
    return frozenset(grant.removesuffix("/") if grant.count("/") == 3 else grant for grant in grants)


def source_grants(source: Source) -> set[str]:
    """The grants that a worker needs to check this source."""
    return set(_of_source(source))


def route_grants(route: Route) -> set[str]:
    """The grants that a deliverer needs to send on this route."""
    address = route.to.address
    grants = set(_in_address(address))
    if route.to.allows_http and not _origin(address).startswith("https://"):
        grants |= {f"{name}=allow-http:{_origin(address)}" for name in SECRET_NAME.findall(address)}
    return grants | {f"{name}={_origin(address)}" for name in SECRET_NAME.findall(route.to.key)}


def name_in(grant: str) -> str:
    return grant.partition("=")[0]


def is_unclear(grant: str) -> bool:
    return grant.endswith((f"={NOWHERE}", f":{NOWHERE}", f"@{NOWHERE}"))


def _of_source(source: Source) -> Iterator[str]:
    watch, url, redirects = source.watch, source.url, source.redirect_hosts
    # Every variable that is named counts, even if it is not sent: scrubbing it from a reply would confirm a guess.
    sent = [*SECRET_NAME.findall(source.basic_auth), *(watch.credentials if watch else ())]
    if watch:
        named = SECRET_NAME.findall(f"{url} {watch.fields.get('url', '')}")
        if not (sent or named or source.auth_headers):
            return
        url, redirects = _asked_by(source.id, watch)
        sent += (name for name in named if f"${{{name}}}" not in url)
    origin = _origin(url) if not watch or "://" in url or "${" in url else url
    if not _has_valid_auth(source, url):
        origin = NOWHERE
    if source.allow_http and not origin.startswith("https://"):
        origin = f"allow-http:{origin}"
    yield from (f"{name}={origin}" for name in sent)
    for header, value in source.auth_headers:
        place = "" if header.lower() == "authorization" else f"{header.lower()}@"
        yield from (f"{name}={place}{origin}" for name in SECRET_NAME.findall(value))
    yield from _in_address(url)
    for name in SECRET_NAME.findall(url):
        # A redirect may carry the address with it.
        yield from (f"{name}=redirect:{quote(host.lower(), safe=':[]')}" for host in redirects)
        if origin.startswith(("allow-http:", NOWHERE)):
            yield f"{name}={origin}"


def _asked_by(source_id: str, watch: Watch) -> tuple[str, tuple[str, ...]]:
    """The address that the watch requests (or a name for its service or checker), and the hosts it may redirect to."""
    if not watch.is_built_in:
        # Any argument may tell a checker where to go, so the grant is for these arguments alone.
        arguments = orjson.dumps([source_id, watch.fields], option=orjson.OPT_SORT_KEYS)
        return f"checker:{quote(watch.type)}:{sha256(arguments).hexdigest()[:24]}", ()
    try:
        fields = dict(registry.built_in(watch.type).fields.model_validate(watch.fields))
    except (KeyError, ValueError):  # A job may name a type that this release lacks.
        return NOWHERE, ()
    address = fields.get("url") or fields.get("base_url") or ""
    is_address = "://" in address or "${" in address
    return address if is_address else f"watch:{watch.type}", fields.get("redirect_host", ())


def _has_valid_auth(source: Source, url: str) -> bool:
    """Whether the whitelist would accept the source's headers. A `Host` header could send a secret elsewhere."""
    try:
        read_auth(url, [f"{name}: {value}" for name, value in source.auth_headers], source.basic_auth or None)
    except ValueError:
        return False
    return not any(":" in name for name, _ in source.auth_headers)


def _in_address(url: str) -> Iterator[str]:
    """Yield the grants for the variables in a URL.

    A variable in the path or query is granted only for that whole URL, because the host may echo it from another.
    """
    if whole := SECRET_NAME.fullmatch(url):
        yield whole[1]
    elif not (parts := _ADDRESS.fullmatch(url)):
        yield from (f"{name}={NOWHERE}" for name in SECRET_NAME.findall(url))
    else:
        origin, rest = _origin(url), parts["rest"] or ""
        yield from (f"{name}={origin}" for name in SECRET_NAME.findall(f"{parts['login']} {parts['host']}"))
        path = SECRET_NAME.sub(r"{\1}", re.sub(r"\s|(?<!\$)\{", lambda found: quote(found[0]), rest))
        yield from (f"{name}={origin}{path}" for name in SECRET_NAME.findall(rest))


def _origin(url: str) -> str:
    """The URL's scheme, host and port. A variable is written without its "$", which a shell would fill in."""
    if SECRET_NAME.fullmatch(url):
        return url[1:]
    if not (parts := _ADDRESS.fullmatch(url)):
        return NOWHERE
    host = re.sub(r"\$(\{\w+\})|[A-Z]", lambda found: found[1] or found[0].lower(), parts["host"])
    origin = f"{parts['scheme'].lower()}://{host}"
    return default[1] or default[2] if (default := _DEFAULT_PORT.fullmatch(origin)) else origin
