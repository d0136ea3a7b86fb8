"""Deciding when a source is next checked, and when a report is next published. No I/O."""

from datetime import datetime, timedelta
from typing import Annotated, Self
from zlib import crc32

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from watchline.events import times
from watchline.events.source_events import Pace
from watchline.events.sources import Source
from watchline.events.times import HOUR, MINUTE, seconds_in
from watchline.projections.sources.state import SourceState

_SLOW_HINTS = ("biweekly", "fortnightly", "monthly", "quarterly", "yearly", "annually", "irregular")
_PERIODS = ("daily", "weekly", "monthly", "never")
_JITTER = 0.1
_CHECKS_A_TURNOVER = 4
_CHECKS_A_POST = 24
_CHECKS_A_LOOK_BACK = 10


def report_period(written: str) -> str:
    if (period := written.strip().lower()) not in _PERIODS:
        try:
            seconds_in(period)
        except ValueError:
            raise ValueError(
                f'"{written}" is not a schedule; use {", ".join(_PERIODS)}, or a time such as 6h'
            ) from None
    return period


class Schedule(BaseModel, frozen=True, extra="forbid"):
    interval: Annotated[float | None, BeforeValidator(seconds_in)] = None
    fastest: Annotated[float, BeforeValidator(seconds_in)] = 5 * MINUTE
    slowest: Annotated[float, BeforeValidator(seconds_in)] = 6 * HOUR
    report: Annotated[str, AfterValidator(report_period)] = "daily"
    report_hour: int = Field(default=6, ge=0, le=23)

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if "fastest" in self.model_fields_set and self.fastest > self.slowest:
            raise ValueError("fastest is longer than slowest; shorten it, or lengthen slowest")
        return self


def cadence(source: Source, pace: Pace | None, last: str, schedule: Schedule) -> float:
    """The seconds from a check at `last` to the next."""
    if schedule.interval:
        return schedule.interval
    if (watch := source.watch) and (watch.every or not watch.is_window):
        return watch.every or MINUTE
    every = schedule.slowest if source.cadence_hint in _SLOW_HINTS else HOUR
    if pace:
        if not source.cadence_hint:
            every = max(HOUR, pace.usual_pause / _CHECKS_A_POST)
        if pace.turnover:
            # The longer ago a burst of posts was, the less it speeds up the checks.
            every = min(every, max(pace.turnover, _silence(pace, last) / 2) / _CHECKS_A_TURNOVER)
        every = max(every, pace.max_age / (1 - _JITTER))
    return min(max(every, schedule.fastest), schedule.slowest)


def look_back_period(source: Source, now: str, schedule: Schedule) -> timedelta:
    """Return how often a watch searches its last day again, to find items that were indexed late."""
    return timedelta(seconds=min(_CHECKS_A_LOOK_BACK * cadence(source, None, now, schedule), HOUR))


def _silence(pace: Pace, at: str) -> float:
    return (times.parse(at) - times.parse(pace.newest)).total_seconds() if pace.newest else 0


def is_stale(pace: Pace | None, checked_at: str) -> bool:
    """Whether the source had been silent for far longer than is usual for it. A long weekend is never enough."""
    if not pace or not pace.usual_pause:
        return False
    return _silence(pace, checked_at) > max(10 * pace.usual_pause, 3 * pace.longest_pause, 4 * times.DAY)


def next_check(
    source: Source, state: SourceState | None, checked_at: str | None, schedule: Schedule
) -> datetime | None:
    """When the source is due; None means now. `checked_at` is the time of a check that the log may not hold yet."""
    if state is None or not (last := max(state.checked_at or "", checked_at or "")):
        return None
    wait = every = cadence(source, state.pace, last, schedule)
    if state.failures and state.due_at:
        # Retry soon after a first failure, so that a brief error does not cost a whole period's coverage.
        wait = (times.parse(state.due_at) - times.parse(state.checked_at or last)).total_seconds()
        if every < MINUTE:
            wait = every * min(wait / MINUTE, 16)
    elif state.has_untried_address:
        wait = 0
    # The jitter only makes a check earlier. It comes from the inputs, so every process works out the same time.
    early = _JITTER * crc32(f"{source.id} {last}".encode()) / 2**32
    due = times.parse(last) + timedelta(seconds=wait * (1 - early))
    if state.resumed_at and last < state.resumed_at:
        due = times.parse(state.resumed_at)
    return max(due, times.parse(state.retry_at)) if state.retry_at else due


def is_overdue(source: Source, state: SourceState, due: datetime | None, schedule: Schedule, now: datetime) -> bool:
    """Whether the check is over a period late, and over a minute. A busy feed's shortened period is not used."""
    if due is None:
        return True
    periods = (cadence(source, pace, times.stamp(due), schedule) for pace in (None, state.pace))
    return (now - due).total_seconds() > max(*periods, MINUTE)


def report_is_due(last: datetime | None, schedule: Schedule, now: datetime) -> bool:
    """Reports are due at `report_hour` UTC: daily, on Mondays, or on the 1st. A missed report is due at once."""
    if schedule.report == "never" or last is None or last > now:
        return schedule.report != "never"
    if schedule.report not in _PERIODS:
        return (now - last).total_seconds() >= seconds_in(schedule.report)
    day = (now - timedelta(hours=schedule.report_hour)).replace(hour=0, minute=0, second=0, microsecond=0)
    back = {"daily": 0, "weekly": day.weekday(), "monthly": day.day - 1}[schedule.report]
    return last < day + timedelta(days=-back, hours=schedule.report_hour)
