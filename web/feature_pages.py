"""What a feature's `pages` module declares."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from watchline import plugins
from watchline.projections.read_model import ReadModel
from watchline.web.site import WebContext


class WebPage(NamedTuple):
    path: str
    respond: Callable[[WebContext, Request], Response]
    menu: str = ""
    """Its name in the main menu, if it has a place there."""


class Gauge(NamedTuple):
    """A number on `/metrics`."""

    name: str
    description: str
    read: Callable[[ReadModel], float]


@cache
def feature_pages() -> list[WebPage]:
    return plugins.declared("pages", "PAGES")


def feature_gauges() -> list[Gauge]:
    return plugins.declared("pages", "GAUGES")
