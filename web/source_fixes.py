"""The page that mends sources which have moved or died.

The server keeps what a search found. The form says only which findings are accepted, and so can name no address.
"""

from contextlib import suppress
from datetime import timedelta

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline.app.people.roles import Right
from watchline.app.sources.mending.findings import DONE, HEADINGS, summary
from watchline.app.sources.mending.service import MendingService
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.web.forms import field
from watchline.web.pages import WebAction, WebPage
from watchline.web.site import WebContext, person_of
from watchline.web.source_checks import source_service
from watchline.web.templating import page

_WAIT_SECONDS = 2
_FRESH = timedelta(hours=2)


def offer(site: WebContext, request: Request) -> Response:
    name = request.query_params.get("source")
    return page(request, "fix_sources.html", search=None, only=name and source_service(site).named(name))


def start(site: WebContext, request: Request, form: FormData) -> Response:
    search = _service(site).start_search([name] if (name := field(form, "source")) else [])
    return RedirectResponse(f"/sources/-/fix/{search.id}", 303)


def findings(site: WebContext, request: Request) -> Response:
    search = site.app.background_searches.get(request.path_params["search_id"])
    is_done = search.wait(_WAIT_SECONDS)
    found = search.results if is_done else []
    response = page(
        request,
        "fix_sources.html",
        search=search,
        is_done=is_done,
        summary=summary(found, len(search.sources)),
        sections={heading: [one for one in found if one.kind == kind] for kind, heading in HEADINGS.items()},
        has_choices=any(one.actions for one in found),
    )
    if not is_done:
        response.headers["refresh"] = "1"
    return response


def apply(site: WebContext, request: Request, form: FormData) -> Response:
    search = site.app.background_searches.get(request.path_params["search_id"])
    if times.now() - search.started > _FRESH:
        raise UsageError("this search is over two hours old, so nothing was changed; search again")
    choices = [(one, act) for one in search.results for act in one.actions if field(form, f"do-{one.source.id}") == act]
    applied, check = _service(site).apply(choices, by=person_of(request).name), None
    done = {verb: [one for one in applied if one.action == act and not one.problem] for act, verb in DONE.items()}
    if mended := [one.finding.source.id for one in done[DONE["mend"]]]:
        with suppress(UsageError):  # A broken watch stops every check, and the sources page says so.
            check = source_service(site).start_check(mended)
    refused = [one for one in applied if one.problem]
    return page(request, "fixed_sources.html", done=done, refused=refused, check=check, search=search)


def _service(site: WebContext) -> MendingService:
    site.store  # noqa: B018 - raise if the log is gone, or a mend would begin a new one.
    return MendingService(site.app, trusted=False)


PAGES = (
    WebPage("/sources/-/fix", offer, right=Right.CONFIGURE),
    WebPage("/sources/-/fix/{search_id}", findings, right=Right.CONFIGURE),
)
ACTIONS = (
    WebAction("/sources/-/fix", start, Right.CONFIGURE),
    WebAction("/sources/-/fix/{search_id}", apply, Right.CONFIGURE),
)
