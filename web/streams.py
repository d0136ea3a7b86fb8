"""Routes, parked and pending work, lag and workers."""

from contextlib import nullcontext

from starlette.requests import Request
from starlette.responses import Response

from watchline.app.inbox.marking import is_private
from watchline.app.ops import Row
from watchline.app.ops.health import consumer_problems
from watchline.app.ops.queues import delivery_rows, pending_rows, route_rows
from watchline.app.ops.work_details import described, with_events, with_next_tries
from watchline.events.errors import UsageError
from watchline.projections.read_model import ReadModel
from watchline.web.event_links import link_to
from watchline.web.pages import WebPage
from watchline.web.site import LONGEST_LAG, WebContext
from watchline.web.templating import PAGE, page

_DELIVERIES = 10


def overview(site: WebContext, request: Request) -> Response:
    status = site.status()
    streams = site.streams if status["redis"] and not status["redis"]["error"] else None
    with streams.errors() if streams else nullcontext():
        pending = pending_rows(streams, site.store, PAGE + 1)
    try:
        routes, mistake = site.app.settings.route, None
    except UsageError as error:
        routes, mistake = None, str(error)

    def read(state: ReadModel) -> Row:
        serving = bool(status["serve"])
        attempts = [
            row | {"position": row["cause"], "event": described(state, row["cause"])}
            for row in delivery_rows(state, _DELIVERIES)
        ]
        tables = {
            "parked": with_events(state, streams, status["parked"][:PAGE]),
            "pending": with_next_tries(state, with_events(state, streams, pending[:PAGE]), serving=serving),
            "deliveries": attempts,
        }
        linked = {name: [_linked(state, row) for row in rows] for name, rows in tables.items()}
        return linked | {"routes": route_rows(routes, state), "stuck": list(consumer_problems(state)) * serving}

    values: Row = site.read(read) | {"mistake": mistake, "has_more_pending": len(pending) > PAGE}
    return page(request, "streams.html", standing=status, longest_lag=LONGEST_LAG, **values)


def _linked(state: ReadModel, row: Row) -> Row:
    """Add a link to the row's event. Hide a person's own marks (read, star, snooze), since others see this page."""
    position = row["position"]
    if position and is_private(state, position):
        return row | {"event": "a person's own mark", "link": None}
    return row | {"link": position and link_to(state, position)}


PAGES = (WebPage("/streams", overview),)
