"""Lag, pending and parked work, workers and deliveries."""

from contextlib import nullcontext

from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops.queues import Row, pending_rows, route_rows
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked
from watchline.projections.read_model import ReadModel
from watchline.web import templating as rendering
from watchline.web.site import LONGEST_LAG, WebContext

_DELIVERIES = 20


def page(site: WebContext, request: Request) -> Response:
    status, size = site.status(), rendering.PAGE
    streams = site.streams if status["redis"] and not status["redis"]["error"] else None
    with streams.errors() if streams else nullcontext():
        pending = pending_rows(streams, site.store, size + 1)
    routes, deliveries = site.read(lambda state: (route_rows(site.settings().route, state), _deliveries(state)))
    values: Row = {"pending": pending, "routes": routes, "deliveries": deliveries}
    return rendering.page(request, "streams.html", standing=status, size=size, longest_lag=LONGEST_LAG, **values)


def _deliveries(state: ReadModel) -> list[Row]:
    """The attempt that parks a message is recorded only as that."""
    prefix, rows = route_consumer(""), []
    for outcome, kind in (("delivered", DeliveryMade), ("failed", DeliveryFailed), ("parked", WorkParked)):
        for event in state.log.latest(kind, _DELIVERIES):
            row: Row = {"outcome": outcome, "position": event.position, "at": event.timestamp, "error": ""} | dict(
                event.payload
            )
            if row.get("consumer", prefix).startswith(prefix):
                rows.append({"route": row.get("consumer", "").removeprefix(prefix)} | row)
    return sorted(rows, key=lambda row: row["position"], reverse=True)[:_DELIVERIES]
