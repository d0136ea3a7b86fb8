"""Which requests are allowed, and the security headers of every response."""

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from watchline.events.errors import UsageError
from watchline.web.security_headers import HEADERS

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(?::\d{1,5})?")


def host_name(typed: str) -> str:
    """The host's name alone, without any scheme, port or path that was typed with it."""
    if not (found := _HOST.fullmatch(re.sub(r"^\w+://|/.*", "", typed.strip().lower()))):
        raise UsageError(f'--allow-host "{typed}" is not a host name; write one such as watch.example.com')
    return found[1].strip("[]")


@dataclass(frozen=True)
class Access:
    token: str
    names: Sequence[str] | None
    """The host names that the server answers to, beside loopback's. None allows any, and the token guards it."""

    def knows(self, host: str) -> bool:
        """A web page can point its own name at 127.0.0.1, but cannot make the browser send ours."""
        if not (found := _HOST.fullmatch(host.lower())):
            return False
        name = found[1].strip("[]").removesuffix(".")
        with suppress(ValueError):
            if ip_address(name).is_loopback:
                return True
        return self.names is None or name in ("localhost", *(one.lower() for one in self.names))

    def admits(self, authorization: str) -> bool:
        """The token may come as a bearer token, or as a password, which browsers and feed readers can send."""
        scheme, _, given = authorization.encode("latin-1").partition(b" ")
        if scheme.lower() == b"basic":
            try:
                given = b64decode(given).partition(b":")[2]
            except ValueError:
                return not self.token
        return not self.token or compare_digest(given.strip(), self.token.encode(errors="surrogateescape"))


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._access.knows(headers.get("host", "")):
            return PlainTextResponse(
                "This is not a name of this server. To add one: watchline web --allow-host NAME\n", 400
            )
        if scope["path"] != "/healthz" and not self._access.admits(headers.get("authorization", "")):
            challenge = {"www-authenticate": 'Basic realm="Watchline", charset="UTF-8"'}
            return PlainTextResponse("Give the token as the password, or as a bearer token.\n", 401, challenge)
        return None
