"""Past reports."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from watchline.app.ops import Row
from watchline.app.ops.news import news_rows
from watchline.app.ops.reports import class_counts, find_report, report_items, report_rows
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import SKIP
from watchline.events.report_events import ReportPublished
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import overview
from watchline.web.pages import WebPage
from watchline.web.paging import Slice
from watchline.web.site import WebContext
from watchline.web.templating import PAGE, number_in, page

_REPORTS = PAGE // 2
_SUMMARY_CHARS = 220


def listing(site: WebContext, request: Request) -> Response:
    before = number_in(request, "before")

    def read(state: ReadModel) -> Row:
        found = list(state.log.latest(ReportPublished, _REPORTS + 1, before))
        later = state.reports.after(before - 1, _REPORTS + 1) if before else []
        return {
            "reports": [row | {"at": row["published_at"]} for row in report_rows(state, found[:_REPORTS])],
            "older": found[_REPORTS - 1].position if found[_REPORTS:] else None,
            "has_newer": bool(later),
            "newer": later[_REPORTS][1] if later[_REPORTS:] else None,
        }

    return page(request, "reports.html", **site.read(read))


def report(site: WebContext, request: Request) -> Response:
    only = request.query_params.get("class", "")

    def read(state: ReadModel) -> Row:
        if not (event := find_report(state, request.path_params["report_id"])):
            raise HTTPException(404, "There is no such report.")
        published = state.reports.worded(event.payload)
        counts = class_counts(state, published)
        if only and only not in counts:
            raise UsageError(f'there is no class "{only}"; {suggest(only, counts)}')
        listed = {name: count for name, count in counts.items() if (name == only if only else name != SKIP)}
        shown = Slice.asked(request, sum(listed.values()))
        items = report_items(state, published, listed, shown.start, shown.end)
        earlier = next(state.log.latest(ReportPublished, 1, event.position), None)
        sources = state.sources.named([note.source_id for note in published.notes])
        return {
            "report": overview(published),
            "at": event.timestamp,
            "notes": [(sources.get(note.source_id), note) for note in published.notes],
            "counts": {name: count for name, count in counts.items() if count},
            "sections": {name: news_rows(state, found, _SUMMARY_CHARS) for name, found in items.items()},
            "shown": shown,
            "earlier": earlier and earlier.payload.report_id,
            "later": next((report_id for report_id, _ in state.reports.after(event.position, 1)), None),
        }

    return page(request, "report.html", only=only, **site.read(read))


PAGES = (WebPage("/reports", listing), WebPage("/reports/{report_id}", report))
