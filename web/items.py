"""What is new, search, and an item's own page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.damped import held_back
from watchline.app.ops.explain import story
from watchline.app.ops.health import source_named, trouble_in
from watchline.app.ops.news import news_rows
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP, ItemSeen
from watchline.events.noise import REASONS
from watchline.projections.read_model import ReadModel
from watchline.projections.search.hits import Filters, search
from watchline.web.site import BuildingError, WebContext
from watchline.web.templating import PAGE, number_in, page

_EACH_CLASS = 6
_VERSIONS = 20
_SUMMARY_CHARS = 220


@dataclass(frozen=True)
class Section:
    name: str
    rows: list[Row]
    more_before: int | None


def sections(
    state: ReadModel,
    classes: list[str],
    first: int,
    last: int,
    source: int | None,
    *,
    whole: bool,
    repeats: bool = False,
) -> list[Section]:
    """A page of one class, or the top of each."""
    size, found = PAGE if whole else _EACH_CLASS, []
    for name in classes:
        if items := state.news.classified([name], first, last, size + 1, source, with_repeats=repeats):
            more = items[size - 1].event.position if len(items) > size else None
            found.append(Section(name, news_rows(state, items[:size], _SUMMARY_CHARS), more))
    return found


def news(site: WebContext, request: Request) -> Response:
    asked = {name: request.query_params.get(name, "").strip() for name in ("q", "class", "source", "since", "until")}
    asked["class"] = asked["class"].lower()
    since, until = _moment("From", asked["since"]), _moment("To", asked["until"], end_of_day=True)
    if since and until and since > until:
        raise UsageError("From is later than To, so nothing can match; swap them")
    watched, before = site.watched(), number_in(request, "before")

    def read(state: ReadModel) -> Row:
        rows, classes = watched.rows(state, removed=True), watched.classes(state)
        source = source_named(rows, asked["source"])["id"] if asked["source"] else ""
        shared: Row = {
            "sources": rows,
            "classes": classes,
            "asked": asked | {"source": source},
            "has_log": state.log.position > 0,
        }
        if asked["q"]:
            return shared
        first = state.news.first_classified_from(times.stamp(since)) if since else 1
        last = state.news.first_classified_from(times.stamp(until)) - 1 if until else state.log.position
        key = (known.key if (known := state.sources.get(source)) else 0) if source else None
        only = shared["asked"]["class"] = watched.class_named(state, asked["class"])
        shown = [only] if only else [name for name in classes if name != SKIP]
        found = sections(state, shown, first, min(last, (before or last + 1) - 1), key, whole=bool(only))
        damped = state.versions.damped_count(first, last, key)
        return shared | {"sections": found, "damped": damped, "trouble": trouble_in(state, watched, rows)}

    values = site.read(read)
    if not asked["q"]:
        return page(request, "news.html", **values)
    filters = Filters(values["asked"]["source"].split(), asked["class"].split(), since, until)
    finding = partial(
        search, text=asked["q"], filters=filters, limit=PAGE // 2, offset=number_in(request, "offset") or 0
    )
    try:
        return page(
            request, "search.html", found=site.searching(finding) if values["has_log"] else None, built=None, **values
        )
    except BuildingError as building:
        response = page(request, "search.html", 503, found=None, built=building.args[0], **values)
        response.headers["retry-after"] = "5"
        return response


def _moment(label: str, written: str, *, end_of_day: bool = False) -> datetime | None:
    moment = times.typed_moment(label, written) if written else None
    if moment and end_of_day and len(written) == len("YYYY-MM-DD") and moment.year < 9999:
        return moment + timedelta(days=1, milliseconds=-1)
    return moment


def item(site: WebContext, request: Request) -> Response:
    """The address holds the item's stable id, or the position of any other of its `item-seen` events."""
    position, passed = number_in(request, "position") or 0, number_in(request, "offset") or 0

    def read(state: ReadModel) -> Row:
        if not (seen := state.log.event_of(ItemSeen, position)) or not (source := state.items.owner(seen)):
            raise HTTPException(404, f"There is no item at position {position} of the log.")
        # One more than is shown, for the oldest to be compared with.
        return story(state, source, seen.payload.item_id, slice(-passed - _VERSIONS - 1, -passed or None))

    found = site.read(read)
    if not (versions := found["versions"][::-1]):
        raise HTTPException(404, "This item has no versions that far back.")
    for number, version in enumerate(versions):
        version["number"] = found["version_count"] - passed - number
        version["why"] = REASONS.get(version["reason"])
    more = passed + _VERSIONS if len(versions) > _VERSIONS else None
    return page(request, "item.html", item=found, versions=versions[:_VERSIONS], more=more)


def damped(site: WebContext, request: Request) -> Response:
    typed, report = (request.query_params.get(name, "").strip() for name in ("source", "report"))
    watched, before = site.watched(), number_in(request, "before")

    def read(state: ReadModel) -> Row:
        return held_back(state, watched.id_of(state, typed), report or None, PAGE // 2, before)

    return page(request, "damped.html", source=typed, report=report, **site.read(read))
