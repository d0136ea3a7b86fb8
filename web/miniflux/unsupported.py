"""The parts of Miniflux's API that Watchline lacks. Each says what to do instead."""

from functools import partial
from typing import NoReturn

from watchline.events.errors import UsageError
from watchline.web.miniflux.calls import Call, Endpoint

_PEOPLE = "people and their tokens are managed with `watchline people`"
_RECORDED = "entries are only what their sources published, and are never changed or deleted"

_REASONS = {
    "POST /users": _PEOPLE,
    "PUT /users/{user}": _PEOPLE,
    "DELETE /users/{user}": _PEOPLE,
    "GET /api-keys": _PEOPLE,
    "POST /api-keys": _PEOPLE,
    "DELETE /api-keys/{key}": _PEOPLE,
    "PUT /entries/{entry}": _RECORDED,
    "POST /feeds/{feed}/entries/import": _RECORDED,
    "PUT /flush-history": _RECORDED,
    "DELETE /flush-history": _RECORDED,
    "POST /entries/{entry}/save": "no third-party integration enabled",
    "PUT /enclosures/{enclosure}": "Watchline does not keep how far an enclosure has been played",
}


def _refuse(reason: str, call: Call) -> NoReturn:
    raise UsageError(reason)


ENDPOINTS = tuple(
    Endpoint(method, path, partial(_refuse, reason))
    for request, reason in _REASONS.items()
    for method, path in [request.split()]
)
