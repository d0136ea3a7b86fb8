"""Every page and action, as Starlette's routes."""

from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from watchline import plugins
from watchline.app.people.roles import Right
from watchline.web import (
    account,
    atom,
    damped,
    inbox,
    items,
    marks,
    metrics,
    notifications,
    push,
    reports,
    rules,
    sign_in,
    source_additions,
    source_changes,
    source_checks,
    source_fixes,
    sources,
    streams,
    views,
)
from watchline.web.csrf import check_csrf
from watchline.web.miniflux.routes import api
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of

LARGEST_BODY = 16 << 20
"""Room for an OPML file. It also bounds each request to the API."""
_BODY_LIMITS = {None: 16 << 10, Right.CONFIGURE: LARGEST_BODY}
_USUAL_BODY_LIMIT = 1 << 20
_MOST_FIELDS = 50_000

_MODULES = (
    inbox,
    items,
    marks,
    damped,
    source_fixes,
    sources,
    source_additions,
    source_changes,
    source_checks,
    rules,
    views,
    reports,
    streams,
    atom,
    metrics,
    notifications,
    sign_in,
    account,
)
"""Each module has `PAGES`, `ACTIONS` or both. If two paths match a request, the earlier wins."""


def pages() -> list[WebPage]:
    return [page for module in _MODULES for page in getattr(module, "PAGES", ())] + plugins.declared("pages", "PAGES")


def actions() -> list[WebAction]:
    core = [action for module in _MODULES for action in getattr(module, "ACTIONS", ())]
    return core + plugins.declared("pages", "ACTIONS")


def routes(site: WebContext) -> list[BaseRoute]:
    return [
        api(site),
        push.route(site),
        *(Route(page.path, partial(_show, site, page)) for page in pages()),
        *(
            Route(
                action.path,
                partial(_act, site, action),
                methods=["POST"],
                max_body_size=_BODY_LIMITS.get(action.right, _USUAL_BODY_LIMIT),
            )
            for action in actions()
        ),
    ]


def _show(site: WebContext, page: WebPage, request: Request) -> Response:
    if page.right:
        person_of(request).require(page.right)
    request.state.site, request.state.log_damage = site, site.log_damage
    return page.respond(site, request)


async def _act(site: WebContext, action: WebAction, request: Request) -> Response:
    if action.right:
        person_of(request).require(action.right)
    request.state.site = site
    async with request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=LARGEST_BODY) as form:
        check_csrf(request, form)
        return await run_in_threadpool(action.respond, site, request, form)
