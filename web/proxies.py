"""What a reverse proxy says of a request: the client's address, the scheme, and who is signed in."""

from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from watchline.app.application import Watchline
from watchline.app.config.web import WebSettings
from watchline.events.errors import WatchlineError


class TrustedProxies:
    """Middleware that applies a trusted proxy's headers, and sets `request.state.proxy_name`.

    uvicorn's `proxy_headers` must be off, or X-Forwarded-For would replace the peer's address before it is checked
    here.
    """

    def __init__(self, app: ASGIApp, watchline: Watchline) -> None:
        self._app, self._watchline = app, watchline
        self._settings = WebSettings()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        settings = await run_in_threadpool(self._current_settings)
        names = Headers(scope=scope).getlist(settings.proxy_header)
        # Two values mean that the proxy added its own to one that the client sent.
        is_believed = len(names) == 1 and settings.is_proxy(scope["client"][0])
        name = names[0].encode("latin-1").decode(errors="replace") if is_believed else ""
        scope.setdefault("state", {})["proxy_name"] = name
        forwarding = ProxyHeadersMiddleware(self._app, ["127.0.0.1", "::1", *settings.proxy_addresses])  # type: ignore[arg-type]
        await forwarding(scope, receive, send)  # type: ignore[arg-type]

    def _current_settings(self) -> WebSettings:
        """Return the last web settings that loaded, so that a typo elsewhere in the file signs nobody out."""
        with suppress(WatchlineError):
            self._watchline.reload()
            self._settings = self._watchline.settings.web
        return self._settings
