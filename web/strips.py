"""A source's coverage as a strip along a time axis."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from watchline.app.ops import Row
from watchline.app.ops.coverage import coverage_of
from watchline.events import times
from watchline.projections.read_model import ReadModel

LABELS = {
    "covered": "covered",
    "gap": "possible gap",
    "failed": "failed",
    "recovered": "missed, then recovered",
    "skipped": "skipped by --refresh",
    "paused": "paused",
    "unchecked": "not checked",
    "unread": "too many holes to draw",
}
HOLES = ("paused", "recovered", "failed", "skipped", "gap")
"""The kinds of hole in coverage, in the order in which they are drawn."""

_HOLES_AT_MOST = 300
_NARROWEST = 0.7
"""The least width of a bar, in per cent: a hole of one minute in a month must still be visible."""


@dataclass(frozen=True)
class Bar:
    state: str
    start: str
    end: str
    reason: str
    left: float
    width: float
    label: str


def strip(state: ReadModel, row: Row, now: datetime, days: int) -> list[Bar]:
    """Return the bars of a source's strip. `row` is the source's row from `Watched`."""
    length = timedelta(days=days)
    spans = coverage_of(state, row, times.stamp(now - length), limit=_HOLES_AT_MOST)["spans"]
    failing_since = state.holes.failing_since(known.key) if (known := state.sources.get(row["id"])) else None

    def bar(span: Row) -> Bar:
        left, right = (min(1, max(0, 1 - (now - times.parse(span[end])) / length)) * 100 for end in ("from", "to"))
        width = max(right - left, _NARROWEST if span["state"] != "unchecked" else 0)
        place = round(min(left, 100 - width), 2), round(width, 2)
        is_over = span["state"] == "failed" and not (failing_since and span["to"] > failing_since)
        shape, label = ("recovered", "failed, then recovered") if is_over else (span["state"], LABELS[span["state"]])
        return Bar(shape, span["from"], span["to"], span["reason"], *place, label)

    return list(map(bar, spans))
