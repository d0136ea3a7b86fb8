"""Categories, which are the sources' folders."""

from pydantic import BaseModel, Field
from starlette.responses import Response

from watchline.app.config.folder_numbers import NO_FOLDER, FolderNumbers
from watchline.app.ops import Row
from watchline.app.people.roles import Right
from watchline.events.errors import UsageError
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.numbers import number_for
from watchline.web.miniflux.calls import Call, Endpoint, answer, no_content
from watchline.web.miniflux.catalog import Category, entries_of
from watchline.web.miniflux.entries import mark_all_read
from watchline.web.miniflux.feeds import keep, refresh_in_background, service
from watchline.web.miniflux.formats import category_json


class CategoryRequest(BaseModel):
    title: str | None = Field(default=None, max_length=200)
    hide_globally: bool | None = None


def listing(call: Call) -> Response:
    catalog = call.catalog
    rows = {category: category_json(call, category) for category in catalog.categories.values()}

    def with_counts(state: ReadModel, views: Views) -> list[Row]:
        unread = views.select("unread")
        return [
            row | {"feed_count": len(feeds), "total_unread": len(unread & entries_of(views, feeds))}
            for category, row in rows.items()
            for feeds in [catalog.feeds_in(category)]
        ]

    return answer(call.inbox.read(with_counts) if call.flag("counts") else list(rows.values()))


def _title(call: Call, present: Category | None = None) -> str:
    asked = call.json(CategoryRequest)
    if asked.hide_globally:
        raise UsageError("Watchline's API cannot set hide_globally; leave that out")
    if present and asked.title is None:
        return present.title
    if not (title := " ".join((asked.title or "").split())):
        raise UsageError("The title is mandatory.")
    if call.catalog.category_titled(title) not in (None, present):
        raise UsageError("This category already exists.")
    return title


def _refile(call: Call, category: Category, folder: str) -> str:
    """Move the category's sources to `folder`, and return the folder's name as it was written to the whitelist."""
    if category.id == NO_FOLDER:
        raise UsageError(f'"{category.title}" holds the sources that have no folder, and cannot be renamed or removed')
    ids = [feed.source.id for feed in call.catalog.feeds_in(category)]
    return service(call).file_all(ids, folder)[0].folder if ids else folder


def create(call: Call) -> Response:
    title = _title(call)
    category = Category(number_for(title.casefold(), call.catalog.categories), title)
    keep(call, category)
    return answer(category_json(call, category), 201)


def rename(call: Call) -> Response:
    category = call.category()
    if (renamed := category._replace(title=_title(call, category))) != category:
        keep(call, renamed, _refile(call, category, renamed.title))
    return answer(category_json(call, renamed), 201)


def remove(call: Call) -> Response:
    """Remove a category. Miniflux deletes its feeds too, but here the team shares them: they only lose the folder."""
    _refile(call, category := call.category(), "")
    FolderNumbers(call.site.workspace).keep(category.id, None)
    return no_content()


def mark_read(call: Call) -> Response:
    return mark_all_read(call, call.catalog.feeds_in(call.category()))


def refresh(call: Call) -> Response:
    return refresh_in_background(call, call.catalog.feeds_in(call.category()))


ENDPOINTS = (
    Endpoint("GET", "/categories", listing),
    Endpoint("PUT", "/categories/{category}/mark-all-as-read", mark_read, Right.MARK_OWN),
    Endpoint("POST", "/categories", create, Right.CONFIGURE),
    Endpoint("PUT", "/categories/{category}", rename, Right.CONFIGURE),
    Endpoint("DELETE", "/categories/{category}", remove, Right.CONFIGURE),
    Endpoint("PUT", "/categories/{category}/refresh", refresh, Right.CONFIGURE),
)
