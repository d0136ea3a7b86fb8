"""Who is asking, and what the server is."""

import platform

from starlette.responses import Response

from watchline import __version__
from watchline.app.people.accounts import Accounts
from watchline.app.people.roles import Person, Right
from watchline.events.errors import ForbiddenError, NotFoundError
from watchline.web.miniflux.calls import NOT_FOUND, Call, Endpoint, answer, user_id
from watchline.web.miniflux.entries import mark_all_read
from watchline.web.miniflux.formats import user_json

MINIFLUX_VERSION = "2.3.3"
"""The Miniflux release whose API is implemented. Apps choose their requests by this version."""

_FORBIDDEN = "access forbidden"


def version(call: Call) -> Response:
    return answer(
        {
            "version": MINIFLUX_VERSION,
            "commit": f"Watchline {__version__}",
            "build_date": "",
            "go_version": "",
            "compiler": platform.python_implementation(),
            "arch": platform.machine(),
            "os": platform.system().lower(),
        }
    )


def _people(call: Call) -> list[Person]:
    if call.person.role != "admin":
        raise ForbiddenError(_FORBIDDEN)
    return Accounts(call.site.workspace).people() or [call.person]


def one(call: Call) -> Response:
    for person in _people(call):
        if call.request.path_params["user"] in (person.name, str(user_id(person))):
            return answer(user_json(person))
    raise NotFoundError(NOT_FOUND)


def mark_everything_read(call: Call) -> Response:
    if call.id_of("user") != call.user_id:
        raise ForbiddenError(_FORBIDDEN)
    return mark_all_read(call, call.catalog.feeds.values())


ENDPOINTS = (
    Endpoint("GET", "/version", version),
    Endpoint("GET", "/me", lambda call: answer(user_json(call.person))),
    Endpoint("GET", "/users", lambda call: answer(list(map(user_json, _people(call))))),
    Endpoint("GET", "/users/{user}", one),
    Endpoint("PUT", "/users/{user}/mark-all-as-read", mark_everything_read, Right.MARK_OWN),
    Endpoint("GET", "/integrations/status", lambda call: answer({"has_integrations": False})),
)
