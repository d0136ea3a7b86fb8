"""The published reports."""

from collections.abc import Mapping

from watchline.app.ops import Row
from watchline.events.envelope import Event
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP
from watchline.events.report_events import ReportPublished
from watchline.projections.news import Classified
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import Report, overview


def report_rows(state: ReadModel) -> list[Row]:
    """Oldest first."""
    return [
        {**overview(event.payload), "published_at": event.timestamp, "notes": len(event.payload.notes)}
        for event in state.log.events(ReportPublished)
    ]


def report_named(wanted: str | None, state: ReadModel) -> Report:
    if event := find_report(state, wanted):
        return Report.of(state, event.payload)
    if wanted is None:
        raise UsageError("there is no report yet; run `watchline run` first")
    raise UsageError(f'there is no report "{wanted}"; `watchline report --list` shows their ids')


def find_report(state: ReadModel, typed: str | None) -> Event[ReportPublished] | None:
    """The report with this id, file name or number, or the latest if nothing was typed."""
    if typed is None:
        return next(state.log.latest(ReportPublished, 1), None)
    if named := state.reports.named(name := typed.removesuffix(".md").lstrip("0")):
        return named
    numbered = (position for report_id, position in reversed(state.reports.all()) if report_id[11:].lstrip("0") == name)
    return next(map(state.reports.at, numbered), None)


def class_counts(state: ReadModel, report: ReportPublished) -> dict[str, int]:
    """How many of its items each class has, in the report's order. A class that the rules have dropped is there too."""
    names = dict.fromkeys([*report.classes, *state.news.classes(), SKIP])
    return {name: state.news.reported_count(name, report.start, report.end) for name in names}


def report_items(
    state: ReadModel, report: ReportPublished, counts: Mapping[str, int], start: int, end: int
) -> dict[str, list[Classified]]:
    """By class: the items from `start` to before `end`, where the classes in `counts` follow one another."""
    found = {}
    for name, count in counts.items():
        if (offset := max(start, 0)) < min(end, count):
            found[name] = state.news.reported(name, report.start, report.end, offset, end - offset)
        start, end = start - count, end - count
    return found
