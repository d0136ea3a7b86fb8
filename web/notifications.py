"""The routes page. A new route is previewed on the last 30 days, and only then saved."""

from typing import Any

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.config.settings import Settings
from watchline.app.config.views import as_name
from watchline.app.ops.queues import route_rows
from watchline.app.people.roles import Right
from watchline.app.routing.drafts import RouteDraft, add_route, receiver_keys
from watchline.app.routing.preview import in_words
from watchline.events.errors import StorageError, UsageError
from watchline.text.masking import tokens_masked
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext
from watchline.web.templating import page

_FIELDS = ("name", "view", "query", "digest", "tz", "like", "email")
_SHOWN, _MOST_ITEMS = 30, 20_000


def routes(site: WebContext, request: Request) -> Response:
    return _show(site, request, {name: request.query_params.get(name, "") for name in _FIELDS})


def edit(site: WebContext, request: Request, form: FormData) -> Response:
    typed = {name: " ".join(field(form, name).split()) for name in _FIELDS}
    try:
        table = _table(site, typed)
        # What is saved must be what was previewed, so a form that was changed since is previewed again.
        if field(form, "do") == "save" and field(form, "previewed") == repr(typed):
            add_route(site.workspace, table)
            return RedirectResponse(f"/routes?saved={table['name']}", 303)
        if has_receiver := bool(typed["like"] or typed["email"]):
            draft = RouteDraft(site.workspace, table)
        else:
            draft = RouteDraft.to_try(site.workspace, "", {key: table[key] for key in table.keys() - {"name"}})
        found = draft.preview(site.store, _SHOWN, _MOST_ITEMS)
    except (UsageError, StorageError) as error:
        problem = tokens_masked(str(error)).removeprefix(f"{site.workspace.root}/")
        return _show(site, request, typed, 400 if isinstance(error, UsageError) else 503, problem=problem)
    return _show(site, request, typed, preview=found, totals=in_words(found), previewed=has_receiver and repr(typed))


def _table(site: WebContext, typed: dict[str, str]) -> dict[str, Any]:
    """Build the route's TOML table from the form.

    The form takes no URL, variable or command, since those could reach private hosts or leak this host's secrets.
    """
    table: dict[str, Any] = {"name": as_name(typed["name"])}
    table |= {key: typed[key] for key in ("view", "query", "digest", "tz") if typed[key]}
    if typed["like"] and typed["email"]:
        raise UsageError("choose a route's receiver or give e-mail addresses, not both")
    if typed["like"]:
        if typed["like"] not in _copyable(site.app.settings):
            raise UsageError("there is no such route to take the receiver from; reload the page")
        table |= receiver_keys(site.workspace, typed["like"])
    elif typed["email"]:
        table["email"] = typed["email"].replace(",", " ").replace(";", " ").split()
    return table


def _copyable(settings: Settings) -> dict[str, str]:
    return {route.name: route.receiver for route in settings.route if route.to.is_for_people}


def _show(site: WebContext, request: Request, typed: dict[str, str], status: int = 200, **shown: object) -> Response:
    settings = site.settings()
    return page(
        request,
        "routes.html",
        status,
        typed=typed,
        routes=site.read(lambda state: route_rows(settings.route, state)),
        views=settings.view,
        receivers=_copyable(settings),
        has_mail=bool(settings.mail.smtp and settings.mail.sender),
        saved=next((one.name for one in settings.route if one.name == request.query_params.get("saved")), None),
        **({"problem": site.watched().trouble and "the settings cannot be read", "preview": None} | shown),
    )


PAGES = (WebPage("/routes", routes, right=Right.CONFIGURE),)
ACTIONS = (WebAction("/routes", edit, Right.CONFIGURE),)
