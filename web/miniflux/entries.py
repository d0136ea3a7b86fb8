"""Entries: listing them, and marking them."""

from collections.abc import Iterable, Sequence
from typing import cast

from pydantic import BaseModel
from pyroaring import BitMap
from starlette.responses import Response

from watchline.app.inbox.selection import Scope, Selection
from watchline.app.inbox.status import set_status
from watchline.app.inbox.syncing import Order, SyncFilters, Syncing
from watchline.app.ops import Row
from watchline.app.people.roles import Right
from watchline.events.errors import NotFoundError, UsageError
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.web.miniflux.calls import NOT_FOUND, Call, Endpoint, answer, no_content
from watchline.web.miniflux.catalog import Feed, entries_of
from watchline.web.miniflux.formats import ENCLOSURES_PER_ENTRY, entry_json, feeds_json

MOST_ENTRIES = 1000
MOST_IDS = 10_000

_ORDERS = (
    "id",
    "status",
    "changed_at",
    "published_at",
    "created_at",
    "category_title",
    "category_id",
    "title",
    "author",
)


class StatusUpdate(BaseModel):
    entry_ids: list[int] | None = None
    status: str | None = None
    starred: bool | None = None


def listing(call: Call) -> Response:
    filters, order, direction = _filters(call), call.text("order", "published_at"), call.text("direction", "asc")
    if order not in _ORDERS:
        names = ", ".join(f'"{name}"' for name in _ORDERS)
        raise UsageError(f"invalid entry order, valid order values are: {names}")
    if direction not in ("asc", "desc"):
        raise UsageError('invalid direction, valid direction values are: "asc" or "desc"')
    if (limit := call.number("limit", 100) or MOST_ENTRIES) > MOST_ENTRIES:
        raise UsageError(f"limit value should be <= {MOST_ENTRIES}")
    offset, descending, feeds = call.number("offset"), direction == "desc", _feeds_asked_for(call)

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        syncing = Syncing(state, views)
        entries = syncing.filtered(entries_of(views, feeds) & scope.entries(views), filters)
        if order == "status":
            groups = [entries - syncing.unread, entries & syncing.unread]
            page = syncing.page_of_groups(groups, offset, limit, descending=descending)
        elif order in ("category_title", "category_id"):
            groups = _by_category(call, views, entries, by_id=order == "category_id")
            page = syncing.page_of_groups(groups, offset, limit, descending=descending)
        else:
            # Ids are given in the order of arrival.
            by = cast(Order, "id" if order == "created_at" else order)
            page = syncing.page(entries, by, offset, limit, descending=descending)
        return {"total": len(entries), "entries": _entries_json(call, state, syncing, page)}

    return answer(call.inbox.read_selection(Selection("all", query=call.text("search")), read))


def _filters(call: Call) -> SyncFilters:
    statuses = {_is_unread(status) for status in call.texts("status")}
    return SyncFilters(
        unread=statuses.pop() if len(statuses) == 1 else None,
        starred=call.flag("starred"),
        after_id=call.number("after_entry_id"),
        before_id=call.number("before_entry_id"),
        published_after=max(call.number("after"), call.number("published_after")),
        published_before=min(filter(None, map(call.number, ("before", "published_before"))), default=0),
        changed_after=call.number("changed_after"),
        changed_before=call.number("changed_before"),
        tags=call.texts("tags"),
    )


def _is_unread(status: str) -> bool:
    if status not in ("read", "unread"):
        raise UsageError('invalid entry status, valid status values are: "read" and "unread"')
    return status == "unread"


def _feeds_asked_for(call: Call) -> list[Feed]:
    """Return the feeds to list. As in Miniflux, an id in the query overrides the path's, and an unknown id is a 400."""
    category, feed = (
        call.number(f"{name}_id", call.id_of(name) if name in call.request.path_params else 0)
        for name in ("category", "feed")
    )
    if category and category not in call.catalog.categories:
        raise UsageError("invalid category ID")
    if feed and feed not in call.catalog.feeds:
        raise UsageError("invalid feed ID")
    return [one for one in call.catalog.feeds.values() if feed in (0, one.id) and category in (0, one.category.id)]


def _by_category(call: Call, views: Views, entries: BitMap, *, by_id: bool) -> list[BitMap]:
    catalog = call.catalog
    categories = sorted(catalog.categories.values()) if by_id else catalog.categories.values()
    return [entries & entries_of(views, catalog.feeds_in(category)) for category in categories]


def _entries_json(call: Call, state: ReadModel, syncing: Syncing, entries: Sequence[InboxEntry]) -> list[Row]:
    keys = {entry.source for entry in entries}
    feeds = [feed for feed in call.catalog.feeds.values() if feed.key in keys]
    by_key = dict(zip((feed.key for feed in feeds), feeds_json(call, state, feeds), strict=True))
    return [entry_json(item, by_key[item.entry.source]) for item in syncing.items(entries)]


def ids(call: Call) -> Response:
    query = call.request.query_params
    if query.get("starred", "true") not in ("true", "false"):
        raise UsageError('invalid starred parameter, must be "true" or "false"')
    if query.get("status", "read") not in ("read", "unread"):
        raise UsageError('invalid status parameter, must be "read" or "unread"')
    filters = SyncFilters(
        unread=query["status"] == "unread" if "status" in query else None, starred=call.flag("starred")
    )
    limit, feeds = min(call.number("limit") or MOST_IDS, MOST_IDS), call.catalog.feeds.values()

    def read(state: ReadModel, views: Views) -> Row:
        syncing = Syncing(state, views)
        entries = syncing.filtered(entries_of(views, feeds), filters)
        return {"total": len(entries), "entry_ids": syncing.ids(entries, call.number("offset"), limit, descending=True)}

    return answer(call.inbox.read(read))


def _entry(call: Call, number: int) -> Row:
    """Return an entry as JSON. If the path names a feed or a category, the entry must be in it."""
    feeds, named = list(call.catalog.feeds.values()), call.request.path_params
    if "feed" in named or "category" in named:
        feeds = [call.feed()] if "feed" in named else call.catalog.feeds_in(call.category())

    def read(state: ReadModel, views: Views) -> Row:
        entries = state.inbox.entries_of(number) if number <= state.log.position else []
        if not entries or entries[-1].source not in {feed.key for feed in feeds}:
            raise NotFoundError(NOT_FOUND)
        return _entries_json(call, state, Syncing(state, views), entries[-1:])[0]

    return call.inbox.read(read)


def one(call: Call) -> Response:
    return answer(_entry(call, call.id_of("entry")))


def recorded_content(call: Call) -> Response:
    """Return the recorded content. Miniflux would fetch the page, which Watchline does only in a `full-text` check."""
    entry = _entry(call, call.id_of("entry"))
    return answer({"content": entry["content"], "reading_time": entry["reading_time"]})


def enclosure(call: Call) -> Response:
    number = call.id_of("enclosure")
    for found in _entry(call, number // ENCLOSURES_PER_ENTRY)["enclosures"]:
        if found["id"] == number:
            return answer(found)
    raise NotFoundError(NOT_FOUND)


def update(call: Call) -> Response:
    asked = call.json(StatusUpdate)
    if not asked.entry_ids:
        raise UsageError("the list of entries cannot be empty")
    if not asked.status and asked.starred is None:
        raise UsageError("either the status or the starred field must be specified")
    unread = _is_unread(asked.status) if asked.status else None
    set_status(call.inbox, asked.entry_ids, unread=unread, starred=asked.starred)
    return no_content()


def toggle_star(call: Call) -> Response:
    entry = _entry(call, call.id_of("entry"))
    set_status(call.inbox, [entry["id"]], starred=not entry["starred"])
    return no_content()


def mark_all_read(call: Call, feeds: Iterable[Feed]) -> Response:
    if source_ids := tuple(feed.logged_id for feed in feeds if feed.logged_id):
        call.inbox.mark("read", Selection("unread", source_ids=source_ids))
    return no_content()


ENDPOINTS = (
    Endpoint("GET", "/entries", listing),
    Endpoint("GET", "/feeds/{feed}/entries", listing),
    Endpoint("GET", "/categories/{category}/entries", listing),
    Endpoint("GET", "/entries/ids", ids),
    Endpoint("GET", "/entries/{entry}", one),
    Endpoint("GET", "/feeds/{feed}/entries/{entry}", one),
    Endpoint("GET", "/categories/{category}/entries/{entry}", one),
    Endpoint("GET", "/entries/{entry}/fetch-content", recorded_content),
    Endpoint("GET", "/enclosures/{enclosure}", enclosure),
    Endpoint("PUT", "/entries", update, Right.MARK_OWN),
    Endpoint("PUT", "/entries/{entry}/bookmark", toggle_star, Right.MARK_OWN),
    Endpoint("PUT", "/entries/{entry}/star", toggle_star, Right.MARK_OWN),
)
