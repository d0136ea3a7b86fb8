"""A paused source gets no request and is not covered, and resuming loses nothing."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import watchline
from support import checkers
from support.dashboard import texts
from support.project import source
from support.routing import Team
from support.site import post, rss
from watchline.app.application import Watchline
from watchline.app.engine.serve_plan import ServePlan
from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.mcp_server.tools import whats_new


@pytest.fixture
def days(later, monkeypatch):
    """`later`, for the log's timestamps too."""
    monkeypatch.setattr("watchline.projections.read_model.Store.__init__.__defaults__", (times.now,))
    return later


@pytest.fixture
def two(inline, site, days):
    inline.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b", post("b0"))))
    inline.run()
    site.visits.clear()
    days(hours=1)
    return inline


def coverage(project, *options):
    [found] = project.call("coverage", "a", "--json", *options).json
    return found["not_covered"], [(span["state"], span["reason"]) for span in found["spans"]]


def test_a_paused_source_gets_no_request_is_named_everywhere_and_catches_up_once(two, site, days):
    assert two.call("sources", "pause", "A", "a", "--json").json == {"changed": ["a"], "unchanged": []}
    assert two.call("sources", "pause", "a").out == "Already paused: a.\n"
    site.feed("/a", post("1", pubDate=days(days=9)), post("0"))
    how = "it is paused; to check it again: watchline sources resume a"
    done = two.run("--strict", "--json")
    assert done.json["checks"][0] == {"source_id": "a", "outcome": "paused", "reason": how}
    assert two.notes == [f"- a: {how}"]
    assert how in done.err
    assert two.run("--dry-run", "--strict", "--json").json["checks"][0]["outcome"] == "paused"
    review = two.call("review", "--checkpoint", "1d", "--json").json
    assert review["outcome"] == "insufficient-coverage"
    assert how in str(review["coverage"])
    assert (result := watchline.run(two.root)).paused == ["a"]
    assert not result.failures
    assert "/a" not in site.paths()

    status = two.call("status", "--check", "--json").json
    assert status["not_covered"] == {"a": ["paused"]}
    assert (status["sources"][0]["state"], status["sources"][0]["next_check"]) == ("paused", None)
    with Watchline(two.files) as app:
        assert whats_new(app)["warnings"] == ["not covered: a (paused)"]
    for command in (["coverage"], ["status"], ["inbox"], ["explain", "Post 1"]):
        assert "a (paused)" in two.call(*command).out
    assert "sources resume a" in two.call("sources", "show", "a").out
    assert coverage(two)[1][-1] == ("paused", "paused; not read since")

    two.call("sources", "resume", "a")
    assert two.call("status", "--check", "--json").json["not_covered"] == {"a": ["not read since its pause"]}
    assert (two.surfaced(), two.surfaced()) == (["1"], [])
    reasons, spans = coverage(two)
    assert reasons == []
    assert ("paused", "paused; the next check caught up") in spans
    two.call("replay", "--check")


def test_a_run_of_paused_sources_alone_is_not_nothing_new(two, site):
    assert 'no source "c"' in two.call("sources", "pause", "a", "c", expect=2).err
    assert two.events("source-paused") == []
    two.call("sources", "pause", "a")
    assert "watchline sources resume a" in two.run("--source", "a", expect=1).err
    two.call("sources", "pause", "b")
    done = two.run(expect=1)
    assert done.out == ""
    assert "a (paused), b (paused)" in done.err
    assert "every source that was to be" in done.err
    two.run("--dry-run", expect=1)
    assert watchline.run(two.root).failures.keys() == {"a", "b"}
    assert site.paths() == []


def test_a_feed_that_turned_over_while_paused_has_a_gap(two, site, days):
    two.call("sources", "pause", "a")
    site.feed("/a", *(post(f"n{n}", pubDate=days(days=1)) for n in range(5)))
    two.call("sources", "resume", "a")
    assert len(two.surfaced()) == 5
    reasons, spans = coverage(two)
    assert reasons == ["possible gap"]
    assert ("paused", "paused; the next check may not have caught up") in spans


def test_a_feed_with_older_pages_catches_up_on_all_that_dropped_off(two, site, days):
    two.call("sources", "pause", "a")
    posts = [*reversed([post(f"n{n}", pubDate=days(days=1)) for n in range(7)]), post("0")]
    older = b'<channel><link xmlns="http://www.w3.org/2005/Atom" rel="next" href="?page=2"/>'
    pages = {"1": rss(*posts[:5]).replace(b"<channel>", older), "2": rss(*posts[5:])}
    site.handle("/a", lambda request: request.reply(200, pages[request.visit.query.get("page", "1")]))
    two.call("sources", "resume", "a")
    assert (len(two.surfaced()), two.surfaced()) == (7, [])
    reasons, spans = coverage(two)
    assert reasons == []
    assert ("paused", "paused; the next check caught up") in spans


def test_a_dead_feed_stops_failing_while_it_is_paused(two, site, days, start_web):
    two.watch(source("A", site.answer("/a", 404)), source("B", site.url("/b")))
    two.run("--strict", expect=3)
    days(hours=1)
    two.call("sources", "pause", "a")
    days(days=1)
    two.run("--strict")
    two.call("status", "--check")
    assert [state for state, _ in coverage(two)[1]][-2:] == ["failed", "paused"]
    web = start_web()
    assert texts(web.text("/sources/a"), "[aria-label=Spans] .tag")[:2] == ["paused", "failed"]
    metrics = web.text("/metrics")
    for line in ('sources{state="paused"} 1', 'source_failures{source="a"} 0', 'source_paused{source="a"} 1'):
        assert f"watchline_{line}" in metrics
    two.call("sources", "resume", "a")
    two.run("--strict", expect=3)
    assert [state for state, _ in coverage(two)[1]][-3:] == ["failed", "paused", "failed"]


def test_a_failure_is_named_before_the_pauses(two, site):
    site.answer("/b", 500)
    two.run()
    two.call("sources", "pause", "a")
    for command in ("status", "inbox"):
        assert "b (failing), a (paused)" in two.call(command).out


def test_a_pause_follows_a_source_to_its_new_id(two, site):
    two.call("sources", "pause", "a")
    two.watch(source("Renamed", site.url("/a")), source("A", site.feed("/other", post("x"))))
    for options in (["--dry-run"], []):
        checks = two.run("--json", *options).json["checks"]
        assert {one["source_id"]: one["outcome"] == "paused" for one in checks} == {"renamed": True, "a": False}
    assert "/a" not in site.paths()


def test_sources_that_are_paused_before_their_first_check_lose_nothing(inline, site, days):
    checkers.install(inline.root)
    checkers.say(inline.root, outcome="clean")
    inline.settings(checkers.table(id="w", type="mine", queue="q"))
    inline.watch(source("A", site.url("/a")), source("Busy", site.url("/busy")))
    inline.call("sources", "pause", "a", "busy", "w")
    paused = times.now()
    site.feed("/a", post("meanwhile", pubDate=days(days=1)), post("old"))
    site.feed("/busy", *(post(f"n{n}", pubDate=days(days=1)) for n in range(5)))
    assert coverage(inline) == (["paused"], [("paused", "paused; not read since")])
    inline.call("sources", "resume", "a", "busy", "w")
    assert sorted(inline.surfaced()) == ["meanwhile", "n0", "n1", "n2", "n3", "n4"]
    assert [gap["source_id"] for gap in inline.events("coverage-gap")] == ["busy"]
    assert float(checkers.calls(inline.root)[0]["entry"]["last_checked_ts"]) <= paused.timestamp()


def test_a_check_that_is_under_way_is_recorded_and_does_not_end_the_pause(two, site):
    site.feed("/a", post("1"), post("0"))
    holding, release = site.hold("/a")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(watchline.run, two.root)
        assert holding.wait(60)
        two.call("sources", "pause", "a")
        release.set()
        assert [item["item_id"] for item in running.result().items] == ["1"]
    assert coverage(two)[0] == ["paused"]


def test_a_digest_names_a_paused_source(inline, site):
    team = Team(inline, site)
    team.start(team.slack(events=["report-published"]))
    inline.call("sources", "pause", "nvd")
    team.run(blog=post("b1"))
    assert "nvd: paused" in str(team.messages()[-1])


def test_serve_s_plan_asks_for_a_resumed_source_at_once_and_only_once(two, days):
    two.run()
    with Watchline(two.files) as app:
        plan = ServePlan(app.configuration, app.settings.schedule)

        def due():
            requests = app.read(lambda state: plan.take_due(times.now(), state))
            slow_clock = times.stamp(times.now() - timedelta(minutes=1))
            answer = {"checked_at": slow_clock, "status": "unchanged", "outcome": "clean"}
            plan.received(CheckResult(check_id="c", source_id=one.source.id, **answer) for one in requests)
            return [one.source.id for one in requests]

        for pause, others in ((timedelta(seconds=1), []), (timedelta(days=1), ["b"])):
            two.call("sources", "pause", "a")
            days(seconds=pause.total_seconds())
            assert due() == others
            two.call("sources", "resume", "a")
            assert (due(), due()) == (["a"], [])
