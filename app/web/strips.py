"""A source's coverage as a strip along a time axis."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from watchline.events import times
from watchline.events.payloads import SUCCESSES, SourceChecked
from watchline.ops.queues import Row
from watchline.projections.coverage import Span, bears_on_coverage, spans
from watchline.projections.state import SourceState, State

LABELS = {
    "covered": "covered",
    "gap": "possible gap",
    "failed": "failed",
    "skipped": "skipped by --refresh",
    "unchecked": "not checked yet",
    "unread": "too long ago to draw",
}
HOLES = ("failed", "skipped", "gap")
"""In the order of drawing."""

_TROUBLES = 300
_NARROWEST = 0.7
"""In per cent: a hole of one minute in a month must still be seen."""


@dataclass(frozen=True)
class Bar:
    state: str
    start: str
    end: str
    reason: str
    left: float
    width: float

    @property
    def label(self) -> str:
        return LABELS[self.state]


def strip(state: State, row: Row, now: datetime, days: int) -> list[Bar]:
    """`row` is the source's, from `Watched`."""
    source, start, length = state.source(row["id"]) or SourceState(), now - timedelta(days=days), timedelta(days=days)
    since, troubles = times.stamp(start), []
    for event in state.troubles(source, _TROUBLES):
        troubles.append(event)
        if (
            isinstance(check := event.payload, SourceChecked)
            and check.outcome in SUCCESSES
            and check.checked_at < since
        ):
            break
    is_cut = len(troubles) == _TROUBLES and troubles[-1].timestamp > since
    # Without the troubles in between, the first check would make all the time since it look covered.
    first = (
        []
        if is_cut
        else [
            one for one in state.first_source_events(source, 5) if not troubles or one.position < troubles[-1].position
        ]
    )
    opening = [one.payload for one in first if not bears_on_coverage(one.payload)]
    found = spans([*opening, *(one.payload for one in reversed(troubles))], row["last_success"], times.stamp(now))

    def bar(state: str, span: Span) -> Bar:
        left, right = (min(1, max(0, (times.parse(at) - start) / length)) * 100 for at in (span.start, span.end))
        width = max(right - left, _NARROWEST if state != "unchecked" else 0)
        return Bar(state, span.start, span.end, span.reason, round(min(left, 100 - width), 2), round(width, 2))

    unread = [bar("unread", Span(since, found[0].start, "unchecked"))] if is_cut and found else []
    return unread + [bar(span.state, span) for span in found if span.end >= since]
