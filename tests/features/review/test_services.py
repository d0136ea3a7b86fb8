"""Chained reviews of a watch that asks an API, and of an Are.na channel."""

import json

import pytest

from support.checkers import table
from support.project import source
from support.services.bench import Present
from support.services.github import GitHubIssues
from support.services.service import SECRET
from watchline.events import times

RUNS = ["never", "first", "late", "before each review", "after each review"]


@pytest.fixture
def review(inline, later):
    def review(*options):
        later(minutes=2)
        state = inline.root / "state.json"
        done = inline.call("review", "--checkpoint", state, "--state-out", state, "--json", *options).json
        later(minutes=2)
        return done

    return review


@pytest.fixture
def github(inline, site, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", SECRET)
    service = GitHubIssues(Present(site))
    inline.settings(table(id="bugs", type=service.type, **service.table()))
    return service


def shown(done):
    assert [row["coverage"] for row in done["coverage"]] == ["complete"]
    return [(row["title"], row["novelty"]) for row in done["queue"]]


def assert_each_is_shown_once(project, review, later, runs, changes):
    """`changes` makes a change, and then yields what a review must show of it."""
    if runs not in ("never", "late"):
        project.run()
    assert review()["outcome"] == "baseline-created"
    for expected in changes:
        later(minutes=2)
        if runs in ("late", "before each review"):
            project.run()
        assert [title for title, _ in shown(review())] == expected
        if runs == "after each review":
            project.run()
        assert shown(review()) == []


@pytest.mark.parametrize("runs", RUNS)
def test_each_change_of_an_issue_is_shown_once(inline, review, later, github, runs):
    def changes():
        name = github.add(github.bench.now)
        yield ["Number 1"]
        github.rows[name].body = "Redis is down"
        github.edit(name, github.bench.now)
        yield ["Number 1"]
        github.edit(name, github.bench.now)  # A comment changes neither the title nor the body.
        yield ["Number 1"]

    assert_each_is_shown_once(inline, review, later, runs, changes())


@pytest.mark.parametrize("runs", ["never", "first"])
def test_an_issue_that_the_search_shows_late_is_found(inline, review, later, github, runs):
    github.add(github.bench.now - 3600 * times.MICROS)  # It is from before the baseline, so it is never news.
    if runs == "first":
        inline.run()
    review()
    github.add(github.bench.now, visible_at=github.bench.now + 600 * times.MICROS)
    assert shown(review()) == []
    later(minutes=10)
    assert [title for title, _ in shown(review())] == ["Number 2"]
    assert shown(review()) == []
    inline.run()
    assert shown(review()) == []


@pytest.mark.parametrize("runs", ["never", "first"])
def test_an_issue_that_the_limit_cuts_is_shown_next_time(inline, review, later, github, runs):
    if runs == "first":
        inline.run()
    review()
    for _ in range(3):
        github.add(github.bench.now)
        later(minutes=1)
    titles = [title for _ in range(4) for title, _ in shown(review("--limit", "1"))]
    assert sorted(titles) == ["Number 1", "Number 2", "Number 3"]


@pytest.mark.parametrize("runs", ["never", "first"])
@pytest.mark.parametrize("failure", ["404", "incomplete"])
def test_a_failed_search_is_not_covered_and_loses_nothing(inline, review, github, failure, runs):
    if runs == "first":
        inline.run()
    review()
    github.add(github.bench.now)
    github.fail(failure)
    done = review()
    assert (done["outcome"], SECRET in json.dumps(done)) == ("insufficient-coverage", False)
    github.fail(None)
    assert [title for title, _ in shown(review())] == ["Number 1"]


@pytest.mark.parametrize("runs", ["never", "first"])
def test_more_issues_than_one_check_reads_are_all_shown(inline, review, later, github, runs):
    if runs == "first":
        inline.run()
    review()
    for _ in range(40):
        github.add(github.bench.now)
        later(minutes=1)
    reviews = [review() for _ in range(4)]
    assert len([row for done in reviews for row in done["queue"]]) == 40
    assert shown(reviews[-1]) == []


@pytest.mark.parametrize("runs", RUNS)
def test_each_change_of_an_arena_channel_is_shown_once(inline, site, review, later, runs):
    blocks = []

    def connect(number):
        connection = {"connected_at": times.stamp(times.now())}
        blocks.insert(0, {"id": number, "title": f"Block {number}", "type": "Image", "connection": connection})

    def contents(request):
        request.reply(body=json.dumps({"data": blocks, "meta": {"has_more_pages": False}}).encode())

    def changes():
        connect(2)
        yield ["Block 2"]
        blocks[1]["description"] = {"plain": "A grid study"}
        yield ["Block 1"]

    connect(1)
    inline.watch(source("Refs", site.handle("/v3/channels/refs/contents", contents), "arena"))
    assert_each_is_shown_once(inline, review, later, runs, changes())
