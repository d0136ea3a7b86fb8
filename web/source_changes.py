"""Renaming, filing, pausing, muting and removing a source."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.roles import Right
from watchline.app.sources.service import SourceService
from watchline.app.sources.switches import Switch, switch
from watchline.events.errors import UsageError
from watchline.events.sources import Source
from watchline.text.masking import tokens_masked
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of
from watchline.web.source_checks import source_service
from watchline.web.templating import page


def edit_page(site: WebContext, request: Request, typed: dict[str, str] | None = None, mistake: str = "") -> Response:
    """Show the form that edits a source. After a mistake, `typed` holds the refused field as it was typed."""
    service = source_service(site)
    return page(
        request,
        "edit_source.html",
        400 if mistake else 200,
        source=service.named(request.path_params["source_id"]),
        folders=service.folders(),
        saved=request.query_params.get("saved"),
        typed=typed or {},
        mistake=mistake,
    )


def change(
    name: str, edit: Callable[[SourceService, str, str], Source], site: WebContext, request: Request, form: FormData
) -> Response:
    value = field(form, name)
    try:
        source = edit(source_service(site), request.path_params["source_id"], value)
    except UsageError as error:
        return edit_page(site, request, {name: value}, tokens_masked(str(error)))
    return RedirectResponse(f"/sources/{source.id}/edit?saved={name}", 303)


def flip(action: Switch, site: WebContext, request: Request, form: FormData) -> Response:
    site.store  # noqa: B018 - raise if the log is gone, or this would begin a new one.
    changed, unchanged = switch(site.app, action, [request.path_params["source_id"]], person_of(request).name)
    [source] = changed + unchanged
    return RedirectResponse(f"/sources/{source.id}", 303)


def confirm_removal(site: WebContext, request: Request) -> Response:
    service = source_service(site)
    source = service.named(request.path_params["source_id"])
    return page(request, "remove_source.html", source=source, obstacle=service.obstacle_to_removing(source), done=False)


def remove(site: WebContext, request: Request, form: FormData) -> Response:
    [[source]] = source_service(site).remove([request.path_params["source_id"]]).values()
    return page(request, "remove_source.html", source=source, obstacle="", done=True)


PAGES = (
    WebPage("/sources/{source_id}/edit", edit_page, right=Right.CONFIGURE),
    WebPage("/sources/{source_id}/remove", confirm_removal, right=Right.CONFIGURE),
)
ACTIONS = (
    WebAction("/sources/{source_id}/rename", partial(change, "title", SourceService.rename), Right.CONFIGURE),
    WebAction("/sources/{source_id}/file", partial(change, "folder", SourceService.file), Right.CONFIGURE),
    WebAction("/sources/{source_id}/remove", remove, Right.CONFIGURE),
    *(WebAction(f"/sources/{{source_id}}/{name}", partial(flip, name), Right.CONFIGURE) for name in get_args(Switch)),
)
