"""The session's cookie, and the one that protects the sign-in form."""

from starlette.requests import Request
from starlette.responses import Response

from watchline.app.people.credentials import secret_hash
from watchline.app.people.sessions import LONGEST_SESSION
from watchline.app.workspace import Workspace


class Cookie:
    def __init__(self, workspace: Workspace, purpose: str) -> None:
        # Browsers share cookies between a host's ports, so each workspace needs names of its own.
        self._name = f"watchline-{purpose}-{secret_hash(str(workspace.root.resolve()))[:10]}"

    def read(self, request: Request) -> str:
        return request.cookies.get(self._name, "")

    def set(self, request: Request, response: Response, value: str) -> None:
        """Set the cookie, or delete it if `value` is empty. SameSite is Lax, so a link in a chat opens signed in."""
        # A proxy may not report that it uses TLS, but the browser's Origin header does.
        is_tls = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https://")
        seconds = int(LONGEST_SESSION.total_seconds()) if value else 0
        response.set_cookie(self._name, value, seconds, secure=is_tls, httponly=True, samesite="lax")
        response.headers["cache-control"] = "no-store"
