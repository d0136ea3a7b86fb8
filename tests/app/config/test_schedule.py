from datetime import timedelta

import pytest

from watchline.app.config.schedule import Schedule, next_check, report_is_due
from watchline.consumers.recorder.pace import learn
from watchline.events import times
from watchline.events.sources import Source
from watchline.projections.sources.state import SourceState

NOON = "2026-03-04T12:00:00.000Z"


def wait(hint="weekly", name="a", schedule=None, pace=None, **state):
    source = Source(id=name, title="", kind="research", url="", cadence_hint=hint)
    due = next_check(
        source,
        SourceState(checked_at=NOON, pace_json=pace and pace.model_dump_json(), **state),
        None,
        schedule or Schedule(),
    )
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


def test_a_back_off_shrinks_with_a_short_interval_and_retry_after_is_obeyed():
    assert 108 <= wait(failures=2, due_at="2026-03-04T12:02:00.000Z") <= 120
    assert 1.8 <= wait(failures=2, due_at="2026-03-04T12:02:00.000Z", schedule=Schedule(interval="1s")) <= 2
    assert wait(failures=1, retry_at="2026-03-04T15:00:00.000Z") == 3 * 3600


@pytest.mark.parametrize(
    ("period", "due"),
    [("daily", "2026-03-05T06:00Z"), ("weekly", "2026-03-09T06:00Z"), ("monthly", "2026-04-01T06:00Z")],
)
def test_a_report_falls_due_at_its_hour_and_stays_due(period, due):
    moments = [times.parse(due) + timedelta(seconds=seconds) for seconds in (-1, 0, 9e6)]
    assert [report_is_due(times.parse(NOON), Schedule(report=period), now) for now in moments] == [False, True, True]


def learnt(minutes_apart, window=10):
    dates = [
        times.whole_seconds(times.stamp(times.parse(NOON) - timedelta(minutes=minutes_apart * n)))
        for n in range(window)
    ]
    return learn(None, dates, 1, None, NOON, overflowed=False)


def test_a_feed_that_turns_over_quickly_is_checked_sooner_within_the_bounds():
    assert 0.9 * 750 <= wait("monthly", pace=learnt(5)) <= 750
    assert 270 <= wait(pace=learnt(0.1)) <= 300
    assert 54 <= wait(pace=learnt(0.1), schedule=Schedule(fastest="1m")) <= 60
    assert wait(pace=learnt(600)) == wait()


def test_with_no_hint_a_slow_feed_is_checked_less():
    assert wait("", pace=learnt(20_000)) == wait("monthly")


def test_a_gap_brings_the_next_check_forward_though_nothing_is_dated():
    pace = learn(None, [None] * 10, 10, "2026-03-04T11:00:00.000Z", NOON, overflowed=True)
    assert 810 <= wait(pace=pace) <= 900


def test_entries_that_all_have_one_date_say_nothing_about_pace():
    assert wait(pace=learnt(0)) == wait()


def test_cache_control_is_obeyed_up_to_the_slowest_pace_but_not_over_an_interval():
    def cached(seconds, **options):
        return wait(pace=learnt(1).model_copy(update={"max_age": seconds}), **options)

    assert 1800 <= cached(1800) <= 2000
    assert cached(10**8) == wait("monthly")
    assert cached(1800, schedule=Schedule(interval="1s")) <= 1
