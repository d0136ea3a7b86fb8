"""The news page, Atom and the agent's tool list the same items: each once, at the link that it has today."""

import feedparser
import pytest
from lxml import html

from support.dashboard import Dashboard
from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.events import times
from watchline.mcp_server.tools import whats_new

OLD = post("0", "Old")
LAW = post("1", "Pitfalls of a law", day=2)


def whats_new_in(project):
    with Watchline(project.files) as app:
        return whats_new(app)


@pytest.fixture
def told(project, site):
    project.watch(source("A", site.feed("/a", OLD)))
    project.run()
    site.feed("/a", LAW, OLD)
    project.run()
    return project


def titles(dashboard, path):
    return sorted(html.fromstring(dashboard.text(path)).xpath("//h3/a/text()"))


def atom(dashboard, name):
    return [(entry.title, entry.link) for entry in feedparser.parse(dashboard.text(f"/feeds/{name}.atom")).entries]


@pytest.mark.slow
def test_an_item_is_listed_once_after_since_and_at_its_present_link(told, site):
    told.run("--since", "2020-01-01")
    told.run("--since", "2019-01-01")
    site.feed("/a", LAW | {"link": "https://blog.example/moved"}, OLD)
    told.run()
    dashboard, both = Dashboard(told), ["Old", "Pitfalls of a law"]
    assert titles(dashboard, "/") == titles(dashboard, "/?source=a") == both
    assert "blog.example/moved" in dashboard.text("/")
    assert "blog.example/1" not in dashboard.text("/")
    for name in ("heuristic-update", "kfm-candidate"):
        assert atom(dashboard, name) == [("Pitfalls of a law", "https://blog.example/moved")]
    news = whats_new_in(told)["items"]
    assert [(row["change"], row["link"]) for row in news] == [
        ("new", "https://blog.example/moved"),
        ("backlog", "https://blog.example/0"),
    ]
    reports = [one["report_id"] for one in told.events("report-published")]
    assert [titles(dashboard, f"/reports/{name}") for name in reports[1:4]] == [both[1:], both, both]


def test_an_item_that_since_gives_another_class_is_listed_under_that_one(told):
    told.write("rules.toml", 'classes = ["urgent"]\n[kinds]\nresearch = "urgent"')
    told.settings('rules = "rules.toml"')
    told.run("--since", "2020-03-02")
    assert [row["classification"] for row in whats_new_in(told)["items"]] == ["urgent"]


def test_an_edit_is_news_of_its_own_and_a_rebuilt_index_lists_the_same(told, site):
    site.feed("/a", LAW | {"description": "Corrected."}, OLD)
    told.run()
    told.run("--since", "2020-03-02")
    news = whats_new_in(told)
    assert [row["change"] for row in news["items"]] == ["new", "edited"]
    told.files.index.unlink()
    assert whats_new_in(told)["items"] == news["items"]


@pytest.mark.slow
def test_a_run_on_a_clock_that_was_ahead_hides_nothing_from_a_span_of_days(inline, site, later):
    inline.watch(source("A", site.feed("/a", OLD)))
    inline.run()
    for days, names in ((5, "abcdefgh"), (-5, "z")):
        later(days=days)
        site.feed("/a", *map(post, names), OLD)
        inline.run()
    assert "Post z" in titles(Dashboard(inline), f"/?until={times.stamp(times.now())[:10]}")
