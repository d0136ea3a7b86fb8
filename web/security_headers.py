"""The headers of every response. Nothing may come from another host, and no script but our own file may run."""

from starlette.responses import Response

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src {images}; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "content-security-policy": _POLICY.format(images="'self'"),
    "x-content-type-options": "nosniff",
    # Under no-referrer, browsers would send a form's origin as "null".
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "private, no-cache",
}
"""These are defaults: a response that sets one of these headers keeps its own value."""


def allow_remote_images(response: Response) -> Response:
    response.headers["content-security-policy"] = _POLICY.format(images="'self' https: http:")
    return response
