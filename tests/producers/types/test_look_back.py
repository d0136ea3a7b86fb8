"""What a search index shows long after its time still fires, once, and costs a quiet watch nothing."""

import json

import pytest

from support.checkers import install, say, watch
from support.services import services
from support.services.bench import SECOND, START, Present
from support.services.github import GitHubIssues
from support.services.jira import JiraCloud
from support.services.mail import Imap, message
from support.services.service import SECRET
from support.services.slack import SlackMentions
from support.waiting import until
from watchline.events import times
from watchline.events.source_events import SourceChecked
from watchline.producers.types.mail.uid_sets import read_uids, write_uids

MINUTE, HOUR = 60 * SECOND, 3600 * SECOND

indexed = pytest.mark.parametrize("kind", [kind for kind in services() if kind.index_lag])
paged = pytest.mark.parametrize("kind", [GitHubIssues, JiraCloud, SlackMentions])


def pass_by(bench):
    """Two checks, since Gmail's cursor passes a message only at a later one."""
    for _ in range(2):
        bench.wait(300)
        assert bench.check().succeeded


def fill(service, count):
    """A day's rows, all recorded."""
    bench = service.bench
    names = [service.add(bench.now + (number + 1) * SECOND) for number in range(count)]
    bench.wait(count + 600)
    while len(bench.seen) < len(names):
        bench.check()
    return names


def logged(bench):
    return len(bench.project.events("source-checked"))


@indexed
def test_a_row_that_is_indexed_twenty_minutes_late_fires_once_as_new(kind, bench, start):
    service = start(kind)
    prompt, late = service.add(START + SECOND), service.add(START + MINUTE, visible_at=START + 21 * MINUTE)
    pass_by(bench)
    bench.wait(15 * 60)
    assert (bench.check().outcome, bench.seen) == ("clean", [(prompt, "new")])
    assert [bench.check(look_back=True).outcome for _ in range(2)] == ["dirty", "clean"]
    assert bench.seen == [(prompt, "new"), (late, "new")]
    assert bench.project.events("source-checked")[-1]["fired"]


@indexed
def test_checks_a_week_apart_find_what_the_earlier_one_could_not_see(kind, bench, start):
    late = start(kind).add(START + MINUTE, visible_at=START + 21 * MINUTE)
    pass_by(bench)
    bench.wait(7 * times.DAY)
    assert (bench.check(look_back=True).outcome, bench.seen) == ("dirty", [(late, "new")])


@indexed
def test_the_backlog_before_the_first_watermark_stays_out(kind, bench, start):
    service = start(kind)
    for at in (START - HOUR, START - SECOND, START):
        service.add(at)
    pass_by(bench)
    assert (bench.check(look_back=True).outcome, bench.seen) == ("clean", [])


@indexed
@pytest.mark.parametrize("count", [1, 7])
def test_a_look_back_that_finds_nothing_is_not_logged(kind, count, bench, start):
    fill(start(kind), count)
    pass_by(bench)
    before = logged(bench)
    for look_back in (True, False, True):
        bench.wait(15 * times.HOUR)
        assert bench.check(look_back=look_back).status == "unchanged"
    assert (logged(bench), len(bench.seen)) == (before, count)


@pytest.mark.parametrize("kind", [GitHubIssues, SlackMentions])
def test_a_day_that_fits_on_one_page_takes_one_search(kind, bench, start):
    fill(service := start(kind), 2)
    service.requests.clear()
    fresh = service.add(bench.now + SECOND)
    bench.wait(2)
    assert (bench.check(look_back=True).outcome, bench.seen[-1], len(service.requests)) == ("dirty", (fresh, "new"), 1)


@paged
@pytest.mark.parametrize("asked_again", [False, True])
def test_a_day_beyond_the_page_budget_is_finished_later_and_delays_nothing_new(kind, asked_again, bench, start):
    service = start(kind)
    late = [service.add(START + at * SECOND + 1000, visible_at=START + HOUR) for at in (1, 30, 59)]
    names = fill(service, 60)
    bench.wait(times.HOUR)
    results = []
    while not results or results[-1].reason:
        assert len(results) < 5
        names.append(service.add(bench.now + SECOND))
        bench.wait(200)
        results.append(bench.check(look_back=asked_again or not results))
        assert (names[-1], "new") in bench.seen
        assert bench.watermark > bench.now - bench.lag - 2 * SECOND
    assert "looking back" in results[0].reason
    assert sorted(bench.seen) == sorted((name, "new") for name in names + late)


@pytest.mark.parametrize("failure", ["429", "incomplete", "418"])
def test_a_look_back_that_fails_is_named_and_resumed_however_much_later(failure, bench, start):
    service = start(GitHubIssues)
    late = service.add(START + 8 * SECOND, visible_at=START + HOUR)
    fill(service, 9)
    bench.wait(3 * times.DAY)
    service.fail(failure, after=2)
    result = bench.check(look_back=True)
    assert (result.outcome, "looking back" in result.reason) == ("clean", True)
    assert bench.watermark > bench.now - MINUTE
    service.fail(None)
    bench.wait(600)
    assert (bench.check().reason, bench.seen[-1]) == ("", (late, "new"))


def test_a_look_back_keeps_its_place_though_the_search_for_new_items_is_incomplete(bench, start):
    service = start(GitHubIssues)
    late = [service.add(START + at * SECOND, visible_at=START + HOUR) for at in (1, 8)]
    fill(service, 9)
    bench.wait(3 * times.DAY)
    service.fail("incomplete", after=1)
    assert bench.check(look_back=True).outcome == "dirty"
    service.fail(None)
    bench.check()
    bench.check(look_back=True)
    assert bench.seen[9:] == [(name, "new") for name in late]


def test_a_search_of_the_whole_day_that_times_out_holds_nothing_new_back(bench, start):
    fill(service := start(GitHubIssues), 1)
    fresh = service.add(bench.now + SECOND)
    bench.wait(600)
    service.fail("incomplete")
    service.before_search = lambda visit: service.fail(None)
    assert (bench.check(look_back=True).outcome, bench.seen[-1]) == ("dirty", (fresh, "new"))


@pytest.mark.parametrize("kind", [GitHubIssues, JiraCloud])
def test_a_late_update_is_an_edit_and_an_older_version_is_none(kind, bench, start):
    (name,) = fill(service := start(kind), 1)
    for at in (START + MINUTE, START + SECOND, START + MINUTE):
        service.edit(name, at)
        bench.check(look_back=True)
    assert bench.seen == [(name, "new"), (name, "edited")]


def test_a_checkers_item_whose_date_moves_back_is_an_edit(inline):
    install(inline.root)
    inline.settings(watch())
    for day in (20, 10):
        item = {"id": "1", "title": f"Maintenance on {day} March", "published": f"2020-03-{day}T00:00:00Z"}
        say(inline.root, outcome="dirty", items=[item])
        inline.run()
    assert inline.seen() == [("1", "new"), ("1", "edited")]


def test_refresh_ends_a_look_back(bench, start):
    service = start(GitHubIssues)
    service.add(START + 50 * SECOND, visible_at=START + HOUR)
    fill(service, 60)
    bench.wait(times.HOUR)
    assert "looking back" in bench.check(look_back=True).reason
    service.add(bench.now + SECOND)
    bench.wait(60)
    bench.check(look_back=True, refresh=True)
    bench.wait(60)
    assert (bench.check(look_back=True).reason, len(bench.seen)) == ("", 60)


def test_mail_that_comes_to_match_fires_and_nothing_is_downloaded_twice(bench, start):
    service = start(Imap, query="is:starred")
    names = [service.deliver(message(f"Note {number}"), START + SECOND) for number in range(12)]
    pass_by(bench)
    for path in (service.maildir / "new").iterdir():
        path.rename(service.maildir / "cur" / f"{path.name}:2,F")
    assert "looking back" in bench.check(look_back=True).reason
    assert (bench.check().reason, bench.seen) == ("", [(name, "new") for name in names])
    service.requests.clear()
    assert (bench.check(look_back=True).status, service.sent("BODY")) == ("unchanged", [])


def test_mail_behind_a_cursor_that_lists_none_is_taken_as_recorded(bench, start):
    fill(service := start(Imap), 2)
    cursor = bench.project.events("source-checked")[-1]["cursor"]
    del cursor["fetched"]
    at = times.stamp(times.now())
    older = SourceChecked(source_id="watched", check_id="c", checked_at=at, outcome="clean", reason="", cursor=cursor)
    bench.store.append(older)
    service.requests.clear()
    assert (bench.check(look_back=True).outcome, service.sent("BODY")) == ("clean", [])


def test_the_cursor_forgets_mail_that_no_look_back_reaches(bench, start):
    fill(service := start(Imap), 3)
    bench.wait(5 * times.DAY)
    bench.check()
    service.add(bench.now)
    bench.check(look_back=True)
    assert bench.project.events("source-checked")[-1]["cursor"]["fetched"] == "8"


@pytest.mark.parametrize(("uids", "written"), [(set(), ""), ({7}, "7"), ({3, 4, 5, 9, 11, 12}, "3:5,9,11:12")])
def test_uids_are_kept_as_ranges(uids, written):
    assert (write_uids(uids), read_uids(written)) == (written, uids)


@pytest.fixture(params=[GitHubIssues, JiraCloud])
def tracker(request, project, site, monkeypatch):
    """Watched for an hour, with a row from twenty minutes ago that its index does not show yet."""
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    service = request.param(Present(site))
    now = service.bench.now
    table = {"id": "w", "type": service.type, "last_checked_ts": times.epoch_text(now - HOUR), **service.table()}
    project.settings("[[watch]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    service.add(now - 2 * HOUR)
    service.prompt, service.late = service.add(now - 30 * MINUTE), service.add(now - 20 * MINUTE, now + HOUR)
    return service


def test_every_run_looks_back(project, tracker):
    assert project.surfaced() == [tracker.prompt]
    tracker.rows[tracker.late].visible_at = 0
    assert [project.surfaced() for _ in range(2)] == [[tracker.late], []]
    assert project.seen() == [(tracker.prompt, "new"), (tracker.late, "new")]


@pytest.mark.slow
def test_serve_looks_back_at_intervals(project, tracker):
    fleet = project.serve("--interval", "100ms")
    until(lambda: project.seen() and len(tracker.requests) > 12, "a few checks")
    tracker.rows[tracker.late].visible_at = 0
    until(lambda: len(project.seen()) == 2, "the late row")
    asked = len(tracker.requests)
    until(lambda: len(tracker.requests) > asked + 12, "a few more checks")
    project.stop(*fleet.values())
    assert project.seen() == [(tracker.prompt, "new"), (tracker.late, "new")]
    assert len(project.events("source-checked")) == 2
