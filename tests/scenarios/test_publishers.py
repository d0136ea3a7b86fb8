"""What real publishers do over time. What they do to ids is in consumers/test_identity.py."""

from datetime import timedelta

import pytest

from support.project import source
from support.site import post, rss
from support.waiting import until
from watchline.events import times


def watch(project, site, *posts, options=()):
    project.watch(source("A", site.feed("/a", *posts), "research", *options))
    project.run()


def show(project, site, *posts):
    site.feed("/a", *posts)
    return project.surfaced()


def test_a_source_that_fails_comes_back_empty_and_recovers_repeats_nothing(project, site):
    watch(project, site, post("2"), post("1"))
    site.answer("/a", 200, b"<html><form>Sign in</form></html>")
    project.run(expect=1)
    assert show(project, site) == []
    assert show(project, site, post("3"), post("2"), post("1")) == ["3"]
    assert project.events("coverage-gap") == []


def test_a_server_that_says_304_for_ever_is_read_daily_and_its_gap_is_found(inline, site, later):
    watch(inline, site, post("1"))
    body = rss(post("2", pubDate=later(hours=1)))
    site.handle(
        "/a",
        lambda request: (
            request.reply(304) if "if-none-match" in request.visit.headers else request.reply(200, body, etag="x")
        ),
    )
    later(hours=9)
    assert inline.surfaced() == []
    later(hours=9)
    assert inline.surfaced() == ["2"]
    assert inline.events("coverage-gap")[0]["from"] == inline.events("source-checked")[0]["checked_at"]


def test_the_daily_reading_of_a_quiet_source_shares_the_batch(inline, site, later):
    watch(inline, site, post("1"))
    for _ in range(4):
        later(hours=10)
        inline.run()
    assert ["if-none-match" in visit.headers for visit in site.visits] == [False, True, False, True, False]
    assert len(inline.events("source-checked")) == 1


def test_a_new_body_under_the_old_etag_is_read_and_one_new_validator_is_kept(inline, site):
    inline.watch(source("A", site.url("/a")))
    for day, posts in ((1, [post("1")]), (1, [post("2"), post("1")]), (2, [post("2")]), (2, [post("2")])):
        site.answer("/a", 200, rss(*posts), etag='"same"', last_modified=f"0{day} Mar 2020 00:00:00 GMT")
        inline.run()
    assert inline.seen(change="new") == [("2", "new")]
    assert (site.visits[-1].headers["if-none-match"], site.visits[-1].headers["if-modified-since"][:2]) == (
        '"same"',
        "02",
    )


def test_markup_alone_is_no_edit(inline, site):
    watch(inline, site, post("1", description="<p>Some <b>text</b></p>"))
    assert show(inline, site, post("1", description='<div class="x">Some\n text<img src="/pixel?n=2"></div>')) == []


@pytest.mark.slow
def test_edits_with_quiet_checks_between_are_never_damped_under_serve(inline, site):
    watch(inline, site, post("1"))
    inline.serve("--interval", "50ms", "--schedule", "never")
    for number in range(1, 5):
        site.feed("/a", post("1", f"Version {number}"))
        visits = len(site.visits)
        until(lambda visits=visits: len(site.visits) > visits + 3)
    assert inline.seen(change="edited") == [("1", "edited")] * 4


@pytest.mark.parametrize("form", ["rss", "json"])
def test_watch_body_sees_edits_in_the_content_and_turning_it_on_is_none(inline, site, form):
    def publish(content, *options):
        json = f'{{"version":"https://jsonfeed.org/version/1","items":[{{"id":"1","summary":"S","content_text":"{content}"}}]}}'
        site.serve("/a", rss(post("1", **{"content:encoded": content})) if form == "rss" else json.encode())
        inline.watch(source("A", site.url("/a"), "research", *options))
        return inline.surfaced()

    on = "watch-body: True"
    assert [publish("a"), publish("b"), publish("b", on), publish("c", on), publish("c")] == [[], [], [], ["1"], []]


def test_a_pinned_entry_hides_no_gap_and_a_withdrawal_makes_none(inline, site, later):
    pinned = post("pinned")
    watch(inline, site, pinned, post("2", day=3), post("1", day=2))
    hour = later(hours=1)
    assert show(inline, site, pinned, post("3", pubDate=hour), post("1", day=2)) == ["3"]
    assert inline.events("coverage-gap") == []
    hour = later(hours=1)
    assert show(inline, site, pinned, post("9", pubDate=hour), post("8", pubDate=hour)) == ["9", "8"]
    assert "possible gap" in inline.notes[0]


def test_a_source_silent_far_longer_than_its_habit_is_stale_but_no_alarm(inline, site, later):
    watch(inline, site, *(post(str(n), pubDate=later(days=1)) for n in range(5)))

    def state(**length):
        later(**length)
        inline.run()
        return inline.call("status", "--check", "--json").json["sources"][0]["state"]

    assert (state(days=5), state(days=20)) == ("ok", "stale")
    assert "nothing published since" in inline.call("status").out


def test_cache_control_reaches_the_schedule(inline, site):
    inline.watch(source("A", site.serve("/a", rss(post("1")), cache_control="public, s-maxage=5, max-age=7200")))
    inline.run()
    [row] = inline.call("sources", "list", "--json").json
    assert times.parse(row["next_check"]) - times.parse(row["last_check"]) >= timedelta(hours=2)


@pytest.mark.parametrize("form", ["%d %b %Y", "%d %b %Y %H:%M:%S"])
def test_a_date_with_no_time_or_zone_hides_no_gap(inline, site, form):
    watch(inline, site, post("1"))
    local = (times.now() - timedelta(hours=8)).strftime(form)
    show(inline, site, post("9", pubDate=local))
    assert len(inline.events("coverage-gap")) == 1


def test_an_empty_feeds_first_post_is_no_gap(inline, site, later):
    watch(inline, site)
    assert (show(inline, site, post("1", pubDate=later(hours=1))), inline.notes) == (["1"], [])


def test_a_status_that_changes_at_each_check_is_always_told(inline, site):
    watch(inline, site, post("1", description="Investigating"))
    surfaced = [show(inline, site, post("1", description=text)) for text in ("Identified", "Monitoring", "Resolved")]
    assert (surfaced, "{+Resolved+}" in inline.call("explain", "1").out) == ([["1"], ["1"], ["1"]], True)
