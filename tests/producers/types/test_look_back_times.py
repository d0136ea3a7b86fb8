"""When a watch is told to look back, and how far."""

import pytest

from support.services import services
from support.services.bench import SECOND, START
from support.services.github import GitHubIssues
from watchline.app.config.settings import load_configuration
from watchline.app.engine.serve_plan import ServePlan
from watchline.events import times
from watchline.events.checks import CheckResult, RunOptions
from watchline.events.source_events import SourceListed


def look_back_to(bench):
    config = load_configuration(bench.project.files)
    return bench.store.read(
        lambda log: config.request(bench.source, log.sources.get("watched"), RunOptions())
    ).look_back_to


def test_it_is_a_day_before_the_watermark_but_not_before_the_first(bench, start):
    start(GitHubIssues)
    assert look_back_to(bench) is None
    bench.wait(times.HOUR)
    bench.check()
    assert look_back_to(bench) == START
    bench.wait(3 * times.DAY)
    bench.check()
    assert look_back_to(bench) == bench.watermark - times.DAY * SECOND


def test_it_stops_at_a_refresh_and_not_at_a_change_of_query(bench, start):
    service = start(GitHubIssues)
    service.add(START + SECOND)
    bench.wait(times.HOUR)
    bench.check(refresh=True)
    refreshed = bench.now
    bench.wait(times.HOUR)
    bench.check()
    assert look_back_to(bench) == refreshed
    bench.watch(service, search="label:bug")
    bench.wait(times.HOUR)
    bench.check()
    assert look_back_to(bench) == refreshed


@pytest.mark.parametrize("kind", [kind for kind in services() if kind.index_lag])
def test_an_edit_of_the_query_loses_no_late_row(kind, bench, start):
    service = start(kind)
    prompt, late = service.add(START + SECOND), service.add(START + 60 * SECOND, visible_at=START + 1200 * SECOND)
    for _ in range(2):
        bench.wait(300)
        bench.check()
    listed = bench.project.events("source-listed")[-1]
    bench.store.append(SourceListed.model_validate(listed | {"url": listed["url"] + " edited"}))
    bench.wait(3 * times.DAY)
    bench.check(look_back=True)
    assert bench.seen == [(prompt, "new"), (late, "new")]


def test_a_quiet_look_back_records_no_check(bench, start):
    start(GitHubIssues).add(START + SECOND)
    for status in ("recorded", "unchanged", "unchanged"):
        bench.wait(times.HOUR)
        assert bench.check().status == status


def test_serve_looks_back_at_its_start_until_that_succeeds_and_then_every_tenth_period(bench, start):
    start(GitHubIssues)
    bench.wait(times.HOUR)
    bench.check()
    config = load_configuration(bench.project.files)
    planner, looked = ServePlan(config, config.settings.schedule), []
    for minute in range(13):
        bench.wait(times.MINUTE)
        [request] = bench.store.read(lambda state: planner.take_due(times.now(), state))
        looked += [minute] * (request.look_back_to is not None)
        outcome = {"status": "unchanged", "outcome": "clean"} if minute else {"status": "recorded", "outcome": "error"}
        planner.received([CheckResult(check_id="c", source_id="watched", checked_at=request.asked_at, **outcome)])
    assert looked == [0, 1, 11]
