"""Learn from each fetched document how often a source publishes, and how soon its entries drop off. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import sub

from watchline.events import times
from watchline.events.source_events import Pace

_RECENT = 50
_RELAXING = 1.25
"""The most by which the turnover may grow at one check. A source that had one burst may have another."""


def learn(
    before: Pace | None, dates: Sequence[str | None], arrivals: int, last: str | None, now: str, *, overflowed: bool
) -> Pace:
    """Update the source's pace.

    `dates` has each entry's date, and `arrivals` counts the entries that are new since the check at `last`.
    """
    before, window, latest = before or Pace(window=0), len(dates), times.whole_seconds(now)
    stated = sorted([date for date in dates if date and date <= latest])[-_RECENT:]
    turnovers = [before.turnover * (_RELAXING if arrivals else 1)] if before.turnover else []
    newest: str | None
    if len(set(stated)) >= 3:
        moments = list(map(datetime.fromisoformat, stated))
        turnovers.append(_turnover(moments, window))
        newest, usual = stated[-1], (moments[-1] - moments[0]).total_seconds() / (len(moments) - 1)
        longest = max(map(sub, moments[1:], moments)).total_seconds()
    else:
        # The entries have no dates, or all the same one, so go by when they arrived.
        newest, usual, longest = before.newest, before.usual_pause, before.longest_pause
        if arrivals and newest:
            pause = _between(newest, now)
            usual, longest = (pause / arrivals + 3 * (usual or pause / arrivals)) / 4, max(longest, pause)
            turnovers.append(pause * window / arrivals)
        newest = latest if arrivals or not newest else newest
    if overflowed and last:
        turnovers.append(_between(last, now))
    turnover = max(1, round(min(turnovers))) if turnovers else 0
    return Pace(window=window, turnover=turnover, newest=newest, usual_pause=round(usual), longest_pause=round(longest))


def _turnover(moments: Sequence[datetime], window: int) -> float:
    """How many seconds it takes to replace a whole window, at the pace of the busiest half of these entries."""
    half = max(2, len(moments) // 2)
    # Ignore entries with the same time: no polling is quick enough to fall between them.
    quickest: timedelta = min(filter(None, map(sub, moments[half:], moments)))
    return quickest.total_seconds() * window / half


def _between(earlier: str, later: str) -> float:
    return max(0, (times.parse(later) - times.parse(earlier)).total_seconds())
