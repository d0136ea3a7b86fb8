"""Converting the inbox's filters, from an address or a form, to a `Selection` or a query."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from urllib.parse import urlencode

from watchline.app.inbox.saved_views import is_built_in, selection_named
from watchline.app.inbox.selection import Selection
from watchline.app.queries.joining import joined
from watchline.app.queries.query import Filter
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.web.site import WebContext

FILTERS = ("view", "saved", "folder", "source", "class", "q", "since", "until", "order")


def filters_in(given: Mapping[str, object]) -> dict[str, str]:
    """Return every filter as typed, or "" if missing. A `view` that is not a built-in view is moved to `saved`."""
    filters = {name: value.strip() if isinstance(value := given.get(name), str) else "" for name in FILTERS}
    is_saved = filters["view"] and not is_built_in(filters["view"])
    return filters | {"view": "", "saved": filters["view"]} if is_saved else filters


def query_for(filters: Mapping[str, object]) -> str:
    """The filters as a query string with its question mark, or empty if none is set."""
    query = urlencode({name: value for name, value in filters.items() if value})
    return f"?{query}" if query else ""


def selection_of(site: WebContext, filters: Mapping[str, str]) -> Selection:
    since, until = _moment("From", filters["since"]), _moment("To", filters["until"], end_of_day=True)
    if since and until and since > until:
        raise UsageError("From is later than To, so nothing can match; swap them")
    narrowing = (filters[name] for name in ("q", "source", "folder", "class"))
    selection = selection_named(site.app, [filters["view"], filters["saved"]], *narrowing)
    return replace(selection, since=since, until=until, order=filters["order"] or "newest")


def query_of(site: WebContext, filters: Mapping[str, str]) -> str:
    """Return the filters as one search query, leaving out those that a query cannot express."""
    fields = [Filter(name, filters[name]) for name in ("source", "folder", "class") if filters[name]]
    fields += [Filter("is", view) for view in ("starred", "done") if view == filters["view"].lower()]
    query = selection_named(site.app, [filters["saved"]], filters["q"]).query
    return joined(*(field.typed for field in fields), query)


def _moment(label: str, written: str, *, end_of_day: bool = False) -> datetime | None:
    moment = times.typed_moment(label, written) if written else None
    if moment and end_of_day and len(written) == len("YYYY-MM-DD") and moment.year < 9999:
        return moment + timedelta(days=1, milliseconds=-1)
    return moment
