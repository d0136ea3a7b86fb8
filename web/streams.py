"""Lag, pending and parked work, workers and deliveries."""

from contextlib import nullcontext

from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.queues import delivery_rows, pending_rows, route_rows
from watchline.web import templating as rendering
from watchline.web.pages import WebPage
from watchline.web.site import LONGEST_LAG, WebContext

_DELIVERIES = 20


def page(site: WebContext, request: Request) -> Response:
    status, size = site.status(), rendering.PAGE
    streams = site.streams if status["redis"] and not status["redis"]["error"] else None
    with streams.errors() if streams else nullcontext():
        pending = pending_rows(streams, site.store, size + 1)
    routes = site.read(lambda state: route_rows(site.settings().route, state))
    deliveries = site.read(lambda state: delivery_rows(state, _DELIVERIES))
    values: Row = {"pending": pending, "routes": routes, "deliveries": deliveries}
    return rendering.page(request, "streams.html", standing=status, size=size, longest_lag=LONGEST_LAG, **values)


PAGES = (WebPage("/streams", page),)
