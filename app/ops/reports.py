"""The published reports."""

from watchline.app.ops.lookup import report_meant
from watchline.app.ops.queues import Row
from watchline.events.errors import UsageError
from watchline.events.payloads import ReportPublished
from watchline.projections.read_model import ReadModel
from watchline.projections.reports.rendering import Report, overview


def report_rows(state: ReadModel) -> list[Row]:
    """Oldest first."""
    return [
        {**overview(event.payload), "published_at": event.timestamp, "notes": len(event.payload.notes)}
        for event in state.log.events(ReportPublished)
    ]


def report_named(wanted: str | None, state: ReadModel) -> Report:
    """The report with this id or number, or the latest if none is named."""
    if event := report_meant(state, wanted):
        return Report.of(state, event.payload)
    if wanted is None:
        raise UsageError("there is no report yet; run `watchline run` first")
    raise UsageError(f'there is no report "{wanted}"; `watchline report --list` shows their ids')
