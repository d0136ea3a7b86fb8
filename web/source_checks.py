"""Checking sources now. The check runs on a thread, and its page reloads until it is done."""

from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.roles import Right
from watchline.app.sources.background import RunningCheck
from watchline.app.sources.service import SourceService
from watchline.events.source_events import PAUSED
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext
from watchline.web.templating import page

_WAIT_SECONDS = 2


def source_service(site: WebContext) -> SourceService:
    site.store  # noqa: B018 - raise if the log is gone, or a check would begin a new one.
    return SourceService(site.app, trusted=False)


def to_check(check: RunningCheck, *, then_items: bool = False) -> Response:
    """Redirect to the check's page. With `then_items`, that page goes on to the inbox if nothing fails."""
    return RedirectResponse(f"/sources/-/checks/{check.id}{'?then=items' * then_items}", 303)


def check_all(site: WebContext, request: Request, form: FormData) -> Response:
    return to_check(source_service(site).start_check(), then_items=form.get("then") == "items")


def check_one(site: WebContext, request: Request, form: FormData) -> Response:
    return to_check(source_service(site).start_check([request.path_params["source_id"]]))


def outcome(site: WebContext, request: Request) -> Response:
    check = site.app.background_checks.get(request.path_params["check_id"])
    only = check.sources[0] if len(check.sources) == 1 else None
    is_done = check.wait(_WAIT_SECONDS)
    results = check.results if is_done else []
    paused = [result for result in results if result.outcome == PAUSED]
    failed = [result for result in results if not result.succeeded and result.outcome != PAUSED]
    items = "/?" + urlencode({"view": "all", **({"source": only.id} if only else {})})
    if is_done and not (failed or paused or check.error) and request.query_params.get("then") == "items":
        return RedirectResponse(items, 303)
    response = page(
        request,
        "source_check.html",
        check=check,
        is_done=is_done,
        only=only,
        items=items,
        failed=failed,
        paused=paused,
        with_news=[result for result in results if result.outcome == "dirty"],
        titles={source.id: source.title for source in check.sources},
    )
    if not is_done:
        response.headers["refresh"] = "1"
    return response


PAGES = (WebPage("/sources/-/checks/{check_id}", outcome, right=Right.CONFIGURE),)
ACTIONS = (
    WebAction("/sources/-/check", check_all, Right.CONFIGURE),
    WebAction("/sources/{source_id}/check", check_one, Right.CONFIGURE),
)
