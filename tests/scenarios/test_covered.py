"""Promise 10, and the ways in which a source could pass for covered."""

from datetime import timedelta

import pytest
from lxml import html

from support.dashboard import Dashboard, texts, write_days
from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.ops.coverage import coverage_of
from watchline.app.ops.health import Watched
from watchline.events import times
from watchline.events.source_events import CoverageGap, SourceChecked
from watchline.mcp_server.tools import whats_new
from watchline.web.strips import LABELS


def whats_new_in(project):
    with Watchline(project.files) as app:
        return whats_new(app)


def page_spans(dashboard, name):
    rows = html.fromstring(dashboard.text(f"/sources/{name}")).cssselect("[aria-label=Spans] tr")
    return [[cell.text_content().strip() for cell in row.cssselect("td")] for row in reversed(rows[1:])]


def check(outcome, minutes_ago, **more):
    at = times.stamp(times.now() - timedelta(minutes=minutes_ago))
    reason = "HTTP 503" if outcome == "error" else ""
    return SourceChecked(source_id="a", outcome=outcome, reason=reason, cursor={}, check_id=at, checked_at=at, **more)


@pytest.fixture
def old(inline, site, later):
    """A source that was first read twenty days ago."""
    inline.watch(source("A", site.feed("/a", post("0"))))
    later(days=-20)
    inline.run()
    later(days=20)
    return inline


def test_promise_10_covered_is_said_only_where_it_is_shown(project, site):
    write_days(project, site)
    left_out = {"usability-lab": ["possible gap"], "field-notes": ["failing"]}
    in_words = ("usability-lab (possible gap)", "field-notes (failing)")
    found, dashboard = project.call("coverage", "--since", "7d", "--json").json, Dashboard(project)
    assert {row["source_id"]: row["not_covered"] for row in found if not row["covered"]} == left_out
    assert project.call("status", "--check", "--json", expect=3).json["not_covered"] == left_out
    assert whats_new_in(project)["not_covered"] == left_out
    for said in (project.call(*command).out for command in (["coverage"], ["status"], ["explain", "no such title"])):
        assert all(name in said for name in in_words), said
    assert "Usability Lab (possible gap), Field Notes (failing)" in texts(dashboard.text("/"), ".coverage")[0]
    listed = texts(dashboard.text("/sources?state=not+covered"), ".health :is(h2, .tag)")
    assert listed == ["Field Notes", "failing", "Usability Lab", "possible gap"]
    metrics = dashboard.text("/metrics")
    for row in found:
        assert f'watchline_source_covered{{source="{row["source_id"]}"}} {row["covered"]:.1f}' in metrics
        assert [
            (state.removesuffix(", then recovered"), why)
            for state, _, _, why in page_spans(dashboard, row["source_id"])
        ] == [(LABELS[span["state"]], span["reason"]) for span in row["spans"]]
    review = project.call("review", "--offline", "--checkpoint", "5d", "--json").json
    assert {row["id"] for row in review["coverage"] if row["coverage"] != "complete"} == set(left_out)
    noted = {note["source_id"] for report in project.events("report-published") for note in report["notes"]}
    assert noted >= set(left_out)


@pytest.mark.slow
def test_a_page_does_not_say_covered_across_a_gap_that_ended_before_its_days(old):
    failure, recovery = check("error", 15 * 1440, failures=1), check("dirty", 10 * 1440, failures=1)
    gap = CoverageGap(source_id="a", start=failure.checked_at, end=recovery.checked_at, reason="none was known")
    with old.files.store() as store:
        store.append(failure, gap, recovery, check("clean", 1))
    [(state, start, _, _), _] = page_spans(Dashboard(old), "a")
    assert (state, start[:10] > recovery.checked_at[:10]) == ("covered", True)


@pytest.mark.slow
def test_a_long_failure_is_dated_from_its_first_check_and_read_as_one_row(old):
    failures = [check("error", 10 * (480 - number), failures=number + 1) for number in range(480)]
    with old.files.store() as store:
        store.append(*failures)
        assert len(store.read(lambda state: state.holes.since("a", ""))) == 1
    state, start, _, why = page_spans(Dashboard(old), "a")[-1]
    assert (state, start[:16].replace(" ", "T")) == ("failed", failures[0].checked_at[:16])
    assert why == "HTTP 503 (480 checks); not read since"


def test_time_with_more_holes_than_a_page_reads_is_not_called_covered(old):
    with old.files.store() as store:
        store.append(*(check("error" if number % 2 else "clean", number, failures=1) for number in range(9, -1, -1)))
        [row] = store.read(Watched(old.files).rows)
        since = times.stamp(times.now() - timedelta(days=1))
        spans = store.read(lambda state: coverage_of(state, row, since, limit=3))["spans"]
    assert [span["state"] for span in spans] == ["unread", "covered", "failed", "covered", "failed", "unchecked"]


def test_a_review_names_what_it_leaves_out(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.settings('[[watch]]\nid = "sign-off"\ntype = "approval"\napproval_id = "x"')
    said = inline.call("review", "--checkpoint", "1d", "--sources", "a").out
    assert ("every source" in said.lower(), "Left out: sign-off." in said) == (False, True)
    found = inline.call("review", "--checkpoint", "1d", "--sources", site.url("/a"), "--json").json
    assert [row["id"] for row in found["left_out"]] == ["sign-off"]
    assert "Every source was covered" in inline.call("review", "--checkpoint", "1d").out


@pytest.mark.slow
def test_a_source_that_has_never_had_an_entry_says_so(project, site):
    def states():
        return [row["state"] for row in project.call("status", "--check", "--json").json["sources"]]

    project.watch(source("A", site.feed("/a")), source("B", site.feed("/b", post("0"))))
    project.run()
    assert [note[:33] for note in project.notes] == ["- a: it has never had an entry; c"]
    site.feed("/b")
    project.run()
    assert (states(), project.notes) == (["empty", "ok"], [])
    for said in (project.call("status").out, project.call("sources", "list").out, Dashboard(project).text("/sources")):
        assert "never had an entry" in said
    site.feed("/a", post("1"))
    project.run()
    assert states() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("place", "day", "gaps"),
    [(2, 20, 1), (0, 20, 1), (4, 1, 1), (4, 20, 1), (4, 10, 0)],
    ids=[
        "amid the others",
        "at the new end",
        "older than those that left",
        "later than all that was known",
        "truly the old end",
    ],
)
def test_a_backdated_entry_hides_no_gap(project, site, later, place, day, gaps):
    project.watch(source("A", site.feed("/a", *(post(f"old{day}", day=day) for day in range(10, 5, -1)))))
    project.run()
    posts = [post(f"new{number}", pubDate=later(hours=1)) for number in range(4)][::-1]
    posts.insert(place, post("backdated", day=day))
    site.feed("/a", *posts)
    project.run()
    assert len(project.events("coverage-gap")) == gaps


@pytest.mark.parametrize(("videos", "covered"), [(14, True), (15, False)])
def test_a_playlist_that_fills_its_feed_is_not_covered(inline, site, videos, covered):
    inline.watch(source("A", site.feed("/feeds/videos.xml", *map(post, map(str, range(videos)))) + "?playlist_id=1"))
    inline.run()
    assert inline.call("coverage", "--json").json[0]["covered"] is covered


@pytest.mark.parametrize(("has_moved_on", "is_dated", "gaps"), [(True, True, 2), (False, True, 1), (True, False, 2)])
def test_the_time_after_a_check_that_was_cut_off_at_its_gap_is_judged_too(
    inline, site, later, has_moved_on, is_dated, gaps
):
    def replace_every_post(letter):
        date = later(days=2)
        site.feed("/a", *(post(f"{letter}{number}", pubDate=date if is_dated else None) for number in range(6)))
        later(days=2)

    replace_every_post("a")
    inline.watch(source("A", site.url("/a")))
    inline.run()
    replace_every_post("b")
    inline.run()
    lines = inline.lines()
    [cut] = (number for number, line in enumerate(lines, 1) if line.startswith(b'{"type":"coverage-gap"'))
    inline.files.log.write_bytes(b"\n".join([*lines[:cut], b""]))
    inline.files.snapshot.unlink()
    replace_every_post("c") if has_moved_on else later(days=4)
    inline.run()
    first, *more = inline.events("coverage-gap")
    assert len(more) == gaps - 1
    assert all(gap["from"] == first["to"] < gap["to"] for gap in more)
    inline.call("log", "verify")
