"""A source's time, as spans that are covered, possibly missed or failed. Pure."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from watchline.projections.holes import Hole


class Span(NamedTuple):
    start: str
    end: str
    state: Literal["covered", "gap", "recovered", "failed", "skipped", "unchecked", "unread"]
    reason: str = ""


def spans(holes: Iterable[Hole], watched_since: str, last_success: str | None, now: str) -> list[Span]:
    """Oldest first. Only a gap or a refresh can overlap another: the failures that led to it."""
    reached, found = watched_since, []
    for trouble in [*sorted(_span(hole, last_success, now) for hole in holes), Span(now, now, "unchecked")]:
        if reached < (until := min(trouble.start, last_success or "")):
            found.append(Span(reached, until, "covered"))
        if (reached := max(reached, until)) < trouble.start:
            found.append(Span(reached, trouble.start, "unchecked"))
        found.append(trouble)
        reached = max(reached, trouble.end)
    return found[:-1]


def _span(hole: Hole, last_success: str | None, now: str) -> Span:
    count = f" ({hole.checks} checks)" if hole.checks > 1 else ""
    then = "; not read since" if hole.is_open else "; the next check caught up" if hole.caught_up else ""
    start = hole.start if hole.start <= now else last_success or now
    return Span(start, min(hole.end, now), hole.state, f"{hole.reason}{count}{then}")
