"""Source health."""

from collections import Counter
from datetime import timedelta

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.coverage import UNWELL, named, not_covered
from watchline.app.ops.health import source_named
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.source_events import SourceChecked
from watchline.projections.read_model import ReadModel
from watchline.web.pages import WebPage
from watchline.web.site import WebContext
from watchline.web.strips import HOLES, strip
from watchline.web.templating import PAGE, number_in, page

_DAYS = (1, 7, 30, 90)


def listing(site: WebContext, request: Request) -> Response:
    watched, days, now, passed = site.watched(), _days(request), times.now(), number_in(request, "offset") or 0

    def read(state: ReadModel) -> Row:
        rows = watched.rows(state)
        left_out = not_covered(state, rows, times.stamp(now - timedelta(days=days)))
        rows.sort(
            key=lambda row: (
                [row["state"] != worse for worse in UNWELL],
                row["id"] not in left_out,
                row["state"] != "empty",
            )
        )
        return {
            "sources": [row | {"strip": strip(state, row, now, days)} for row in rows[passed : passed + PAGE]],
            "left_out": named({row["id"]: left_out[row["id"]] for row in rows if row["id"] in left_out}),
            "counts": Counter(row["state"] for row in rows),
            "more": passed + PAGE if len(rows) > passed + PAGE else None,
        }

    return page(
        request, "sources.html", days=days, spans=_DAYS, holes=HOLES, trouble=watched.trouble, **site.read(read)
    )


def source(site: WebContext, request: Request) -> Response:
    watched, days, wanted = site.watched(), _days(request), request.path_params["source_id"]

    def read(state: ReadModel) -> Row:
        try:
            row = source_named(watched.rows(state, removed=True), wanted)
        except UsageError as error:
            raise HTTPException(404, str(error)) from None
        events = state.sources.events(known, PAGE // 2) if (known := state.sources.get(row["id"])) else []
        checks = [one.payload for one in reversed(events) if isinstance(one.payload, SourceChecked)]
        return {"source": row, "strip": strip(state, row, times.now(), days), "checks": checks}

    return page(request, "source.html", days=days, spans=_DAYS, holes=HOLES, **site.read(read))


def _days(request: Request) -> int:
    return min(number_in(request, "days") or 7, 3660)


PAGES = (WebPage("/sources", listing), WebPage("/sources/{source_id}", source))
