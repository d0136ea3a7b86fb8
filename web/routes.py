"""Every page and action, as Starlette's routes."""

from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from watchline import plugins
from watchline.web import atom, damped, inbox, items, marks, metrics, reports, sources, streams
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of

_MODULES = (
    inbox,
    items,
    marks,
    damped,
    sources,
    reports,
    streams,
    atom,
    metrics,
)
"""Each has `PAGES`, `ACTIONS` or both. Where two paths fit, the earlier wins."""


def pages() -> list[WebPage]:
    return [page for module in _MODULES for page in getattr(module, "PAGES", ())] + plugins.declared("pages", "PAGES")


def actions() -> list[WebAction]:
    core = [action for module in _MODULES for action in getattr(module, "ACTIONS", ())]
    return core + plugins.declared("pages", "ACTIONS")


def routes(site: WebContext) -> list[Route]:
    return [
        *(Route(page.path, partial(_show, site, page)) for page in pages()),
        *(Route(action.path, partial(_act, site, action), methods=["POST"]) for action in actions()),
    ]


def _show(site: WebContext, page: WebPage, request: Request) -> Response:
    if page.right:
        person_of(request).require(page.right)
    site.app.reload()
    return page.respond(site, request)


async def _act(site: WebContext, action: WebAction, request: Request) -> Response:
    person_of(request).require(action.right)
    async with request.form() as form:
        await run_in_threadpool(site.app.reload)
        return await run_in_threadpool(action.respond, site, request, form)
