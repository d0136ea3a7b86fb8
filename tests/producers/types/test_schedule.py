"""What the contract suite does not ask of `schedule`."""

from itertools import pairwise

import pytest

from support.services.bench import SECOND, START
from support.services.own import OneShot
from watchline.app.config.schedule import Schedule
from watchline.app.ops.source_status import source_row
from watchline.events import times
from watchline.events.errors import WatchlineError
from watchline.producers.types.schedule import CATCH_UP, ScheduleFields, occurrences


@pytest.fixture
def schedule(start):
    return lambda **fields: start(OneShot, **{"next_fire_ts": None, "tz": "Europe/Berlin", **fields})


@pytest.mark.parametrize(
    ("cron", "tz", "start", "expected"),
    [
        # In Berlin, 02:00 to 03:00 is skipped at 01:00 UTC on 29 March, and repeated from then on 25 October.
        ("30 2 * * *", "Europe/Berlin", "2026-03-28T23:00", "01:00"),
        ("0,30 2,3 * * *", "Europe/Berlin", "2026-03-28T23:00", "01:00 01:30"),
        ("30 * * * *", "Europe/Berlin", "2026-03-28T23:00", "23:30 00:30 01:30 02:30"),
        ("*/30 2 * * *", "Europe/Berlin", "2026-03-28T23:00", ""),
        ("30 2 * * *", "Europe/Berlin", "2026-10-24T23:00", "00:30"),
        ("30 * * * *", "Europe/Berlin", "2026-10-24T23:00", "23:30 00:30 01:30 02:30"),
        ("*/30 2 * * *", "Europe/Berlin", "2026-10-24T23:00", "00:00 00:30 01:00 01:30"),
        # Midnight is skipped, half an hour is repeated, and a whole day is skipped.
        ("@daily", "America/Santiago", "2024-09-08T02:00", "04:00"),
        ("*/15 2 * * *", "Australia/Lord_Howe", "2026-04-04T13:00", "15:30 15:45 16:00 16:15"),
        ("0 9 30 12 *", "Pacific/Apia", "2011-12-30T08:00", "10:00"),
    ],
)
def test_a_change_of_the_clocks_gives_the_same_times_whenever_checks_fall(cron, tz, start, expected):
    first = times.micros(start)
    for minutes in (240, 60, 7.5, 2.4):
        checks = range(first, first + 240 * 60 * SECOND + 1, round(minutes * 60 * SECOND))
        fired = [at for span in pairwise(checks) for at in occurrences(ScheduleFields(cron=cron, tz=tz), *span)]
        assert " ".join(times.from_micros(at)[11:16] for at in fired) == expected


def test_each_occurrence_fires_once_under_its_reason(bench, schedule):
    schedule(cron="0 * * * *", tz="europe/berlin", reason="Stretch")
    outcomes = []
    for seconds in (3599.999, 0.001, 0, 7200):
        bench.wait(seconds)
        outcomes.append(bench.check().outcome)
    assert outcomes == ["clean", "dirty", "clean", "dirty"]
    titles = [item["title"] for item in bench.project.events("item-seen")]
    assert titles == [f"Stretch (2026-08-05 {hour}:00 CEST)" for hour in (12, 13, 14)]


@pytest.mark.parametrize(
    ("since", "fired", "missed"),
    [
        (START - CATCH_UP * 60 * SECOND, CATCH_UP, []),
        (START - (CATCH_UP + 1) * 60 * SECOND, 1, [str(CATCH_UP)]),
        (SECOND, 1, ["1,000 or more"]),
    ],
)
def test_a_long_outage_fires_the_latest_and_counts_the_rest(since, fired, missed, bench, schedule):
    schedule(cron="* * * * *", last_checked_ts=times.epoch_text(since))
    assert [bench.check().outcome for _ in range(2)] == ["dirty", "clean"]
    assert (len(bench.seen), bench.seen[-1]) == (fired, ("2026-08-05T09:00:00Z", "new"))
    assert [gap["reason"].partition(" occ")[0] for gap in bench.project.events("coverage-gap")] == missed


def test_since_lists_past_occurrences_and_claims_no_gap(bench, schedule):
    schedule(cron="30 * * * *")
    assert f"latest {CATCH_UP}" in bench.check(since="2026-01-01T00:00:00Z").reason
    assert [change for _, change in bench.seen] == ["backlog"] * CATCH_UP
    assert not bench.project.events("coverage-gap")


@pytest.mark.parametrize("written", [1785924000, "1785924000.000000", "2026-08-05T10:00:00Z", "2026-08-05 12:00"])
def test_one_time_may_be_written_in_several_ways(written, bench, schedule):
    schedule(next_fire_ts=written)
    bench.wait(7200)
    assert (bench.check().outcome, bench.seen) == ("dirty", [("2026-08-05T10:00:00Z", "new")])


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"cron": "* * * * * *"}, "not five fields"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "0 0 31 2 *"}, "bad day-of-month"),
        ({"cron": "@daily", "tz": "Europe/Berln"}, 'did you mean "Europe/Berlin"'),
        ({"cron": "@daily", "tz": "Europe"}, "unknown time zone"),
        ({"cron": "@daily", "tz": None, "next_fire_ts": "1"}, "needs cron and tz"),
        ({"next_fire_ts": "tomorrow"}, "write epoch seconds"),
    ],
)
def test_a_schedule_that_cannot_be_kept_is_a_settings_error(fields, problem, schedule):
    with pytest.raises(WatchlineError, match=problem):
        schedule(**fields)


@pytest.mark.parametrize(
    ("written", "is_missed"), [("2026-08-05 10:30", True), ("0001-01-01", True), ("2026-08-05 11:30", False)]
)
def test_the_status_says_when_a_single_time_was_before_the_watermark(written, is_missed, bench, schedule):
    schedule(next_fire_ts=written)
    for _ in range(2):
        bench.check()
        row = bench.store.read(lambda log: source_row(log, bench.source, log.sources.get("watched"), Schedule()))
        assert ("will never fire" in row["reason"]) == is_missed
        bench.wait(3600)
    assert len(bench.seen) == (not is_missed)
