"""Lag, pending and parked work, workers and deliveries."""

from contextlib import nullcontext

from starlette.requests import Request
from starlette.responses import Response

from watchline.events.work import DeliveryFailed, DeliveryMade
from watchline.ops.queues import Row, pending_rows, route_rows
from watchline.projections.state import State
from watchline.web import rendering
from watchline.web.site import LONGEST_LAG, Site

_DELIVERIES = 20


def page(site: Site, request: Request) -> Response:
    status, size = site.status(), rendering.PAGE
    streams = site.streams if status["redis"] and not status["redis"]["error"] else None
    with streams.errors() if streams else nullcontext():
        pending = pending_rows(streams, site.ledger, size + 1)
    routes, deliveries = site.read(lambda state: (route_rows(site.settings().route, state), _deliveries(state)))
    values: Row = {"pending": pending, "routes": routes, "deliveries": deliveries}
    return rendering.page(request, "streams.html", standing=status, size=size, longest_lag=LONGEST_LAG, **values)


def _deliveries(state: State) -> list[Row]:
    made = [
        {"position": one.position, "at": one.timestamp, "error": "", **one.payload.model_dump()}
        for one in state.latest(DeliveryMade, _DELIVERIES)
    ]
    failed = [
        {"position": one.position, "at": one.timestamp, **one.payload.model_dump()}
        for one in state.latest(DeliveryFailed, _DELIVERIES)
    ]
    return sorted(made + failed, key=lambda row: row["position"], reverse=True)[:_DELIVERIES]
