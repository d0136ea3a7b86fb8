"""Protection against requests that another site makes a browser send."""

import hmac

from starlette.datastructures import FormData
from starlette.requests import Request

from watchline.events.errors import ForbiddenError


def csrf_token(secret: str) -> str:
    """Derive a token, safe to show in a page, from a secret that only this browser or only the server has."""
    return hmac.new(secret.encode(errors="replace"), b"csrf", "sha256").hexdigest() if secret else ""


def check_csrf(request: Request, form: FormData) -> None:
    expected, given = request.state.csrf, form.get("csrf")
    if request.state.signed_in_by in ("authorization", "x-auth-token"):
        raise ForbiddenError("a form needs a session, so nothing was changed; sign in at /sign-in, or use the API")
    if not (expected and isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)):
        raise ForbiddenError("this form is out of date, so nothing was changed; reload its page, and try again")


def is_cross_origin(request: Request) -> bool:
    """Whether a browser says that another origin's page sent this. Programs send neither header."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers["host"].lower()
