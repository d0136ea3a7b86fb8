"""Which requests are allowed, and the security headers of every response."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from watchline.app.people.accounts import Roster
from watchline.app.people.authenticator import ThrottledError
from watchline.app.people.roles import ME, VISITOR
from watchline.events.errors import StorageError, UsageError
from watchline.web import identity, push, sign_in
from watchline.web.csrf import csrf_token, is_cross_origin
from watchline.web.miniflux import cors
from watchline.web.security_headers import HEADERS
from watchline.web.site import WebContext

logger = logging.getLogger(__name__)

_FOR_PROGRAMS = re.compile(rf"/metrics|/feeds/.*|{sign_in.READ_ONLY}")
_BASIC = 'Basic realm="Watchline", charset="UTF-8"'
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
    """The host names that the server answers to, besides loopback. None, on a non-loopback address, allows any."""
    is_proxied: bool = False

    def knows(self, host: str) -> bool:
        """Whether the Host header names this server.

        This stops DNS rebinding: a site can point its own name at 127.0.0.1, but the browser still sends that name.
        """
        if not (found := _HOST.fullmatch(host.lower())):
            return False
        name = found[1].strip("[]").removesuffix(".")
        with suppress(ValueError):
            if ip_address(name).is_loopback:
                return True
        return self.names is None or name in ("localhost", *(one.lower() for one in self.names))

    def is_open(self, roster: Roster, log_names_people: Callable[[], bool]) -> bool:
        """Whether anyone may read. Removing or losing its people must not open a team's server to the network."""
        if self.token or roster.people or self.names is None:
            return False
        return not (self.is_proxied and (roster.has_had_people or log_names_people()))


class Guard:
    """Middleware that admits or refuses each request.

    It sets `person`, `csrf` and `signed_in_by` in `request.state`, and what the sign-in page needs.
    """

    def __init__(self, app: ASGIApp, site: WebContext, access: Access) -> None:
        self._app, self._site, self._access = app, site, access
        self._last_error = ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        headers = HEADERS | cors.HEADERS if _is_api(request) else HEADERS

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = await run_in_threadpool(self._refusal, request)
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if not self._access.knows(request.headers.get("host", "")):
            return PlainTextResponse(
                "This is not a name of this server. To add one: watchline web --allow-host NAME\n", 400
            )
        if request.scope["path"] in ("/healthz", "/readyz"):
            return None
        if request.method == "OPTIONS" and _is_api(request):
            return cors.preflight()
        if request.method == "POST" and push.PATH.fullmatch(request.scope["path"]):
            return None  # The push endpoint checks the request's signature itself.
        try:
            return self._admit(request, self._site.authenticator.accounts.roster())
        except ThrottledError as error:
            return _refused(request, 429, str(error), {"retry-after": str(error.seconds)})
        except StorageError as error:
            if str(error) != self._last_error:
                logger.error("%s", error)
            self._last_error = str(error)
            return _refused(request, 503, "Watchline cannot read who may sign in. The server's log says why.")

    def _admit(self, request: Request, roster: Roster) -> Response | None:
        site, access, state, path = self._site, self._access, request.state, request.scope["path"]
        is_api = _is_api(request)
        # With a token and no people, only a browser that has used the sign-in link gets the sign-in page.
        has_sign_in_page = bool(roster.people) or not access.token or bool(site.session_cookie.read(request))
        is_public = path == sign_in.LINK or (has_sign_in_page and (path == sign_in.FORM or path.startswith("/static/")))
        found = None if is_api else identity.of_browser(site, request, roster)
        if not found and not is_public:
            found = identity.of_program(site, request, roster, access.token)
        state.person, state.signed_in_by, state.csrf = found or (VISITOR, None, "")
        state.may_read = access.is_open(roster, lambda: site.app.read(lambda log: log.inbox.has_actions_but(ME.name)))
        state.has_web_token = bool(access.token)
        if path == sign_in.FORM:
            state.csrf = state.csrf or csrf_token(site.form_cookie.read(request))
        if not (found or is_public or (state.may_read and not is_api)):
            return self._challenge(request, roster)
        # No browser adds X-Auth-Token by itself, so another site cannot make it send that header.
        is_deliberate = state.signed_in_by == "x-auth-token" or (is_api and cors.needs_preflight(request))
        if request.method not in ("GET", "HEAD") and not is_deliberate and is_cross_origin(request):
            words = "This came from another site, so nothing was changed. A proxy must pass on the Host header."
            return _refused(request, 403, words)
        return None

    def _challenge(self, request: Request, roster: Roster) -> Response:
        site, scope, headers = self._site, request.scope, request.headers
        if _is_api(request):
            return _refused(request, 401, "access unauthorized", {"www-authenticate": _BASIC})
        if self._access.token and not roster.people:
            return _refused(
                request, 401, "Give the token as the password, or as a bearer token.", {"www-authenticate": _BASIC}
            )
        challenge = _BASIC
        if not _FOR_PROGRAMS.fullmatch(scope["path"]):
            if "text/html" in headers.get("accept", ""):
                query = scope["query_string"].decode("latin-1")
                page = quote(scope["path"]) + (f"?{query}" if query else "") if request.method == "GET" else "/"
                return RedirectResponse(sign_in.FORM + (f"?{urlencode({'next': page})}" if page != "/" else ""), 303)
            if "sec-fetch-site" in headers or site.form_cookie.read(request) or site.session_cookie.read(request):
                # A page's script is asking, and Basic would make the browser open its password dialog.
                challenge = 'Bearer realm="Watchline"'
        words = "Sign in, or give a token as the password or as a bearer token."
        return _refused(request, 401, words, {"www-authenticate": challenge})


def _is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/v1/"))


def _refused(request: Request, status: int, words: str, headers: dict[str, str] | None = None) -> Response:
    if _is_api(request):
        return JSONResponse({"error_message": words}, status, headers)
    return PlainTextResponse(f"{words}\n", status, headers)
