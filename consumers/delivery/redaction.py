"""A receiver's error text as one short line for the log, without any of the route's secrets that it quotes."""

import re
from base64 import b64encode
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from watchline.consumers.delivery.routes import Route
from watchline.events.errors import SourceError
from watchline.system.secrets import Secrets
from watchline.text.escaping import one_line, without_escapes
from watchline.text.headings import clipped
from watchline.text.masking import SECRET_NAME, tokens_masked

_LONGEST = 500
_SIGNATURE = re.compile(r"v1,[A-Za-z0-9+/]{43}=")
# A path segment may be a token if it has a digit or at least nine characters. Others are words such as "hook".
_TOKEN_LIKE = re.compile(r".{9}|.*\d")


def redacted(route: Route, text: str) -> str:
    address = route.to.address
    secrets = Secrets(address)
    # An address that cannot be filled in or read was sent nowhere, so nobody can quote it.
    with suppress(SourceError, ValueError):
        for part in _parts(secrets.expanded_url(), hides_host=bool(SECRET_NAME.fullmatch(address))):
            secrets.hide(part)
    with suppress(SourceError):
        secrets.hide(Secrets(route.to.key).expanded_url().removeprefix("whsec_").rstrip("="))
    text = tokens_masked(secrets.scrub(_SIGNATURE.sub("***", without_escapes(text))))
    return clipped(" ".join(one_line(text).split()), _LONGEST)


def _parts(address: str, *, hides_host: bool) -> list[str]:
    """The parts of an address to hide. Any part may be its token, and a server may quote one part alone."""
    url = urlsplit(address)
    user, password = unquote(url.username or ""), unquote(url.password or "")
    # The login in the forms that HTTP's Basic and SMTP's PLAIN and LOGIN send.
    logins = (f"{user}:{password}", f"\0{user}\0{password}", password) if user else ()
    return [
        password or user,
        *(b64encode(login.encode(errors="surrogateescape")).decode() for login in logins),
        *[url.hostname or ""] * hides_host,
        *[url.path] * (url.path.count("/") > 1 or hides_host),
        *filter(_TOKEN_LIKE.match, url.path.split("/")),
        *(value or name for name, value in parse_qsl(url.query, keep_blank_values=True)),
    ]
