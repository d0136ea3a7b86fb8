"""A review reads the log together with a fresh check, for every type of source."""

import json

import pytest

from support.checkers import install, say, table
from support.project import source
from support.site import post
from watchline.events import times


@pytest.fixture
def reviewer(later):
    def review_of(project):
        def review(*options, checkpoint=None):
            later(minutes=1)
            state = project.root / "state.json"
            arguments = ("--checkpoint", checkpoint or state, "--state-out", state, "--ranking", "terms", "--json")
            done = project.call("review", *arguments, *options).json
            later(minutes=1)
            return done

        return review

    return review_of


@pytest.fixture
def review(reviewer, inline):
    return reviewer(inline)


@pytest.fixture
def page(inline, site):
    def show(text):
        return site.serve(
            "/status", f"<html><body><main>{text}</main></body></html>".encode(), content_type="text/html"
        )

    inline.settings(table(id="status", type="page", url=show("All is well"), text="main"))
    return show


def queue(done, field="title"):
    return [row[field] for row in done["queue"]]


def coverage(done):
    return {row["id"]: row["coverage"] for row in done["coverage"]}


def is_quiet(done):
    return (done["outcome"], done["queue"]) == ("no-material-change", [])


def files(project):
    paths = (path for path in project.root.rglob("*") if path.name != "state.json")
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def test_what_a_run_recorded_from_a_page_is_shown_once_and_nothing_is_written(project, site):
    def show(*titles):
        rows = "".join(f"<article><h2>{title}</h2></article>" for title in titles)
        return site.serve("/news", f"<html><body>{rows}</body></html>".encode(), content_type="text/html")

    def review():
        options = ("--checkpoint", project.root / "state.json", "--state-out", project.root / "state.json")
        return project.call("review", *options, "--interests", "redis", "--ranking", "terms").out

    project.watch(source("A", site.feed("/a", post("a1"))))
    project.settings(table(id="status", type="page", url=show("Welcome"), items="article"))
    project.run()
    review()
    show("Redis critical outage", "Lunch menu", "Welcome")
    project.run()
    before, said = files(project), review()
    assert ("ranked-change" in said, "**Redis critical outage**" in said, files(project)) == (True, True, before)
    assert "Matching no interest: 1\n  - Lunch menu" in said
    assert "Every source was covered, and nothing new" in review()


@pytest.mark.parametrize("runs", ["never", "first", "always"])
def test_a_pages_edit_is_shown_once_whoever_sees_it_first(review, inline, page, runs):
    if runs != "never":
        inline.run()
    review()
    for text in ("Redis critical outage", "All is well"):
        page(text)
        done = review()
        assert (queue(done, "novelty"), queue(done, "excerpt")) == (["edited"], [text])
        assert review("--offline")["queue"] == []
        if runs == "always":
            assert inline.surfaced() == ["text"]
        assert is_quiet(review())


@pytest.mark.parametrize("options", [(), ("--offline",)])
def test_an_edit_that_was_undone_is_still_found(review, inline, page, options):
    inline.run()
    review()
    for text in ("Redis critical outage", "All is well"):
        page(text)
        inline.run()
    assert queue(review("--interests", "redis", *options), "excerpt") == ["Redis critical outage"]
    assert is_quiet(review(*options))


def test_under_a_date_a_page_is_news_only_if_it_changed(review, inline, page, later):
    inline.run()
    later(days=2)
    done = review(checkpoint="1d")
    assert (is_quiet(done), done["unresolved"]) == (True, [])
    page("Filler. " * 1000 + "Redis critical outage")
    assert queue(review("--interests", "redis", checkpoint="1d"), "novelty") == ["edited"]


def test_an_edit_that_the_limit_cuts_is_shown_next_time(review, inline, site, page):
    inline.watch(source("A", site.feed("/a", post("a1"))))
    inline.run()
    review()
    for text in ("Redis critical outage", "All is well"):
        page(text)
        inline.run()
    site.feed("/a", post("a2", "Redis 9"), post("a1"))
    options = ("--interests", "redis", "--limit", 1)
    assert [queue(review(*options), "excerpt") for _ in range(3)] == [[None], ["Redis critical outage"], []]


def test_a_state_that_never_heard_of_a_watch_or_of_versions_loses_and_repeats_nothing(
    review, inline, site, page, later
):
    later(minutes=-10)
    inline.watch(source("A", site.feed("/a", post("a1"), post("a0"))))
    inline.run()
    state = review("--sources", "a")["state"]
    state["items"] = [{name: row[name] for name in row.keys() - {"version", "recordedAt"}} for row in state["items"]]
    del state["sources"][0]["logId"], state["sources"][0]["logPosition"]
    inline.write("state.json", state)
    page("Redis critical outage")
    site.feed("/a", post("a1", description="Corrected."), post("a0"))
    inline.run()
    done = review()
    assert (sorted(queue(done)), set(coverage(done).values())) == (["Post a1", "status"], {"complete"})
    assert is_quiet(review())


@pytest.mark.parametrize("checkpoint", [None, "1h"])
def test_an_item_that_left_its_feed_is_shown_and_the_log_covers_it(review, inline, site, later, checkpoint):
    later(hours=-2)
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    later(hours=2)
    review()
    for number in (1, 2, 3):
        site.feed("/a", *(post(str(one), pubDate=later(minutes=1)) for one in (number, number - 1)))
        inline.run()
    site.feed("/a", post("backdated"), post("3", pubDate=later(minutes=1)))
    inline.run()
    site.feed("/a", post("fresh", pubDate=later(minutes=1)), post("3", pubDate=later(minutes=1)))
    done = review(checkpoint=checkpoint)
    shown = {row["title"][5:]: row["novelty"] for row in done["queue"]}
    assert shown == {**dict.fromkeys(("1", "2", "3", "fresh"), "new"), "backdated": "late"}
    assert (coverage(done), inline.surfaced(), is_quiet(review())) == ({"a": "complete"}, ["fresh"], True)


def test_a_source_that_is_down_is_named_and_its_logged_news_is_shown(review, inline, site):
    inline.watch(source("A", site.feed("/a", post("a1"))))
    inline.run()
    review()
    site.feed("/a", post("a2"), post("a1"))
    inline.run()
    site.answer("/a", 500)
    done = review()
    assert (queue(done), coverage(done)) == (["Post a2"], {"a": "unavailable"})
    site.feed("/a", post("a2"), post("a1"))
    assert is_quiet(review())


def test_a_gap_in_the_log_is_not_covered_unless_reviews_bridged_it(review, inline, site, later):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    review()
    for number in (1, 2):
        site.feed("/a", post(str(number), pubDate=later(minutes=1)), post(str(number - 1), pubDate=later(minutes=1)))
        assert coverage(review()) == {"a": "complete"}
    inline.run()
    assert (len(inline.events("coverage-gap")), is_quiet(review())) == (1, True)
    site.feed("/a", post("9", pubDate=later(minutes=1)))
    inline.run()
    assert coverage(review()) == {"a": "truncated"}


@pytest.mark.slow
def test_no_number_of_logged_items_hides_one(review, inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    review()
    site.feed("/a", *(post(f"n{number}") for number in range(1001)), post("first", "Redis"), post("0"))
    inline.run()
    done = review("--offline", "--interests", "redis")
    assert (queue(done), done["unmatched"]) == (["Redis"], 1001)


@pytest.mark.parametrize(("is_logged", "damped"), [(True, 1), (False, 0)])
def test_a_counter_is_counted_and_not_queued(review, inline, site, is_logged, damped):
    inline.watch(source("A", site.feed("/a", post("a1", description="Points: 10 Comments: 3"))))
    if is_logged:
        inline.run()
    review()
    site.feed("/a", post("a1", description="Points: 25 Comments: 8"))
    done = review()
    assert (is_quiet(done), done["coverage"][0]["damped"]) == (True, damped)


@pytest.mark.slow
@pytest.mark.parametrize("runs", ["never", "first", "late", "always"])
def test_each_tick_of_a_schedule_is_shown_once(review, inline, later, runs):
    later(minutes=90 - times.now().minute)
    inline.settings(table(id="tick", type="schedule", cron="0 * * * *", tz="UTC"))
    if runs in ("first", "always"):
        inline.run()
    review()
    for hour in range(3):
        later(hours=1)
        if runs == "late" and hour == 1:
            inline.run()
        done = review()
        assert (len(done["queue"]), coverage(done)) == (1, {"tick": "complete"})
        if runs == "always":
            assert len(inline.surfaced()) == 1
        assert is_quiet(review())
    inline.run()
    assert is_quiet(review())


def test_a_watch_that_is_younger_than_the_checkpoint_is_asked_for_the_time_before(review, inline, later):
    later(minutes=90 - times.now().minute)
    inline.settings(table(id="tick", type="schedule", cron="0 * * * *", tz="UTC"))
    inline.run()
    done = review(checkpoint="3h")
    assert (len(done["queue"]), coverage(done)) == (3, {"tick": "complete"})
    assert coverage(review(checkpoint="3d")) == {"tick": "truncated"}


def test_an_approval_is_shown_once(review, inline):
    inline.settings(table(id="sign-off", type="approval", approval_id="release"))
    inline.run()
    review()
    inline.call("approve", "release")
    assert queue(review()) == ["release: reviewed"]
    assert (len(inline.surfaced()), is_quiet(review())) == (1, True)


def test_a_users_checker_is_asked_and_a_second_event_at_one_link_is_new(review, inline):
    install(inline.root)
    inline.settings(table(id="w", type="mine", queue="q"))
    say(inline.root, outcome="clean")
    inline.run()
    review()
    for number in (1, 2):
        say(inline.root, outcome="dirty", items=[{"id": number, "title": "Down", "link": "https://t.example/7"}])
        assert queue(review(), "key") == [f"id:w:{number}"]
        assert (inline.surfaced(), is_quiet(review())) == ([str(number)], True)
    say(inline.root, outcome="error", reason="no answer")
    done = review()
    assert (done["outcome"], done["coverage"][0]["reason"]) == ("insufficient-coverage", "no answer")


def test_the_model_catalog_is_compared_with_the_logs(review, inline, site):
    def show(*names):
        return site.serve("/models", json.dumps({"data": [{"id": name} for name in names]}).encode())

    inline.watch(source("A", site.feed("/a", post("a1"))))
    inline.settings(f'[openrouter]\nurl = "{show("pinned", "other")}"')
    inline.write(".design/config.json", {"openrouter_tier_overrides": {"opus": "pinned"}})
    assert "no earlier catalog" in review(checkpoint="1d")["coverage"][1]["reason"]
    inline.run()
    review(checkpoint="new")
    show("other")
    assert queue(review()) == ["pinned is withdrawn"]
    assert (len(inline.surfaced()), is_quiet(review())) == (1, True)


def test_another_workspaces_watch_is_read_from_its_log(reviewer, new_project, inline, site, page):
    review = reviewer(new_project())
    inline.run()
    review("--sources", f"repo:{inline.root}")
    page("Redis critical outage")
    inline.run()
    requests = len(site.visits)
    done = review("--sources", f"repo:{inline.root}")
    assert (queue(done, "excerpt"), len(site.visits)) == (["Redis critical outage"], requests)


def test_interests_see_an_items_whole_content(review, inline, site):
    def item(name, **fields):
        return {"id": name, "title": name, "summary": "Notes", "date_published": "2020-03-01T00:00:00Z", **fields}

    items = [item("Deep", content_html=f"<p>{'Words. ' * 500}PostgreSQL</p>"), item("Postgres"), item("Other")]
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "A", "items": items}
    inline.watch(source("A", site.serve("/a", json.dumps(feed).encode())))
    assert queue(review("--interests", "postgres", checkpoint="2020-01-01")) == ["Postgres", "Deep"]


def test_a_source_that_has_long_been_silent_is_dormant_and_covered(review, inline, site, later):
    inline.watch(source("A", site.feed("/a", post("a1"))), source("B", site.feed("/b", post("b", pubDate=later()))))
    review()
    done = review()
    assert ([row["dormant_since"] for row in done["coverage"]], is_quiet(done)) == (
        ["2020-03-01T12:00:00Z", None],
        True,
    )
    assert "a: dormant, with nothing new since 2020-03-01" in inline.call("review", "--checkpoint", "1m").out
