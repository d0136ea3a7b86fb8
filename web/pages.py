"""What a module of pages declares: the core's in `web/routes.py`, and a feature's in its `pages` module."""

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
    """It answers GET, and changes nothing."""

    path: str
    respond: Callable[[WebContext, Request], Response]
    menu: str = ""
    """A feature's name in the main menu, if it has a place there."""
    right: Right | None = None
    """What a person needs to see it. With none, everyone who is let in may."""
    used_by: tuple[type[Payload], ...] = ()
    """Until the log has one of these events, the page's name is kept under "More". With none, it is always in use."""


class WebAction(NamedTuple):
    """It answers a form's POST, once the person's right and the form's CSRF token have been checked."""

    path: str
    respond: Callable[[WebContext, Request, FormData], Response]
    right: Right | None
    """Only signing in needs none."""


class Gauge(NamedTuple):
    """A number on `/metrics`."""

    name: str
    description: str
    read: Callable[[ReadModel], float]
