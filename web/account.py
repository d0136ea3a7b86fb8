"""A person's own page: their password, their tokens, and signing out."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.authenticator import ThrottledError
from watchline.app.people.credentials import SHORTEST_PASSWORD
from watchline.app.people.roles import Right
from watchline.events.errors import UsageError
from watchline.web.forms import field
from watchline.web.identity import client_of
from watchline.web.pages import WebAction, WebPage
from watchline.web.sign_in import signed_in
from watchline.web.site import WebContext, person_of
from watchline.web.templating import page

_DONE = {
    "password": "Your password is changed, and your other browsers are signed out.",
    "revoked": "The token is revoked.",
}


def show(site: WebContext, request: Request, status: int = 200, **shown: object) -> Response:
    roster = site.authenticator.accounts.roster()
    account = roster.find(person_of(request).name)
    values = {"mistakes": {}, "label": "", "new_token": ""} | shown
    response = page(
        request,
        "own_account.html",
        status,
        tokens=account.tokens if account else [],
        is_alone=not roster.people,
        signed_in_by=request.state.signed_in_by,
        done=_DONE.get(request.query_params.get("done", "")),
        shortest=SHORTEST_PASSWORD,
        home=str(request.base_url),
        **values,
    )
    response.headers["cache-control"] = "no-store"
    return response


def change_password(site: WebContext, request: Request, form: FormData) -> Response:
    name, new = person_of(request).name, field(form, "new")
    if new != field(form, "again"):
        return show(site, request, 400, mistakes={"again": "This differs from the new password."})
    try:
        if not (account := site.authenticator.with_password(name, field(form, "current"), client_of(request))):
            return show(site, request, 400, mistakes={"current": "This is not your current password."})
        account = site.authenticator.accounts.change_password(account, new)
    except ThrottledError as error:
        return show(site, request, 429, mistakes={"current": str(error)})
    except UsageError as error:
        return show(site, request, 400, mistakes={"new": _sentence(error)})
    return signed_in(site, request, account, "/account?done=password")


def make_token(site: WebContext, request: Request, form: FormData) -> Response:
    """Make a token, and show it in the response. A redirect would have to carry the token in its address."""
    try:
        *_, secret = site.authenticator.accounts.add_token(person_of(request).name, field(form, "label"))
    except UsageError as error:
        return show(site, request, 400, mistakes={"label": _sentence(error)}, label=field(form, "label"))
    return show(site, request, new_token=secret)


def revoke_token(site: WebContext, request: Request, form: FormData) -> Response:
    site.authenticator.accounts.revoke(person_of(request).name, field(form, "id"))
    return RedirectResponse("/account?done=revoked", 303)


def sign_out(site: WebContext, request: Request, form: FormData) -> Response:
    site.authenticator.sessions.end(site.session_cookie.read(request))
    site.session_cookie.set(request, response := RedirectResponse("/sign-in", 303), "")
    # Otherwise the Back button would show the next user of this browser what was read.
    response.headers["clear-site-data"] = '"cache"'
    return response


def _sentence(error: Exception) -> str:
    return f"{str(error)[0].upper()}{str(error)[1:]}."


PAGES = (WebPage("/account", show, right=Right.OWN_ACCOUNT),)
ACTIONS = (
    WebAction("/account/password", change_password, Right.OWN_ACCOUNT),
    WebAction("/account/tokens", make_token, Right.OWN_ACCOUNT),
    WebAction("/account/tokens/revoke", revoke_token, Right.OWN_ACCOUNT),
    WebAction("/sign-out", sign_out, Right.OWN_ACCOUNT),
)
