"""Saving a search as a view, and changing or removing one."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.config.view_edits import editing_views, routes_of
from watchline.app.config.views import saved_view
from watchline.app.people.roles import Right
from watchline.events.errors import NotFoundError, StorageError, UsageError
from watchline.text.masking import tokens_masked
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.selections import filters_in, query_for, query_of
from watchline.web.site import WebContext
from watchline.web.templating import page


def new(site: WebContext, request: Request) -> Response:
    """The form for a new view. The request's query has the filters of the list that is to be saved."""
    filters = filters_in(request.query_params)
    left_out = ["the dates"] if filters["since"] or filters["until"] else []
    if (view := filters["view"].lower()) in ("open", "assigned", "snoozed", "woken"):
        left_out.append(f"that the items are {view}")
    typed = {"name": "", "query": query_of(site, filters)}
    return _form(site, request, typed, left_out=left_out, back=f"/{query_for(filters)}")


def edit(site: WebContext, request: Request) -> Response:
    return _form(site, request, saved_view(site.app.settings.view, request.path_params["name"]).model_dump())


def save(site: WebContext, request: Request, form: FormData) -> Response:
    typed, name = {key: field(form, key) for key in ("name", "query")}, request.path_params.get("name")
    try:
        with editing_views(site.workspace) as views:
            view = views.save(typed["name"], typed["query"], saved_view(views.settings.view, name) if name else None)
    except NotFoundError:
        raise
    except (UsageError, StorageError) as error:
        return _form(site, request, typed, error)
    return RedirectResponse(f"/?saved={view.name}", 303)


def remove(site: WebContext, request: Request, form: FormData) -> Response:
    with editing_views(site.workspace) as views:
        views.remove(request.path_params["name"])
    return RedirectResponse("/", 303)


def _form(
    site: WebContext, request: Request, typed: dict[str, str], error: Exception | None = None, **more: object
) -> Response:
    name = request.path_params.get("name", "")
    values = {
        "name": name,
        "typed": typed,
        "routes": routes_of(site.settings(), name) if name else [],
        "mistake": error and tokens_masked(str(error)).replace(f"{site.workspace.root}/", ""),
        "left_out": [],
        "back": f"/{query_for({'saved': name})}",
    }
    status = 503 if isinstance(error, StorageError) else 400 if error else 200
    return page(request, "view_form.html", status, **values | more)


PAGES = (
    WebPage("/views/-/new", new, right=Right.CONFIGURE),
    WebPage("/views/{name}/edit", edit, right=Right.CONFIGURE),
)
ACTIONS = (
    WebAction("/views/-/new", save, Right.CONFIGURE),
    WebAction("/views/{name}/edit", save, Right.CONFIGURE),
    WebAction("/views/{name}/remove", remove, Right.CONFIGURE),
)
