"""The inbox: a page of items, with the counts beside it."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from watchline.app.config.views import as_name
from watchline.app.inbox import listing
from watchline.app.inbox.saved_views import view_counts
from watchline.app.inbox.selection import Scope, Selection
from watchline.app.ops import Row
from watchline.app.ops.health import Watched
from watchline.app.queries.query import BASELINE
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.projections.inbox.sets import STARRED
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.masking import tokens_masked
from watchline.web.marks import last_action
from watchline.web.pages import WebPage
from watchline.web.selections import filters_in, query_of, selection_of
from watchline.web.site import BuildingError, WebContext, person_of
from watchline.web.templating import PAGE, number_in, page

_LATEST = 20
_SOURCES_LISTED = 40


def inbox(site: WebContext, request: Request) -> Response:
    """Show the inbox. A mistake in the filters is shown beside them, so that it can be corrected there."""
    filters = filters_in(request.query_params)
    try:
        selection = selection_of(site, filters)
        if filters["q"] and not (filters["view"] or filters["saved"]):
            return _search(site, request, filters, selection)
        return _list(site, request, filters, selection)
    except UsageError as error:
        return _without_items(site, request, filters, 400, problem=tokens_masked(str(error)))
    except BuildingError as building:
        response = _without_items(site, request, filters, 503, built=building.per_cent)
        response.headers.update(building.headers)
        return response


def _list(site: WebContext, request: Request, filters: dict[str, str], selection: Selection) -> Response:
    before, after, inbox = number_in(request, "before"), number_in(request, "after"), site.inbox(person_of(request))
    if not filters["order"] and before is None and after is None:
        selection = replace(selection, order=inbox.kept_order())

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        found = listing.page(state, views, scope, PAGE, before, after)
        # The page's links and forms carry its order, so that marking items does not reorder the rows.
        pinned = filters | {"order": found["order"] if found["order"] != "newest" or filters["order"] else ""}
        values = _frame(state, views, scope, pinned) | {"found": found, "toast": last_action(state, request)}
        if not found["total"] and selection.view == "unread" and not filters["q"]:
            values["latest"] = listing.latest(state, views, scope, _LATEST)
        return values

    now = times.now()
    values, last_month = inbox.read_selection(selection, read), times.stamp(now - timedelta(days=30))
    values |= {"view": selection.view, "assignees": inbox.assignees(), "looked_at": times.stamp(now)}
    return _page(site, request, "inbox.html", values | {"last_month": last_month, "page_size": PAGE})


def _search(site: WebContext, request: Request, filters: dict[str, str], selection: Selection) -> Response:
    """Show the items that match the query, best first."""
    inbox = site.inbox(person_of(request))
    found = inbox.search(selection, limit=PAGE // 2, offset=number_in(request, "offset") or 0)
    is_baseline = selection.classification.lower() == BASELINE  # Only search accepts that as a class.
    wordless = replace(selection, query="", classification="" if is_baseline else selection.classification)

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        marks = {"starred": views.sets[STARRED + views.person], "toast": last_action(state, request)}
        return _frame(state, views, scope, filters) | marks

    values = inbox.read_selection(wordless, read)
    return _page(site, request, "search.html", values | {"found": found, "page_size": PAGE // 2})


def _without_items(site: WebContext, request: Request, filters: dict[str, str], status: int, **why: object) -> Response:
    inbox = site.inbox(person_of(request))
    values = inbox.read_selection(Selection(), lambda state, views, scope: _frame(state, views, scope, filters))
    return _page(site, request, "no_items.html", {"problem": None, "built": None} | why | values, status)


def _page(site: WebContext, request: Request, template: str, values: Row, status: int = 200) -> Response:
    """Render an inbox page. Add the saved views, and the filters as a query for the feed link and for saving a view."""
    views, filters, counts, as_query = site.settings().view, values["filters"], {}, ""
    if views:
        inbox = site.hurried_inbox(person_of(request))
        counts = inbox.read_selection(Selection(), lambda state, _, scope: view_counts(scope, views))
    if status == 200:
        with suppress(UsageError):
            as_query = query_of(site, filters)
    saved = next((view for view in views if view.name == as_name(filters["saved"])), None)
    usual: Row = {"view": filters["view"].lower() or "unread"}
    shared = {"saved_counts": counts, "saved": saved and {"name": saved.name, "query": tokens_masked(saved.query)}}
    return page(request, template, status, as_query=as_query, **usual | shared | values)


def _frame(state: ReadModel, views: Views, scope: Scope, filters: dict[str, str]) -> Row:
    """Return what surrounds the items: the filters in force, the counts, and whether the sources are covered."""
    counts, source = listing.counts(state, views, scope.watched), scope.source
    tidied = {"class": next(iter(scope.classes), ""), "source": source["id"] if source else ""}
    return {
        "filters": filters | {name: value for name, value in tidied.items() if value},
        "source": source,
        "counts": counts,
        "listed": _listed_sources(state, scope.watched, counts["sources"], filters["folder"], tidied["source"]),
        "coverage": listing.completeness(state, scope.watched, scope.source_ids),
    }


def _listed_sources(state: ReadModel, watched: Watched, unread: dict[str, int], folder: str, chosen: str) -> list[Row]:
    """Return the sources to list beside the items, sorted by title.

    If there are few (in the folder, if one is chosen), list all. Otherwise list those with the most unread items.
    """
    titles = {source.id: source.title or source.id for source in state.sources.listings() if source.id}
    titles |= {source.id: source.title for source in watched.sources or ()}
    ids = [source.id for source in watched.sources or () if folder.casefold() in ("", source.folder.casefold())]
    if not folder:
        ids = [*{*ids, *unread}] if len(ids) <= _SOURCES_LISTED else [*unread]
    most = sorted(ids, key=lambda name: (-unread.get(name, 0), name))[:_SOURCES_LISTED]
    shown = sorted({*most, chosen} & titles.keys(), key=lambda name: titles[name].casefold())
    return [{"id": name, "title": titles[name], "unread": unread.get(name, 0)} for name in shown]


def position(site: WebContext, request: Request) -> Response:
    """Return the log's position. An open inbox polls this, and reloads its page only when it has changed."""
    return PlainTextResponse(str(site.read(lambda state: state.log.position)))


PAGES = (WebPage("/", inbox), WebPage("/position", position))
