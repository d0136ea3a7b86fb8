"""The sources pages: the state of each source, and what to do about its problems."""

from datetime import timedelta

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.inbox.listing import counts
from watchline.app.inbox.selection import Scope, Selection
from watchline.app.ops import Row
from watchline.app.ops.health import GAP_DAYS, Watched, source_named
from watchline.app.ops.source_listing import SourceFilter, source_list, with_standing
from watchline.app.ops.troubles import troubles
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.source_events import SourceChecked
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.web.pages import WebPage
from watchline.web.paging import Slice
from watchline.web.site import WebContext, person_of
from watchline.web.strips import HOLES, strip
from watchline.web.templating import PAGE, number_in, page

_DAYS = (1, 7, 30, 90)


def listing(site: WebContext, request: Request) -> Response:
    days = _days(request)
    chosen = SourceFilter(*(request.query_params.get(name, "").strip() for name in ("q", "folder", "state")))

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        watched = scope.watched
        found, unread = source_list(state, watched, chosen, _since(days)), counts(state, views, watched)["sources"]
        shown = Slice.asked(request, len(found["matching"]))
        rows = [_shown(state, watched, row, days, unread) for row in shown.of(found.pop("matching"))]
        return found | {"sources": rows, "shown": shown, "trouble": watched.trouble, "serving": bool(watched.heartbeat)}

    values = site.inbox(person_of(request)).read_selection(Selection(), read)
    return page(request, "sources.html", chosen=chosen, **_axis(days), **values)


def source(site: WebContext, request: Request) -> Response:
    days = _days(request)

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        watched = scope.watched
        try:
            row = source_named(watched.rows(state, removed=True), request.path_params["source_id"])
        except UsageError as error:
            raise HTTPException(404, str(error)) from None
        [row] = with_standing(state, watched, [row], _since(days))
        events = state.sources.events(known, PAGE // 2) if (known := state.sources.get(row["id"])) else []
        return {
            "source": _shown(state, watched, row, days, counts(state, views, watched)["sources"]),
            "muted": state.inbox.muted_count(known.key) if known else 0,
            "checks": [one.payload for one in reversed(events) if isinstance(one.payload, SourceChecked)],
            "trouble": watched.trouble,
        }

    return page(
        request, "source.html", **_axis(days), **site.inbox(person_of(request)).read_selection(Selection(), read)
    )


def _shown(state: ReadModel, watched: Watched, row: Row, days: int, unread: dict[str, int]) -> Row:
    return row | {
        "troubles": troubles(state, row, row["not_covered"], _since(days), serving=bool(watched.heartbeat)),
        "strip": strip(state, row, times.now(), days),
        "unread": unread.get(row["id"], 0),
    }


def _days(request: Request) -> int:
    return min(number_in(request, "days") or GAP_DAYS, 3660)


def _since(days: int) -> str:
    """Return the start of the period to judge: at least `GAP_DAYS` ago, to agree with the inbox and `status`."""
    return times.stamp(times.now() - timedelta(days=max(days, GAP_DAYS)))


def _axis(days: int) -> Row:
    return {"days": days, "judged_days": max(days, GAP_DAYS), "spans": _DAYS, "holes": HOLES}


PAGES = (WebPage("/sources", listing), WebPage("/sources/{source_id}", source))
