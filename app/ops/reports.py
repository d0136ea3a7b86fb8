"""The published reports."""

from collections.abc import Iterable, Mapping

from watchline.app.ops import Row
from watchline.events.envelope import Event
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP
from watchline.events.report_events import ReportPublished
from watchline.projections.news import Classified
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import Report, overview


def report_rows(state: ReadModel, events: Iterable[Event[ReportPublished]]) -> list[Row]:
    rows, notes = [], dict[int, int]()
    for event in events:
        report = event.payload
        if (holder := (report.quiet and report.quiet.like) or event.position) not in notes:
            notes[holder] = len(state.reports.worded(report).notes)
        rows.append({**overview(report), "published_at": event.timestamp, "notes": notes[holder]})
    return rows


def latest_reports(count: int, state: ReadModel) -> tuple[list[Row], int]:
    """Return the latest `count` reports, oldest first, and the total number of reports."""
    return report_rows(state, state.log.latest(ReportPublished, count))[::-1], state.reports.count()


def report_named(wanted: str | None, state: ReadModel) -> Report:
    if event := find_report(state, wanted):
        return Report.of(state, event.payload)
    if wanted is None:
        raise UsageError("there is no report yet; run `watchline run` first")
    raise UsageError(f'there is no report "{wanted}"; `watchline report --list` shows their ids')


def find_report(state: ReadModel, typed: str | None) -> Event[ReportPublished] | None:
    """The report with this id, file name or number, or the latest if nothing was typed."""
    if typed is None:
        return state.reports.last()
    if named := state.reports.named(name := typed.removesuffix(".md").lstrip("0")):
        return named
    return state.reports.numbered(int(name)) if name.isascii() and name.isdigit() and len(name) <= 18 else None


def class_counts(state: ReadModel, report: ReportPublished) -> dict[str, int]:
    """Count the report's items by class, in the report's order. Classes that the rules no longer have are included."""
    names = dict.fromkeys([*report.classes, *state.news.classes(), SKIP])
    return {name: state.news.reported_count(name, report.start, report.end) for name in names}


def report_items(
    state: ReadModel, report: ReportPublished, counts: Mapping[str, int], start: int, end: int
) -> dict[str, list[Classified]]:
    """Return the slice `start:end` of the report's items, by class. The classes are in the order of `counts`."""
    found = {}
    for name, count in counts.items():
        if (offset := max(start, 0)) < min(end, count):
            found[name] = state.news.reported(name, report.start, report.end, offset, end - offset)
        start, end = start - count, end - count
    return found
