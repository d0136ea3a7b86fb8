"""Source health."""

from collections import Counter

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.payloads import SourceChecked
from watchline.ops.health import recent_gaps, source_named
from watchline.ops.queues import Row
from watchline.projections.state import State
from watchline.web.rendering import PAGE, number_in, page
from watchline.web.site import Site
from watchline.web.strips import HOLES, strip

_DAYS = (1, 7, 30, 90)
_WORST_FIRST = ("failing", "stalled", "overdue")


def listing(site: Site, request: Request) -> Response:
    watched, days, now, passed = site.watched(), _days(request), times.now(), number_in(request, "offset") or 0

    def read(state: State) -> Row:
        rows, gapped = watched.rows(state), {gap["source_id"] for gap in recent_gaps(state, days)}
        rows.sort(key=lambda row: ([row["state"] != worse for worse in _WORST_FIRST], row["id"] not in gapped))
        return {
            "sources": [row | {"strip": strip(state, row, now, days)} for row in rows[passed : passed + PAGE]],
            "counts": Counter(row["state"] for row in rows),
            "more": passed + PAGE if len(rows) > passed + PAGE else None,
        }

    return page(
        request, "sources.html", days=days, spans=_DAYS, holes=HOLES, trouble=watched.trouble, **site.read(read)
    )


def source(site: Site, request: Request) -> Response:
    watched, days, wanted = site.watched(), _days(request), request.path_params["source_id"]

    def read(state: State) -> Row:
        try:
            row = source_named(watched.rows(state, removed=True), wanted)
        except UsageError as error:
            raise HTTPException(404, str(error)) from None
        events = state.source_events(known, PAGE // 2) if (known := state.source(row["id"])) else []
        checks = [one.payload for one in reversed(events) if isinstance(one.payload, SourceChecked)]
        return {"source": row, "strip": strip(state, row, times.now(), days), "checks": checks}

    return page(request, "source.html", days=days, spans=_DAYS, holes=HOLES, **site.read(read))


def _days(request: Request) -> int:
    return min(number_in(request, "days") or 7, 3660)
