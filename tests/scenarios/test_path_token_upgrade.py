"""A log and a review's state in which the first release recorded feeds with a random segment in their paths."""

import pytest

from support.paths import TESTS
from support.project import Project, source
from support.site import post

OLD = TESTS / "fixtures" / "old-path-tokens"
"""What that release wrote for `arrange()`, in a `run` and a `review --checkpoint new`, with host and day replaced."""
TOKEN, SHOW, BLOG = "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "123e4567-face-12d3-a456-426614174000", "6752139154038265086"
FEEDS = {
    "club": (f"/feeds/{TOKEN}/rss", TOKEN),
    "show": (f"/shows/{SHOW}/rss", SHOW),
    "blog": (f"/feeds/{BLOG}/posts/default", BLOG),
    "planet": ("/rss/PlanetPostgreSQL.xml", "PlanetPostgreSQL"),
}
"""The path of each source, and the segment of it that its entries repeat."""


def arrange(project, site, count=2):
    def posts(name, segment):
        for number in range(1, count + 1):
            guid = f"{segment}:{number}" if number % 2 else None
            yield post(f"{name}-{number}", guid=guid, link=f"https://a.example/{segment}/{number}", pubDate=None)

    project.watch(*(source(name, site.feed(path, *posts(name, segment))) for name, (path, segment) in FEEDS.items()))


def copy_old(project, site, name, to):
    return project.write(to, (OLD / name).read_text().replace("feeds.example", site.host))


def test_after_an_upgrade_only_what_is_new_is_told_and_only_the_token_leaves_its_links(project, site):
    copy_old(project, site, "events.jsonl", project.files.log)
    project.call("replay")
    old_lines = len(project.lines())
    arrange(project, site)
    assert project.surfaced() == []
    arrange(project, site, count=3)
    told = {(item["change"], item["link"]) for item in project.run("--json").json["items"]}
    assert told == {("new", f"https://a.example/{segment}/3") for segment in ("***", SHOW, BLOG, "PlanetPostgreSQL")}
    assert not project.events("coverage-gap")
    assert TOKEN not in str([project.lines()[old_lines:], project.snapshot, project.call("log", "show", "--json")])
    project.call("replay", "--check")


@pytest.mark.parametrize("has_log", [True, False])
def test_a_review_goes_on_from_the_old_state(inline, site, has_log):
    if has_log:
        copy_old(inline, site, "events.jsonl", inline.files.log)
    state = copy_old(inline, site, "state.json", "state.json")
    arrange(inline, site)
    review = inline.call("review", "--checkpoint", state, "--state-out", state, "--json").json
    assert [(one["replaced"], one["new"]) for one in review["coverage"]] == [(False, 0)] * len(FEEDS)
    assert (review["queue"], review["unresolved"]) == ([], [])
    assert TOKEN not in state.read_text()


def test_a_public_feed_survives_an_export_and_the_others_are_named(inline, site, tmp_path):
    arrange(inline, site)
    exported = inline.call("sources", "export", tmp_path / "feeds.opml")
    imported = Project(tmp_path / "other").call("sources", "import", tmp_path / "feeds.opml", "--json").json
    assert [one["url"] for one in imported["added"]] == [site.url(FEEDS[name][0]) for name in ("blog", "planet")]
    assert [one["title"] for one in imported["left_out"]] == ["club", "show"]
    assert all(f"note: {name} " in exported.err for name in ("club", "show"))
