"""Lets an app in a browser use the API from any origin, as Miniflux does.

That is safe only because the API takes no cookie, no proxy's header and no request without a credential. Never add
`Access-Control-Allow-Credentials`: its absence keeps another site from using a password that the browser remembers.
"""

from starlette.requests import Request
from starlette.responses import Response

HEADERS = {"access-control-allow-origin": "*"}

_PREFLIGHT = {
    "access-control-allow-methods": "GET, POST, PUT, DELETE",
    "access-control-allow-headers": "X-Auth-Token, Authorization, Content-Type, Accept",
    "access-control-max-age": "3600",
}


def preflight() -> Response:
    return Response(status_code=204, headers=_PREFLIGHT)


def needs_preflight(request: Request) -> bool:
    """Whether a browser must have asked before it sent this change, so that no remembered password came with it."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    return request.method in ("PUT", "DELETE") or kind in ("application/json", "application/xml", "text/xml")
