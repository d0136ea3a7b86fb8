"""The API's endpoints as Starlette's routes, and its errors as Miniflux's JSON."""

from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from watchline.events.errors import ForbiddenError, NotFoundError, SourceError, UsageError, WatchlineError
from watchline.text.masking import tokens_masked
from watchline.web.miniflux import categories, entries, feeds, unsupported, users
from watchline.web.miniflux.calls import NOT_FOUND, Call, Endpoint, answer
from watchline.web.site import BuildingError, WebContext, person_of

ENDPOINTS = [endpoint for module in (users, categories, feeds, entries, unsupported) for endpoint in module.ENDPOINTS]
"""If two paths match a request, the earlier wins."""

_MEGABYTE = 1_000_000
_MOST_BYTES = {"/import": 16 * _MEGABYTE}
_STATUSES = ((ForbiddenError, 403), (NotFoundError, 404), (UsageError, 400), (SourceError, 400))
_ERRORS = (HTTPException, WatchlineError, ClientDisconnect, Exception)
"""Starlette logs only the errors that reach the handler of `Exception`, so the expected ones are listed too."""


def api(site: WebContext) -> Mount:
    app = Starlette(
        routes=[Route(one.path, partial(_respond, site, one), methods=[one.method]) for one in ENDPOINTS],
        exception_handlers=dict.fromkeys(_ERRORS, _error),
    )
    app.router.redirect_slashes = False
    return Mount("/v1", app)


async def _respond(site: WebContext, endpoint: Endpoint, request: Request) -> Response:
    if endpoint.right:
        person_of(request).require(endpoint.right)
    body, limit = bytearray(), _MOST_BYTES.get(endpoint.path, _MEGABYTE)
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the request's body is over {limit // _MEGABYTE} MB; send it in smaller parts")
    return await run_in_threadpool(endpoint.respond, Call(site, request, bytes(body)))


def _error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, message = error.status_code, NOT_FOUND if error.status_code == 404 else error.detail
        case BuildingError():
            status, message = 503, f"the search index is being built ({error.per_cent}% done); try again in a minute"
        case WatchlineError():
            status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 503)
            message = tokens_masked(str(error))
        case _:
            status, message = 500, "Watchline failed; the server's output has the cause"
    return answer({"error_message": message}, status)
