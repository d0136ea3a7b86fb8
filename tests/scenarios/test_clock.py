"""A time in the future never holds back a check, and never vouches for coverage."""

import json
from datetime import timedelta

import pytest

from support.project import source
from support.services.bench import SECOND
from support.services.github import GitHubIssues
from support.services.service import SECRET
from support.site import post
from support.waiting import until
from watchline.app.config.schedule import Schedule, report_is_due
from watchline.app.config.settings import load_configuration
from watchline.app.engine.serve_plan import ServePlan
from watchline.broker.heartbeats import Process, alive
from watchline.broker.streams import Streams
from watchline.consumers.recorder.clock import on_our_clock
from watchline.consumers.recorder.contract import next_step
from watchline.events import times
from watchline.events.checks import Check, Failed, FetchResult, WatchCoverage
from watchline.projections.sources.state import SourceState


@pytest.fixture
def ahead(later, monkeypatch):
    """Runs with the clock ahead, the log's own stamps included, and then sets the clock right."""
    monkeypatch.setattr("watchline.projections.read_model.Store.__init__.__defaults__", (times.now,))

    def run(project, *arguments, days=1, expect=0):
        later(days=days)
        project.run(*arguments, expect=expect)
        later(days=-days)

    return run


def window(later, first):
    """Five posts of this moment."""
    return [post(str(number), pubDate=later()) for number in range(first + 4, first - 1, -1)]


def coverage(project):
    [found] = project.call("coverage", "--json").json
    return found


@pytest.mark.slow
def test_serve_checks_at_once_finds_the_gap_and_reports(project, site, later, ahead):
    later(hours=-3)
    project.watch(source("A", site.feed("/a", *window(later, 0))))
    project.run()
    ahead(project)
    assert "future" in project.call("status", "--check", expect=3).out
    assert not coverage(project)["covered"]
    later(hours=2)
    site.feed("/a", *window(later, 10))
    later(hours=1)
    fleet = project.serve("--interval", "1h")
    until(lambda: len(project.events("report-published")) == 3)
    project.stop(*fleet.values())
    assert len(project.seen(change="new")) == 5
    [gap] = project.events("coverage-gap")
    assert gap["from"] < gap["to"] <= times.stamp(times.now())
    assert len([one for one in project.events("sources-unchanged") if "set_back" in one]) == 1
    assert "were set back: 1" in project.call("log", "show", "--source", "a").out
    project.call("status", "--check")
    project.call("replay", "--check")


@pytest.mark.parametrize("status", [200, 503])
def test_a_false_time_does_not_vouch_once_the_clock_has_passed_it(project, site, later, ahead, status):
    project.watch(source("A", site.feed("/a", *window(later, 0))))
    project.run()
    ahead(project)
    later(hours=1)
    if status != 200:
        site.answer("/a", status)
    project.run(expect=None)
    last_true = times.stamp(times.now())
    later(hours=5)
    site.feed("/a", *window(later, 10))
    later(days=2)
    assert [span["state"] for span in coverage(project)["spans"] if span["to"] > last_true] == [
        "unchecked" if status == 200 else "failed"
    ]
    project.run()
    [gap] = project.events("coverage-gap")
    assert gap["from"] <= last_true


def test_a_first_run_on_a_false_clock_hides_no_gap(project, site, later, ahead):
    project.watch(source("A", site.feed("/a", *window(later, 0))))
    ahead(project, days=30)
    later(days=2)
    site.feed("/a", *window(later, 10))
    later(days=2)
    project.run()
    assert len(project.events("coverage-gap")) == 1


def test_a_back_off_a_retry_after_and_a_failure_in_the_future_are_void(project, site, ahead):
    project.watch(source("A", site.feed("/a", post("0"))))
    project.run()
    site.answer("/a", 429, retry_after=3600)
    ahead(project, expect=1)
    if project.redis:
        # Redis's own clock was never ahead, so it would rightly keep the host waiting for a true hour.
        with Streams.at(project.redis.url, "watchline") as streams:
            streams.redis.flushall()
    site.feed("/a", post("1"), post("0"))
    assert "Post 1" in project.run("--dry-run").out
    assert project.surfaced() == ["1"]
    assert all(span["from"] <= span["to"] <= times.stamp(times.now()) for span in coverage(project)["spans"])


def test_a_reading_in_the_future_does_not_prolong_the_trust_in_a_304(project, site, later, ahead):
    project.watch(source("A", site.feed("/a", post("0"))))
    ahead(project)
    project.run()
    later(hours=19)
    project.run()
    assert ["if-none-match" in visit.headers for visit in site.visits] == [False] * 3


@pytest.mark.parametrize("is_first_run", [False, True])
def test_a_watermark_ahead_skips_none_of_the_true_days(project, site, later, ahead, monkeypatch, is_first_run):
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)

    class Clock:
        now = property(lambda _: times.micros(times.stamp(times.now())))

    (clock := Clock()).site = site
    service = GitHubIssues(clock)
    table = {"id": "issues", "type": service.type, **service.table()}
    project.settings("[[watch]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    service.add(clock.now - 2 * times.DAY * SECOND)
    if not is_first_run:
        project.run()
    ahead(project, days=7)
    later(hours=1)
    missed = service.add(clock.now)
    later(hours=2 if is_first_run else 60)
    assert project.surfaced() == [missed]
    assert project.surfaced() == []
    assert sum("set_back" in one for one in project.events("sources-unchanged")) == 1


def test_a_first_watermark_that_was_put_in_the_future_stays_and_is_named(inline):
    inline.settings('[[watch]]\nid = "w"\ntype = "approval"\napproval_id = "x"\nlast_checked_ts = "2999-01-01"')
    inline.run()
    inline.run()
    assert not any("set_back" in one for one in inline.events("sources-unchanged"))
    assert inline.call("status", "--json").json["not_covered"] == {"w": ["not watched yet"]}


def test_a_clock_that_was_never_set_voids_nothing(inline, site, ahead):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    ahead(inline, days=-365 * 50)
    assert not any("set_back" in one for one in inline.events("sources-unchanged"))


def test_a_clock_that_is_set_back_under_serve_holds_no_check(inline, site, later):
    inline.watch(source("A", site.feed("/a", post("0"))))
    later(hours=-2)
    inline.run()
    config = load_configuration(inline.files)
    later(days=1)
    planner = ServePlan(config, config.settings.schedule)
    planner.checked["a"] = times.stamp(times.now())
    with inline.files.store() as store:
        assert store.read(lambda state: planner.take_due(times.now(), state)) == []
        later(hours=-22)
        assert len(store.read(lambda state: planner.take_due(times.now(), state))) == 1


def test_a_report_in_the_future_does_not_put_off_the_next():
    now = times.now()
    assert all(report_is_due(now + timedelta(days=1), Schedule(report=period), now) for period in ("daily", "6h"))
    assert not report_is_due(now + timedelta(days=1), Schedule(report="never"), now)


def test_a_check_by_a_worker_whose_clock_is_ahead_counts_from_when_it_was_asked_for():
    check = Check(
        check_id="c",
        source_id="a",
        version="",
        asked_at="2026-03-04T12:00:00.000Z",
        checked_at="2026-03-05T12:00:01.000Z",
        result=Failed(outcome="ratelimited", reason="", retry_at="2026-03-05T12:01:01.000Z"),
    )
    ours = on_our_clock(check, "2026-03-04T12:00:02.000Z")
    assert (ours.checked_at, ours.result.retry_at) == ("2026-03-04T12:00:00.000Z", "2026-03-04T12:01:02.000Z")
    assert on_our_clock(check, check.checked_at) == check


def test_a_check_by_a_worker_whose_clock_is_behind_is_not_due_again_and_skips_nothing():
    dates = {"asked_at": "2026-03-04T12:00:00.000Z", "checked_at": "2026-03-03T12:00:01.000Z"}
    refused = Failed(outcome="ratelimited", reason="", retry_at="2026-03-03T12:01:01.000Z")
    read = FetchResult(cursor={}, entries=[], coverage=WatchCoverage(watermark=0, lag=1))
    refusal, check = (
        on_our_clock(Check(check_id="c", source_id="a", version="", result=result, **dates), "2026-03-04T12:00:02.000Z")
        for result in (refused, read)
    )
    assert (refusal.checked_at, refusal.result.retry_at) == (dates["asked_at"], "2026-03-04T12:01:02.000Z")
    step = next_step(SourceState(), check.result, 0, check.checked_at)
    assert (check.checked_at, step.cursor["watermark"]) == (dates["asked_at"], times.micros("2026-03-03T12:00:00Z"))


def test_a_heartbeat_in_the_future_keeps_no_process_alive(redis_server):
    with Streams.at(redis_server.url, "watchline") as streams:
        ghost = Process(name="ghost", role="worker", seen_at=times.now().timestamp() + times.DAY)
        streams.redis.hset("processes", ghost.name, ghost.model_dump_json())
        assert alive(streams.redis, "processes") == []


def test_a_reviews_state_from_the_future_hides_no_gap(inline, site, later):
    def review():
        state = inline.root / "state.json"
        return inline.call("review", "--checkpoint", state, "--state-out", state, "--json").json

    inline.watch(source("A", site.feed("/a", *window(later, 0))))
    later(days=1)
    review()
    later(hours=-20)
    site.feed("/a", *window(later, 10))
    assert [row["coverage"] for row in review()["coverage"]] == ["truncated"]
    later(days=2)
    assert [row["coverage"] for row in review()["coverage"]] == ["truncated"]


def dated(name, hours, form="%a, %d %b %Y %H:%M:%S GMT"):
    return post(name, pubDate=(times.now() + timedelta(hours=hours)).strftime(form))


@pytest.mark.parametrize("is_seen_ahead", [False, True])
@pytest.mark.parametrize(("hours", "form"), [(0, "%a, %d %b %Y %H:%M:%S GMT"), (9, "%a, %d %b %Y %H:%M:%S")])
def test_a_post_dated_item_does_not_vouch_after_a_correction(project, site, later, ahead, hours, form, is_seen_ahead):
    old, announced = [dated(f"old{n}", hours - n, form) for n in range(1, 6)], dated("announced", 12, form)
    project.watch(source("A", site.feed("/a", *([] if is_seen_ahead else [announced]), *old)))
    project.run()
    last_true = times.stamp(times.now())
    site.feed("/a", announced, *old)
    ahead(project)
    site.feed("/a", *(dated(f"new{n}", hours + 7.5 - n / 2, form) for n in range(5)))
    later(hours=13)
    project.run()
    [gap] = project.events("coverage-gap")
    assert gap["from"] <= last_true


@pytest.mark.parametrize("newest_known", [-1, 20])
@pytest.mark.parametrize("oldest_new", [11, 21])
def test_a_false_time_that_passed_unnoticed_hides_no_gap(project, site, later, ahead, newest_known, oldest_new):
    project.watch(source("A", site.feed("/a", dated("0", newest_known), *(dated(f"old{n}", -n) for n in range(2, 6)))))
    project.run()
    last_true = times.stamp(times.now())
    ahead(project)
    site.feed("/a", *(dated(f"new{n}", oldest_new + 4 - n) for n in range(5)))
    later(hours=25, minutes=10)
    project.run()
    [gap] = project.events("coverage-gap")
    assert (gap["from"] <= last_true, coverage(project)["not_covered"]) == (True, ["possible gap"])


@pytest.mark.parametrize("is_corrected_first", [False, True])
def test_a_tick_that_fired_early_fires_once_more_at_its_true_time(project, later, ahead, is_corrected_first):
    cron = f"0 {(times.now().hour + 6) % 24} * * *"
    project.settings(f'[[watch]]\nid = "s"\ntype = "schedule"\ncron = "{cron}"\ntz = "UTC"')
    project.run()
    later(days=1)
    [_] = project.surfaced()
    ahead(project)
    _, (tick, _) = project.seen()
    if is_corrected_first:
        assert project.surfaced() == []
    later(hours=7)
    assert [project.surfaced() for _ in range(2)] == [[tick], []]
    assert project.events("source-checked")[-1]["fired"]
    project.call("replay", "--check")


def test_a_post_dated_item_does_not_vouch_in_a_review(inline, site, later):
    state = inline.root / "state.json"
    inline.watch(source("A", site.feed("/a", dated("announced", 12), *(dated(f"old{n}", -n) for n in range(1, 5)))))
    later(days=1)
    inline.call("review", "--state-out", state)
    later(days=-1)
    site.feed("/a", *(dated(f"new{n}", 7.5 - n / 2) for n in range(5)))
    later(hours=13)
    [row] = inline.call("review", "--checkpoint", state, "--json").json["coverage"]
    assert row["coverage"] == "truncated"
