"""Who a request is from, by the credentials that it carries."""

from base64 import b64decode
from hmac import compare_digest
from typing import Literal, NamedTuple
from unicodedata import is_normalized

from starlette.requests import Request

from watchline.app.people.accounts import Roster
from watchline.app.people.roles import VISITOR, Person
from watchline.web.csrf import csrf_token
from watchline.web.site import WebContext


class Identity(NamedTuple):
    person: Person
    by: Literal["proxy", "session", "authorization", "x-auth-token"]
    csrf: str = ""
    """The CSRF token that forms must carry. If it is empty, no form is accepted."""


def client_of(request: Request) -> str:
    return request.client.host if request.client else ""


def of_browser(site: WebContext, request: Request, roster: Roster) -> Identity | None:
    """Identify a person by the proxy's header, or else by the session cookie.

    The header comes first, since the cookie may have been left by an earlier user of the browser.
    """
    if roster.people and (name := request.state.proxy_name):
        # To the proxy, a name in full-width letters is another user's, so only letter case may differ.
        if (account := roster.find(name)) and account.name == name.lower() and is_normalized("NFKC", name):
            return Identity(account.person, "proxy", csrf_token(account.session_key))
    elif (secret := site.session_cookie.read(request)) and (
        account := site.authenticator.sessions.account_of(secret, roster)
    ):
        return Identity(account.person, "session", csrf_token(secret))
    return None


def of_program(site: WebContext, request: Request, roster: Roster, web_token: str) -> Identity | None:
    """Identify a program by a token, or by a name and password.

    A token may be in X-Auth-Token, a bearer token, or the Basic password under any name, which feed readers can send.
    """
    if token := request.headers.get("x-auth-token"):
        person = _with_token(token.encode("latin-1"), roster, web_token)
        return Identity(person, "x-auth-token") if person else None
    name, secret = _authorization(request)
    if not secret:
        return None
    if person := _with_token(secret, roster, web_token):
        return Identity(person, "authorization")
    if name and roster.people:
        account = site.authenticator.with_password(_decoded(name), _decoded(secret), client_of(request))
        return Identity(account.person, "authorization") if account else None
    return None


def _with_token(token: bytes, roster: Roster, web_token: str) -> Person | None:
    if web_token and compare_digest(token.strip(), web_token.encode(errors="surrogateescape")):
        return VISITOR
    account = roster.with_token(_decoded(token.strip()))
    return account.person if account else None


def _authorization(request: Request) -> tuple[bytes, bytes]:
    scheme, _, given = request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return b"", given
    try:
        name, _, password = b64decode(given).partition(b":")
    except ValueError:
        return b"", b""
    return name, password


def _decoded(sent: bytes) -> str:
    return sent.decode(errors="replace")
