"""The types that declare pages, actions and gauges, for the core (`web/routes.py`) and a feature's `pages` module."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.people.roles import Right
from watchline.events.payloads import Payload
from watchline.projections.read_model import ReadModel
from watchline.web.site import WebContext


class WebPage(NamedTuple):
    """A page that answers GET, and changes nothing."""

    path: str
    respond: Callable[[WebContext, Request], Response]
    menu: str = ""
    """The name of a feature's page in the main menu, or "" to leave it out."""
    right: Right | None = None
    """The right needed to see the page. With None, everyone who is let in may see it."""
    used_by: tuple[type[Payload], ...] = ()
    """The menu lists the page under "More" until the log has one of these events. If empty, it counts as in use."""


class WebAction(NamedTuple):
    """An action that answers a form's POST, once the person's right and the form's CSRF token have been checked."""

    path: str
    respond: Callable[[WebContext, Request, FormData], Response]
    right: Right | None
    """The right needed for the action. Only signing in has None."""


class Gauge(NamedTuple):
    """A number on `/metrics`."""

    name: str
    description: str
    read: Callable[[ReadModel], float]
