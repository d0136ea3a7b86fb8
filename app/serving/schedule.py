"""When a source is next checked, and when a report is next published. Pure."""

from datetime import datetime, timedelta
from typing import Annotated
from zlib import crc32

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from watchline.events import times
from watchline.events.sources import Source
from watchline.events.times import HOUR, MINUTE, seconds_in
from watchline.projections.state import SourceState

_SLOW_HINTS = ("biweekly", "fortnightly", "monthly", "quarterly", "yearly", "annually", "irregular")
_PERIODS = ("daily", "weekly", "monthly", "never")
_JITTER = 0.1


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
    report: Annotated[str, AfterValidator(report_period)] = "daily"
    report_hour: int = Field(default=6, ge=0, le=23)


def cadence(source: Source, schedule: Schedule) -> float:
    return schedule.interval or (6 * HOUR if source.cadence_hint in _SLOW_HINTS else HOUR)


def next_check(
    source: Source, state: SourceState | None, checked_at: str | None, schedule: Schedule
) -> datetime | None:
    """None for at once. `checked_at` is of a check that the log may not hold yet."""
    if state is None or not (last := max(state.checked_at or "", checked_at or "")):
        return None
    wait = every = cadence(source, schedule)
    if state.failures:
        # The first retry comes soon, so that a hiccup does not cost a whole period's coverage.
        longest = max(every, HOUR) if every >= MINUTE else 16 * every
        wait = min(min(every, MINUTE) * 2 ** min(state.failures - 1, 20), longest)
    # Only ever early, and made from the inputs, so that every process works out the same time.
    early = _JITTER * crc32(f"{source.id} {last}".encode()) / 2**32
    due = times.parse(last) + timedelta(seconds=wait * (1 - early))
    return max(due, times.parse(state.retry_at)) if state.retry_at else due


def is_overdue(source: Source, due: datetime | None, schedule: Schedule, now: datetime) -> bool:
    """A whole period late, and at least a minute."""
    return due is None or (now - due).total_seconds() > max(cadence(source, schedule), MINUTE)


def report_is_due(last: datetime | None, schedule: Schedule, now: datetime) -> bool:
    """Daily at the hour, weekly on Monday, monthly on the first; UTC. One that was missed is made up."""
    if schedule.report == "never" or last is None:
        return schedule.report != "never"
    if schedule.report not in _PERIODS:
        return (now - last).total_seconds() >= seconds_in(schedule.report)
    day = (now - timedelta(hours=schedule.report_hour)).replace(hour=0, minute=0, second=0, microsecond=0)
    back = {"daily": 0, "weekly": day.weekday(), "monthly": day.day - 1}[schedule.report]
    return last < day + timedelta(days=-back, hours=schedule.report_hour)
