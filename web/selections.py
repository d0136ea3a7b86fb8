"""An inbox's filters, between an address or a form and a `Selection`."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from urllib.parse import urlencode

from watchline.app.inbox.selection import Selection, view_named
from watchline.events import times
from watchline.events.errors import UsageError

FILTERS = ("view", "folder", "source", "class", "q", "since", "until")


def filters_in(given: Mapping[str, object]) -> dict[str, str]:
    """As typed. One that is missing is empty."""
    return {name: value.strip() if isinstance(value := given.get(name), str) else "" for name in FILTERS}


def query_for(filters: Mapping[str, object]) -> str:
    """With its question mark, or empty."""
    query = urlencode({name: value for name, value in filters.items() if value})
    return f"?{query}" if query else ""


def selection_of(filters: Mapping[str, str]) -> Selection:
    since, until = _moment("From", filters["since"]), _moment("To", filters["until"], end_of_day=True)
    if since and until and since > until:
        raise UsageError("From is later than To, so nothing can match; swap them")
    view = view_named(filters["view"] or "unread")
    return Selection(view, filters["source"], filters["folder"], filters["class"], filters["q"], since, until)


def _moment(label: str, written: str, *, end_of_day: bool = False) -> datetime | None:
    moment = times.typed_moment(label, written) if written else None
    if moment and end_of_day and len(written) == len("YYYY-MM-DD") and moment.year < 9999:
        return moment + timedelta(days=1, milliseconds=-1)
    return moment
