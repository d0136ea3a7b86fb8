"""Past reports."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.news import news_rows
from watchline.app.ops.reports import find_report
from watchline.events.item_events import SKIP
from watchline.events.report_events import ReportPublished
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import overview
from watchline.web.pages import WebPage
from watchline.web.site import WebContext
from watchline.web.templating import PAGE, number_in, page

_REPORTS = PAGE // 2
_EACH_CLASS = 6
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


def listing(site: WebContext, request: Request) -> Response:
    found = site.read(lambda state: list(state.log.latest(ReportPublished, _REPORTS + 1, number_in(request, "before"))))
    rows = [overview(one.payload) | {"at": one.timestamp, "notes": len(one.payload.notes)} for one in found[:_REPORTS]]
    return page(request, "reports.html", reports=rows, more=found[_REPORTS - 1].position if found[_REPORTS:] else None)


def report(site: WebContext, request: Request) -> Response:
    only, before = request.query_params.get("class", ""), number_in(request, "before")

    def read(state: ReadModel) -> Row:
        if not (event := find_report(state, request.path_params["report_id"])):
            raise HTTPException(404, "There is no such report.")
        published = event.payload
        classes = (
            [only]
            if only
            else [name for name in dict.fromkeys([*published.classes, *state.news.classes()]) if name != SKIP]
        )
        last = min(published.end, (before or published.end + 1) - 1)
        found = sections(state, classes, published.start, last, None, whole=bool(only), repeats=True)
        return {"report": overview(published), "at": event.timestamp, "notes": published.notes, "sections": found}

    return page(request, "report.html", only=only, **site.read(read))


PAGES = (WebPage("/reports", listing), WebPage("/reports/{report_id}", report))
