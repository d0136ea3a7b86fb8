from datetime import timedelta

import pytest

from watchline.events import times
from watchline.events.sources import Source
from watchline.projections.state import SourceState
from watchline.serving.schedule import Schedule, next_check, report_is_due

NOON = "2026-03-04T12:00:00.000Z"


def wait(hint="weekly", name="a", schedule=None, **state):
    source = Source(id=name, title="", kind="research", url="", cadence_hint=hint)
    due = next_check(source, SourceState(checked_at=NOON, **state), None, schedule or Schedule())
    return (due - times.parse(NOON)).total_seconds()


@pytest.mark.parametrize(
    ("hint", "hours"), [("weekly", 1), ("", 1), ("monthly", 6), ("quarterly", 6), ("irregular", 6)]
)
def test_the_hint_sets_the_pace_and_jitter_spreads_the_sources(hint, hours):
    waits = {wait(hint, f"source-{n}") for n in range(50)}
    assert len(waits) == 50
    assert 0.9 * hours * 3600 <= min(waits) < max(waits) <= hours * 3600


def test_an_interval_overrides_every_hint():
    assert 270 <= wait("quarterly", schedule=Schedule(interval="5m")) <= 300


def test_failures_back_off_up_to_the_usual_pace_and_retry_after_is_obeyed():
    assert [round(wait(failures=n) / wait() * 60) for n in (1, 2, 3, 6, 7, 5000)] == [1, 2, 4, 32, 60, 60]
    assert wait(failures=1, retry_at="2026-03-04T15:00:00.000Z") == 3 * 3600


@pytest.mark.parametrize(
    ("period", "due"),
    [("daily", "2026-03-05T06:00Z"), ("weekly", "2026-03-09T06:00Z"), ("monthly", "2026-04-01T06:00Z")],
)
def test_a_report_falls_due_at_its_hour_and_stays_due(period, due):
    moments = [times.parse(due) + timedelta(seconds=seconds) for seconds in (-1, 0, 9e6)]
    assert [report_is_due(times.parse(NOON), Schedule(report=period), now) for now in moments] == [False, True, True]
