"""Signing in: with a password, or as `me` with the link that the server printed."""

import re

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.accounts import Account
from watchline.app.people.authenticator import ThrottledError
from watchline.app.people.credentials import new_secret
from watchline.web.csrf import csrf_token
from watchline.web.forms import field
from watchline.web.identity import client_of
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext
from watchline.web.templating import page

FORM = "/sign-in"
LINK = "/sign-in/link"
READ_ONLY = "/read-only"
"""Here the guard makes the browser ask for a token. The path is top-level, so the token then goes to every page."""

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")
"""A path on this site. Browsers take `//host` and `/\\host` for another site, even with tabs or newlines inside."""


def signed_in(site: WebContext, request: Request, account: Account, following: str) -> Response:
    """Start a session and redirect. The session is always new, so a secret planted in the browser is useless."""
    secret = site.authenticator.sessions.start(account, replacing=site.session_cookie.read(request))
    site.session_cookie.set(request, response := RedirectResponse(_within_site(following), 303), secret)
    return response


def show_form(site: WebContext, request: Request) -> Response:
    following = request.query_params.get("next", "")
    if request.state.signed_in_by in ("session", "proxy"):
        return RedirectResponse(_within_site(following), 303)
    return _form(site, request, following, is_link_spent="spent" in request.query_params)


def with_password(site: WebContext, request: Request, form: FormData) -> Response:
    name, following = field(form, "name"), field(form, "next")
    try:
        account = site.authenticator.with_password(name, field(form, "password"), client_of(request))
    except ThrottledError as error:
        response = _form(site, request, following, 429, name=name, mistake=str(error))
        response.headers["retry-after"] = str(error.seconds)
        return response
    if not account:
        return _form(site, request, following, 400, name=name, mistake="The name or the password is wrong.")
    return signed_in(site, request, account, following)


def with_link(site: WebContext, request: Request) -> Response:
    """Sign in with the link's key. Success and failure both redirect, so the key does not stay in the address bar."""
    if request.method == "GET" and (account := site.authenticator.with_link_key(request.query_params.get("key", ""))):
        return signed_in(site, request, account, "/")
    return RedirectResponse(f"{FORM}?spent", 303)


def _form(site: WebContext, request: Request, following: str, status: int = 200, **shown: object) -> Response:
    secret = site.form_cookie.read(request) or new_secret()
    request.state.csrf = request.state.csrf or csrf_token(secret)
    response = page(
        request,
        "sign_in.html",
        status,
        following=_within_site(following),
        has_people=bool(site.authenticator.accounts.people()),
        has_web_token=request.state.has_web_token,
        may_read=request.state.may_read,
        proxy_name=request.state.proxy_name[:100],
        **{"name": "", "mistake": "", "is_link_spent": False} | shown,
    )
    site.form_cookie.set(request, response, secret)
    return response


def _within_site(path: str) -> str:
    return path if _OWN_PATH.fullmatch(path) else "/"


PAGES = (
    WebPage(FORM, show_form),
    WebPage(LINK, with_link),
    WebPage(READ_ONLY, lambda site, request: RedirectResponse("/", 303)),
)
ACTIONS = (WebAction(FORM, with_password, None),)
