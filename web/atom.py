"""Atom feeds: of a class, a saved view, any query, and those that features add."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

from lxml import etree
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from watchline import plugins
from watchline.app.inbox.rows import entry_rows, is_quick_to_compare
from watchline.app.inbox.saved_views import feed_entries, is_built_in, selection_named
from watchline.app.inbox.selection import Scope, Selection
from watchline.app.ops import Row
from watchline.app.ops.news import news_rows
from watchline.app.queries.joining import narrowed
from watchline.consumers.delivery.content import plain
from watchline.consumers.delivery.edits import change_line, changed_in
from watchline.events.errors import UsageError
from watchline.events.item_events import ItemSeen
from watchline.projections.inbox.marks import LAST_POSITION
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import LABELLED
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import web_uri, xml_text
from watchline.text.headings import cut
from watchline.text.masking import masked, tokens_masked
from watchline.web.pages import WebPage
from watchline.web.selections import query_for
from watchline.web.site import WebContext, person_of
from watchline.web.templating import PAGE, number_in, page

_ATOM = "http://www.w3.org/2005/Atom"
_SUMMARY_CHARS = 2000
_NEVER = "1970-01-01T00:00:00Z"


@dataclass(frozen=True)
class AtomEntry:
    position: int
    recorded: str
    title: str
    link: str
    summary: str
    author: str
    published: str | None = None
    stable_id: int | None = None
    categories: tuple[str, ...] = ()


class EventFeed(NamedTuple):
    """A feature's feed, which is served beside the classes' as `/feeds/NAME.atom`."""

    name: str
    about: str
    entries: Callable[[ReadModel, int, int | None], list[AtomEntry]]
    """Given a limit and a position, if any, to stay before: the entries, newest first."""


class _Feed(NamedTuple):
    key: str
    """Distinguishes this feed from the log's other feeds."""
    title: str
    filters: dict[str, str]
    """The filters with which the inbox lists the same items."""


def listing(site: WebContext, request: Request) -> Response:
    watched = site.watched()
    classes, counts = site.read(lambda state: (watched.classes(state), state.news.classes()))
    views = {view.name: tokens_masked(view.query) for view in site.settings().view}
    others = plugins.declared("pages", "FEEDS")
    return page(request, "feeds.html", classes=classes, counts=counts, views=views, others=others)


def of_class(site: WebContext, request: Request) -> Response:
    name, before, watched = request.path_params["name"], number_in(request, "before"), site.watched()
    if other := next((one for one in plugins.declared("pages", "FEEDS") if one.name == name), None):
        return _of_events(site, request, other, before)
    if name not in site.read(watched.classes):
        if any(name == view.name for view in site.settings().view):
            return RedirectResponse(f"/feeds/views/{name}.atom{query_for(request.query_params)}")
        raise HTTPException(404, "There is no such class or view.")
    if query := _query_in(request):
        return _of_query(site, request, narrowed(f"class:{name}", query))
    feed = _Feed(name, name, {"class": name})
    return _response(site, request, feed, site.read(lambda state: _entries(state, name, before)))


def of_search(site: WebContext, request: Request) -> Response:
    return _of_query(site, request, _query_in(request))


def of_view(site: WebContext, request: Request) -> Response:
    name, query = request.path_params["name"], _query_in(request)
    if is_built_in(name):
        raise HTTPException(404, "Only a saved view has a feed.")
    with _blaming_the_configuration(site):
        selection = selection_named(site.app, ["all", name], query)
    if query:
        return _of_query(site, request, selection.query)
    return _of_selection(site, request, _Feed(f"view/{name}", name, {"saved": name}), selection)


def _of_events(site: WebContext, request: Request, feed: EventFeed, before: int | None) -> Response:
    if _query_in(request):
        raise UsageError("this feed takes no query; ask /feeds/-/search.atom")
    entries = site.read(lambda state: feed.entries(state, PAGE + 1, before))
    return _response(site, request, _Feed(feed.name, feed.name, {}), entries)


def _query_in(request: Request) -> str:
    return request.query_params.get("q", "").strip()


def _of_query(site: WebContext, request: Request, query: str) -> Response:
    key = f"query/{sha256(query.encode()).hexdigest()[:32]}"
    feed = _Feed(key, tokens_masked(query) or "all that is new", {"q": query, "view": "all"})
    return _of_selection(site, request, feed, Selection("all", query=query))


def _of_selection(site: WebContext, request: Request, feed: _Feed, selection: Selection) -> Response:
    last = min(number_in(request, "before") or LAST_POSITION, LAST_POSITION) - 1

    def read(state: ReadModel, views: Views, scope: Scope) -> list[AtomEntry]:
        if scope.query and not scope.query.leaves:
            raise UsageError(scope.query.notes[0])
        end = (found := feed_entries(scope)).rank(last)
        entries = state.inbox.entries([found[rank] for rank in reversed(range(max(0, end - PAGE - 1), end))])
        labelled = views.sets.under(LABELLED)
        return [
            AtomEntry(
                position=entry.position,
                recorded=entry.seen_at,
                title=_title(row),
                link=_link(state, entry),
                summary=_summary(state, entry.position),
                author=row["source"],
                published=row["published"],
                stable_id=row["id"],
                categories=tuple(
                    filter(
                        None, (row["classification"], *(name for name in labelled if entry.position in labelled[name]))
                    )
                ),
            )
            for entry, row in zip(entries, entry_rows(state, views, entries), strict=True)
        ]

    with _blaming_the_configuration(site):
        return _response(site, request, feed, site.inbox(person_of(request)).read_selection(selection, read))


@contextmanager
def _blaming_the_configuration(site: WebContext) -> Iterator[None]:
    """Turn a `UsageError` into a 503 while the configuration cannot be read.

    A valid name may then be unknown, and a feed reader may drop a feed that answers 400 or 404.
    """
    try:
        yield
    except UsageError:
        if trouble := site.watched().trouble:
            raise HTTPException(503, tokens_masked(trouble)) from None
        raise


def _link(state: ReadModel, entry: InboxEntry) -> str:
    """The item's link, unmasked, so that `_response` can tell that it has a secret and give the item's page instead."""
    seen = state.log.event_of(ItemSeen, entry.position)
    return (state.items.present_link(entry.source, seen.payload.item_id) or seen.payload.link) if seen else ""


def _summary(state: ReadModel, position: int) -> str:
    """An edit's starts with what changed, as its message does. That is the same for every reader."""
    if not (seen := state.log.event_of(ItemSeen, position)):
        return ""
    diffs = changed_in(state, seen) if seen.payload.change == "edited" and is_quick_to_compare(seen.payload) else {}
    changes = (plain(change_line(field, diff)) for field, diff in diffs.items())
    return "\n\n".join(filter(None, (*changes, cut(seen.payload.summary, _SUMMARY_CHARS))))


def _title(row: Row) -> str:
    return f"Edited: {row['heading']}" if row["change"] == "edited" else str(row["heading"])


def _response(site: WebContext, request: Request, feed: _Feed, entries: list[AtomEntry]) -> Response:
    """Render the feed. If there is a next page, `entries` holds one entry more than a page."""
    home, log_id = str(request.base_url), site.read(lambda state: state.log.log_id or "new")

    def address(before: int | None) -> str:
        return home + quote(request.url.path[1:]) + query_for({"q": _query_in(request), "before": before})

    root = etree.Element(f"{{{_ATOM}}}feed", nsmap={None: _ATOM})  # type: ignore[dict-item]
    _add(root, "id", f"urn:watchline:{quote(log_id)}:{quote(feed.key)}")
    _add(root, "title", f"Watchline: {feed.title}", type="text")
    _add(root, "updated", entries[0].recorded if entries else _NEVER)
    _add(_add(root, "author"), "name", "Watchline")
    _add(root, "link", rel="self", href=address(number_in(request, "before")))
    _add(root, "link", rel="alternate", href=home + query_for(feed.filters))
    if entries[PAGE:]:
        _add(root, "link", rel="next", href=address(entries[PAGE - 1].position))
    for one in entries[:PAGE]:
        entry, why = _add(root, "entry"), f"{home}items/{one.stable_id}" if one.stable_id else home
        _add(entry, "id", f"urn:watchline:{quote(log_id)}:{one.position}")
        _add(entry, "title", one.title, type="text")
        _add(entry, "updated", one.recorded)
        if one.published:
            _add(entry, "published", one.published)
        _add(_add(entry, "author"), "name", one.author)
        _add(entry, "link", rel="alternate", href=(masked(one.link) == one.link and web_uri(one.link)) or why)
        if one.stable_id:
            _add(entry, "link", rel="related", href=why)
        for term in one.categories:
            _add(entry, "category", term=xml_text(term))
        _add(entry, "summary", one.summary, type="text")
    return Response(
        etree.tostring(root, xml_declaration=True, encoding="utf-8"), media_type="application/atom+xml; charset=utf-8"
    )


def _entries(state: ReadModel, name: str, before: int | None) -> list[AtomEntry]:
    return [
        AtomEntry(
            position=row["position"],
            recorded=row["classified_at"],
            title=_title(row),
            link=row["link"],
            summary=_summary(state, row["cause"]),
            author=row["source"],
            published=row["published"],
            stable_id=row["id"],
            categories=(name, *row["labels"]),
        )
        for row in news_rows(
            state, state.news.classified([name], 1, (before or state.log.position + 1) - 1, PAGE + 1), _SUMMARY_CHARS
        )
    ]


def _add(parent: etree._Element, tag: str, text: str | None = None, **attributes: str) -> etree._Element:
    element = etree.SubElement(parent, f"{{{_ATOM}}}{tag}", attributes)
    element.text = text and xml_text(text)
    return element


PAGES = (
    WebPage("/feeds", listing),
    WebPage("/feeds/{name}.atom", of_class),
    WebPage("/feeds/views/{name}.atom", of_view),
    WebPage("/feeds/-/search.atom", of_search),
)
