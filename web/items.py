"""An item's own page: its text, what changed, what the team did with it, and its history."""

from contextlib import suppress

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.inbox import listing, reading
from watchline.app.inbox.selection import Scope, Selection
from watchline.app.inbox.stories import story_as_read
from watchline.app.ops import Row
from watchline.app.ops.explain import item_history
from watchline.app.ops.stories import Classes
from watchline.events.errors import UsageError
from watchline.events.noise import REASONS
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.safe_html import safe_html
from watchline.web.marks import last_action
from watchline.web.pages import WebPage
from watchline.web.security_headers import allow_remote_images
from watchline.web.selections import filters_in, selection_of
from watchline.web.site import BuildingError, WebContext, person_of
from watchline.web.templating import number_in, page

_VERSIONS = 20


def item(site: WebContext, request: Request) -> Response:
    """Show an item. The path holds its stable id, or the position of any of its versions.

    The query holds the filters of the list that it was opened from, which give the previous and next items, and
    `began`: the log's position when the person began to step through that list.
    """
    number, passed = number_in(request, "position") or 0, number_in(request, "offset") or 0
    inbox, filters = site.inbox(person_of(request)), filters_in(request.query_params)

    def read(state: ReadModel, views: Views, scope: Scope) -> Row:
        found, classes = reading.item(state, views, number), scope.watched.classes(state)
        began = number_in(request, "began") or state.log.position
        return {
            "item": found,
            "began": began,
            "story": story_as_read(state, views, Classes(views, classes), found["id"]),
            "history": _history(state, found, passed),
            "neighbours": listing.neighbours(state, views, scope, found, began),
            "classes": classes,
            "toast": last_action(state, request),
        }

    values = None
    with suppress(UsageError, BuildingError):  # A link may outlive the folder or the class that its filters name.
        values = inbox.read_selection(selection_of(site, filters), read)
    if not values:
        values, filters = inbox.read_selection(Selection(), read), filters_in({})
    found, with_images = values["item"], "images" in request.query_params
    content = safe_html(found["html"], found["text"], found["link"], with_images=with_images)
    response = page(
        request,
        "item.html",
        content=Markup(content.html),
        hidden_images=0 if with_images else content.images,
        filters=filters,
        assignees=inbox.assignees(),
        **values,
    )
    return allow_remote_images(response) if with_images else response


def _history(state: ReadModel, item: Row, passed: int) -> Row:
    [entry] = state.inbox.entries([item["position"]])
    source = state.sources.keyed(entry.source)
    assert source
    # Read one more version than is shown, so that the oldest shown has one to be compared with.
    found = item_history(state, source, item["item_id"], slice(-passed - _VERSIONS - 1, -passed or None))
    if not (versions := found["versions"][::-1]):
        raise HTTPException(404, "This item has no versions that far back.")
    for number, version in enumerate(versions):
        version["number"] = found["version_count"] - passed - number
        version["why"] = REASONS.get(version["reason"])
    return found | {"versions": versions[:_VERSIONS], "more": passed + _VERSIONS if versions[_VERSIONS:] else None}


PAGES = (WebPage("/items/{position}", item),)
