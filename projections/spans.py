"""A source's time, as spans that are covered, possibly missed, failed or paused. Pure."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from watchline.projections.holes import Hole


class TimeSpan(NamedTuple):
    start: str
    end: str
    state: Literal["covered", "gap", "recovered", "failed", "skipped", "paused", "unchecked", "unread"]
    reason: str = ""


def spans(holes: Sequence[Hole], watched_since: str, last_success: str | None, now: str) -> list[TimeSpan]:
    """The source's spans, oldest first.

    Only a gap, a recovery or a refresh can overlap another span: the failures or the pause before it.
    """
    reached, found = watched_since, []
    whole = sorted(_span(hole, holes, last_success, now) for hole in holes)
    pauses = [span for span in whole if span.state == "paused"]
    parts = (part for span in whole for part in (_outside(span, pauses) if span.state == "failed" else [span]))
    for trouble in [*sorted(parts), TimeSpan(now, now, "unchecked")]:
        if reached < (until := min(trouble.start, last_success or "")):
            found.append(TimeSpan(reached, until, "covered"))
        if (reached := max(reached, until)) < trouble.start:
            found.append(TimeSpan(reached, trouble.start, "unchecked"))
        found.append(trouble)
        reached = max(reached, trouble.end)
    return found[:-1]


def _outside(failed: TimeSpan, pauses: Sequence[TimeSpan]) -> Iterator[TimeSpan]:
    """The parts of a failed span that lie outside the pauses, since a paused source does not fail."""
    start = failed.start
    for pause in (one for one in pauses if one.start < failed.end and one.end > failed.start):
        if start < pause.start:
            yield failed._replace(start=start, end=pause.start)
        start = pause.end
    if start < failed.end or failed.start == failed.end:
        yield failed._replace(start=start)


def _after_pause(pause: Hole, holes: Sequence[Hole], last_success: str | None) -> str:
    if pause.is_open or (last_success or "") < pause.end:
        return "; not read since"
    missed = (hole for hole in holes if hole.state in ("gap", "skipped"))
    is_whole = not any(hole.start <= pause.end and hole.end >= pause.start for hole in missed)
    return "; the next check caught up" if is_whole else "; the next check may not have caught up"


def _span(hole: Hole, holes: Sequence[Hole], last_success: str | None, now: str) -> TimeSpan:
    count = f" ({hole.checks} checks)" if hole.checks > 1 else ""
    then = "; not read since" if hole.is_open else "; the next check caught up" if hole.caught_up else ""
    if hole.state == "paused":
        then = _after_pause(hole, holes, last_success)
    start = hole.start if hole.start <= now else last_success or now
    return TimeSpan(start, min(hole.end, now), hole.state, f"{hole.reason}{count}{then}")
