"""Feeds: listing, adding, changing, checking and removing them, and OPML."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict
from starlette.responses import Response

from watchline.app.config.folder_numbers import NO_FOLDER, FolderNumbers
from watchline.app.ops import Row
from watchline.app.people.roles import Right
from watchline.app.sources.results import NewSource
from watchline.app.sources.service import SourceService
from watchline.app.sources.switches import switch
from watchline.events.errors import NotFoundError, SourceError, UsageError, WatchlineError
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.plurals import counted
from watchline.web.miniflux.calls import NOT_FOUND, Call, Endpoint, answer, no_content
from watchline.web.miniflux.catalog import Category, Feed, entries_of
from watchline.web.miniflux.entries import mark_all_read
from watchline.web.miniflux.formats import UNUSED_FEED_OPTIONS, feeds_json

_CHECK_SECONDS = 15
"""How long a response waits for a feed's check, which continues afterwards. Clients give up at about twice this."""
_NAMED_AT_MOST = 20


class FeedRequest(BaseModel):
    model_config = ConfigDict(extra="allow")

    url: str | None = None
    feed_url: str | None = None
    site_url: str | None = None
    title: str | None = None
    category_id: int | None = None
    disabled: bool | None = None


def service(call: Call) -> SourceService:
    return SourceService(call.site.app, trusted=False)


def _asked(call: Call) -> FeedRequest:
    """Parse the body. Refuse an option that would be ignored, unless it has the empty value that the API reports."""
    asked = call.json(FeedRequest)
    if options := [name for name, value in (asked.model_extra or {}).items() if value and name in UNUSED_FEED_OPTIONS]:
        raise UsageError(f"Watchline's API cannot set {', '.join(options)}; leave that out")
    return asked


def _category(call: Call, number: int) -> Category:
    if number not in call.catalog.categories:
        raise UsageError("This category does not exist or does not belong to this user.")
    return call.catalog.categories[number]


def keep(call: Call, category: Category, folder: str = "") -> None:
    """Remember the category. A folder disappears with its last source, but an app expects the category to stay.

    `folder` is its name as the whitelist has it, which may be tidier than the title that was typed.
    """
    title = category.title if folder.casefold() in ("", category.title.casefold()) else folder
    FolderNumbers(call.site.workspace).keep(category.id, title)


def _rows(call: Call, feeds: Iterable[Feed]) -> list[Row]:
    return call.site.read(lambda state: feeds_json(call, state, feeds))


def listing(call: Call) -> Response:
    is_of_category = "category" in call.request.path_params
    return answer(
        _rows(call, call.catalog.feeds_in(call.category()) if is_of_category else call.catalog.feeds.values())
    )


def counters(call: Call) -> Response:
    feeds = call.catalog.feeds.values()

    def read(state: ReadModel, views: Views) -> Row:
        listed, unread = entries_of(views, feeds), views.select("unread")
        numbers = {feed.key: feed.id for feed in feeds}
        return {
            name: {numbers[key]: count for key, count in state.inbox.count_by_source(entries).items()}
            for name, entries in (("reads", listed - unread), ("unreads", listed & unread))
        }

    return answer(call.inbox.read(read))


def icon(call: Call) -> Response:
    """Answer 404. Watchline fetches only the sources themselves, so no feed has an icon."""
    raise NotFoundError(NOT_FOUND)


def discover(call: Call) -> Response:
    if not (url := _asked(call).url):
        raise UsageError("Invalid site URL.")
    preview = service(call).preview(NewSource(url, feeds_only=True))
    if preview.problem:
        raise SourceError(preview.problem)
    probed = preview.probed
    others = [one for one in probed.candidates if one != probed.chosen and one not in probed.problems]
    found = [(preview.watched or preview.feed).title, *(one.label for one in others)]
    urls = [one.url for one in (probed.chosen, *others) if one]
    return answer([{"title": title or url, "url": url, "type": "rss"} for title, url in zip(found, urls, strict=True)])


def create(call: Call) -> Response:
    asked, sources = _asked(call), service(call)
    if not asked.feed_url:
        raise UsageError("The URL and the category are mandatory.")
    category = _category(call, asked.category_id or NO_FOLDER)
    added = sources.add(sources.preview(NewSource(asked.feed_url, folder=category.folder, feeds_only=True)))
    if not added.is_new:
        raise UsageError("This feed already exists.")
    keep(call, category, added.source.folder)
    if asked.disabled:
        switch(call.site.app, "pause", [added.source.id], call.inbox.person.name)
    else:
        sources.start_check([added.source.id]).wait(_CHECK_SECONDS)
    call.reload()
    return answer({"feed_id": call.catalog.feed_of(added.source.id).id}, 201)


def update(call: Call) -> Response:
    feed, asked = call.feed(), _asked(call)
    [before] = _rows(call, [feed])
    for name in ("feed_url", "site_url"):
        if getattr(asked, name) not in (None, before[name]):
            raise UsageError(f"Watchline's API cannot change {name}; edit the source in the workspace's files")
    if asked.title is not None and not asked.title.strip():
        raise UsageError("The feed title cannot be empty.")
    category = _category(call, asked.category_id or feed.category.id)
    if asked.title and asked.title != before["title"]:
        service(call).rename(feed.source.id, asked.title)
    if category != feed.category:
        keep(call, category, service(call).file(feed.source.id, category.folder).folder)
        keep(call, feed.category)
    if asked.disabled not in (None, before["disabled"]):
        switch(call.site.app, "pause" if asked.disabled else "resume", [feed.source.id], call.inbox.person.name)
    call.reload()
    return answer(_rows(call, [call.feed()])[0], 201)


def remove(call: Call) -> Response:
    feed = call.feed()
    service(call).remove([feed.source.id])
    keep(call, feed.category)
    return no_content()


def refresh(call: Call) -> Response:
    check = service(call).start_check([call.feed().source.id])
    check.wait(_CHECK_SECONDS)
    if check.error:
        raise WatchlineError(check.error)
    if failed := next((result for result in check.results if not result.succeeded), None):
        raise SourceError(failed.reason)
    return no_content()


def refresh_in_background(call: Call, feeds: Iterable[Feed]) -> Response:
    if ids := [feed.source.id for feed in feeds]:
        service(call).start_check(ids)
    return no_content()


def import_opml(call: Call) -> Response:
    imported, message = service(call).import_opml(call.body), "Feeds imported successfully"
    # As in Miniflux, a feed that is there already is no trouble.
    if left_out := [one for one in imported.left_out if not one.reason.startswith("it is already watched")]:
        reasons = "; ".join(f"{one.title or one.url} ({one.reason})" for one in left_out[:_NAMED_AT_MOST])
        message = f"Imported {counted(len(imported.added), 'feed')}, and left out {len(left_out)}: {reasons}"
    return answer({"message": message}, 201)


def export_opml(call: Call) -> Response:
    call.catalog  # noqa: B018 - a mistake in the whitelist must give a 503 here, and not a 400 below.
    return Response(service(call).export_opml().document, media_type="text/xml")


ENDPOINTS = (
    Endpoint("GET", "/feeds", listing),
    Endpoint("GET", "/categories/{category}/feeds", listing),
    Endpoint("GET", "/feeds/counters", counters),
    Endpoint("GET", "/feeds/{feed}", lambda call: answer(_rows(call, [call.feed()])[0])),
    Endpoint("GET", "/feeds/{feed}/icon", icon),
    Endpoint("GET", "/icons/{icon}", icon),
    Endpoint("GET", "/export", export_opml),
    Endpoint("PUT", "/feeds/{feed}/mark-all-as-read", lambda call: mark_all_read(call, [call.feed()]), Right.MARK_OWN),
    Endpoint("POST", "/discover", discover, Right.CONFIGURE),
    Endpoint("POST", "/feeds", create, Right.CONFIGURE),
    Endpoint("POST", "/import", import_opml, Right.CONFIGURE),
    Endpoint(
        "PUT", "/feeds/refresh", lambda call: refresh_in_background(call, call.catalog.feeds.values()), Right.CONFIGURE
    ),
    Endpoint("PUT", "/feeds/{feed}/refresh", refresh, Right.CONFIGURE),
    Endpoint("PUT", "/feeds/{feed}", update, Right.CONFIGURE),
    Endpoint("DELETE", "/feeds/{feed}", remove, Right.CONFIGURE),
)
