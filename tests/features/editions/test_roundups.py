"""Editions of starred items or a view, editions with no map, and drafts from an item's recorded content."""

import re
from email.utils import format_datetime

import pytest

from support.newsroom import ACTIONS, answer
from support.project import source
from watchline.events import times
from watchline.features.editions.rendered import blocks
from watchline.features.editions.steps import landscape, picks

PROSE = "The cache now holds 4,096 entries, and it is on by default."


class Team:
    """A workspace with two feeds, and no persona, map or judge."""

    def __init__(self, project, site):
        self.project, self.site, self.feeds = project, site, {"labs": [], "blogs": []}
        project.watch(*(source(name.title(), site.feed(f"/{name}")) for name in self.feeds))

    def publish(self, feed, *names, **fields):
        for name in names:
            link = self.site.answer(f"/{name}", 200, b"<p>Sign in to read.</p>", content_type="text/html")
            item = {"guid": name, "title": f"{name} news", "description": f"About {name}.", "link": link}
            others = [one for one in self.feeds[feed] if one["guid"] != name]
            self.feeds[feed] = [item | {"pubDate": format_datetime(times.now())} | fields, *others]
        self.site.feed(f"/{feed}", *self.feeds[feed])
        self.project.call("run")

    def id(self, name):
        items = self.project.call("inbox", "--all", "--json").json["items"]
        return next(str(one["id"]) for one in items if one["title"].startswith(name))

    def star(self, *names, by=()):
        self.project.call("mark", "star", *map(self.id, names), *by)

    def run(self, *options, expect=0):
        self.finished = self.project.call("edition", "run", "--allow-private", *options, expect=expect)
        return re.findall(r"(?m)^(?:###|-) \[(\w+)", self.draft.read_text()) if not expect else self.finished.err

    @property
    def draft(self):
        folder = max((self.project.root / "editions/drafts").iterdir())
        return folder / f"{folder.name}.md"


@pytest.fixture
def team(inline, site, clock):
    clock("2026-05-22T12:00:00Z")
    return Team(inline, site)


def test_a_story_whose_link_was_replaced_or_dropped_is_still_published(team):
    team.publish("labs", "moved", "gone")
    team.star("moved", "gone")
    new = team.site.answer("/new", 200, b"<p>Here now.</p>", content_type="text/html")
    for name in ("moved", "gone"):
        team.site.answer(f"/{name}", 404, b"")

    team.run("--offline")
    assert "Next: check its links" in team.finished.out
    team.run("--json", expect=3)
    for one in team.finished.json["pending"]:
        choice = ("replace", f"url={new}") if "/moved" in one["lines"][0] else ("drop",)
        team.project.call("edition", "decide", one["question"], *choice)
    assert "edition run`. Or publish" in team.project.call("edition", "publish", expect=3).err
    team.run()
    team.project.call("edition", "publish")

    [published] = team.project.events("edition-published")
    assert [(one["title"], one["link"]) for one in published["stories"]] == [("moved news", new), ("gone news", "")]
    assert "Published in Team weekly" in team.project.call("explain", team.id("moved")).out


@pytest.mark.slow
def test_a_story_whose_link_was_changed_by_hand_is_still_published(team):
    team.publish("labs", "moved")
    team.star("moved")
    new = team.site.answer("/new", 200, b"<p>Here now.</p>", content_type="text/html")
    team.run()
    old = team.feeds["labs"][0]["link"]
    drafts = (path for path in team.project.root.rglob("????-??-??.md") if ".design" not in path.parts)
    [draft] = (path for path in drafts if old in path.read_text())
    draft.write_text(draft.read_text().replace(old, new))
    team.run()
    team.project.call("edition", "publish")

    [published] = team.project.events("edition-published")
    assert [(one["title"], one["link"]) for one in published["stories"]] == [("moved news", new)]
    assert "Published in Team weekly" in team.project.call("explain", team.id("moved")).out


def test_a_roundup_passes_the_lint_and_a_story_that_is_lost_from_it_is_named(team):
    team.publish("labs", "kept", "reworded")
    team.publish("labs", "release", title="v2.0")
    team.star("kept", "reworded", "v2.0")
    team.run()
    assert "counts as cut" not in team.finished.out
    assert team.project.call("edition", "lint", team.draft, "--json").json["checked"] == ["d"]

    new = team.site.answer("/new", 200, b"<p>Here now.</p>", content_type="text/html")
    text = re.sub(r"\[reworded news\]\(.*\)", f"[Other words]({new})", team.draft.read_text())
    team.draft.write_text(text.replace("/release)", "/new)"))
    team.run()
    for told in (team.finished.out, team.project.call("edition", "publish").err):
        assert re.findall(r'"(.*)" counts as cut', told) == ["reworded news"]
    [published] = team.project.events("edition-published")
    assert {one["title"] for one in published["stories"]} == {"kept news", "v2.0"}


@pytest.mark.slow
def test_each_starred_item_is_in_one_edition_with_its_latest_content(team, clock):
    team.publish("labs", "cache", "queue", "old", "secret")
    team.publish(
        "labs", "cache", title="cache 2.5 news", content=f"<h1>Hello</h1><p>{PROSE}</p><p>Photo</p><p>Bye.</p>"
    )
    team.publish("blogs", "copy", link=team.feeds["labs"][0]["link"])
    assert "no new item is starred by the team" in team.run(expect=3)

    team.star("cache", "copy", "secret")
    team.project.call("mark", "note", team.id("cache"), "Try <b>it</b> on billing.")
    assert team.run("--starred") == ["cache", "secret"]
    team.project.call("log", "erase", "--item", team.id("secret"), "--yes")
    team.draft.with_suffix(".reviews.md").unlink()
    assert team.run() == ["cache"]
    assert "Left out as the same story as another item: 1." in team.finished.out
    text = team.draft.read_text()
    assert f"\n> {PROSE}\n" in text
    assert "Note: Try <b>it</b> on billing." in [block.text for block in blocks(text)]
    assert not re.search(r"(?i)\bmap\b|erased", team.finished.out + text)

    team.publish("labs", "queue", description="<p>Changes:</p><ul><li>Faster</li><li>Smaller</li></ul>")
    team.star("queue")
    assert team.run() == ["cache", "queue"]
    assert "\n> Changes: Faster; Smaller\n" in team.draft.read_text()
    team.draft.write_text(team.draft.read_text() + "\nSee you next week.\n")
    team.star("old")
    assert team.run() == ["cache", "queue"]
    assert "Left for the next edition, since you have edited this one: 1 item." in team.finished.out
    team.project.call("edition", "publish")
    uses = {name: team.project.call("explain", f"/items/{team.id(name)}").out for name in ("copy", "queue", "old")}
    assert [name for name, text in uses.items() if "Published in Team weekly, issue 1" in text] == ["copy", "queue"]
    team.project.call("log", "erase", "--item", queue := team.id("queue"), "--yes")
    assert "Published in" in team.project.call("explain", f"/items/{queue}").out
    [published] = (line for line in team.project.files.log.read_text().splitlines() if '"edition-published"' in line)
    assert not re.search("queue news|About queue|/queue", published)

    clock("2026-07-03T12:00:00Z")
    assert team.run() == ["old"]
    assert "# Issue 02: old news\n" in team.draft.read_text()
    assert "In the unpublished draft of 2026-07-0" in team.run("--date", "2026-07-10", expect=3)


@pytest.mark.slow
def test_a_view_loses_nothing_in_a_week_with_no_edition_or_too_many_items(team, clock, monkeypatch):
    team.publish("labs", "ancient", pubDate="Mon, 01 Jan 2024 00:00:00 GMT")
    team.publish("labs", "cache")
    team.publish("blogs", "essay")
    team.project.call("views", "save", "labs", "source:labs")
    assert 'there is no view "lab"' in team.run("--view", "lab", expect=2)
    assert team.run("--view", "Labs") == ["cache"]
    assert "set that work aside with --again" in team.run("--starred", expect=2)
    team.project.call("edition", "publish")

    team.publish("labs", "queue")
    team.publish("labs", "index")
    clock("2026-06-19T12:00:00Z")
    monkeypatch.setattr(picks, "MOST", 1)
    assert team.run() == ["index"]
    assert "Left for the next one: 1." in team.finished.out
    team.project.call("edition", "publish")
    clock("2026-06-26T12:00:00Z")
    assert team.run() == ["queue"]


@pytest.mark.slow
def test_the_most_starred_item_leads_and_one_person_s_stars_can_be_chosen(team):
    team.publish("labs", "cache", "queue", "index")
    for name in ("ada", "bob"):
        team.project.call("people", "add", name)
    team.star("cache", "queue", by=("--as", "ada"))
    team.star("cache", "index", by=("--as", "bob"))
    assert sorted(team.run("--starred", "--by", "Ada")) == ["cache", "queue"]
    team.project.call("edition", "publish")
    team.publish("labs", "shard", "table")
    team.star("shard", by=("--as", "ada"))
    team.star("shard", "table", by=("--as", "bob"))
    assert team.run("--starred", "--date", "2026-05-29") == ["shard", "table", "index"]


@pytest.mark.slow
def test_with_no_map_nothing_mentions_one_and_an_edition_that_lacked_it_is_finished(room, monkeypatch):
    room.map.unlink()
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(landscape, "look_for_map", lambda context: None)
        room.run(expect=2)
    assert not re.search(r"(?i)\bmap\b|anchor", str(room.run(usual=False, expect=3)["pending"]))
    found = room.run(answer("score", "keep", "sandbox", **ACTIONS))
    assert (found["state"], found["map"], found["items"]) == ("saved", None, 3)
    shown = room.project.call("edition", "status").out + room.text() + room.text(".reviews.md")
    assert not re.search(r"(?i)\bmap\b|wardley", shown.replace(str(room.root), ""))
    room.project.call("edition", "publish")

    room.project.settings('[edition]\nmap = "typo.owm"\n')
    room.run(options=("--date", "2026-06-01"), expect=2)
    assert "typo.owm: the map is missing" in room.finished.err


@pytest.mark.slow
def test_the_judge_reads_a_bounded_part_of_the_content_and_figures_are_checked_against_all_of_it(room, judge):
    room.map.unlink()
    filler = "<p>Nothing more happened on that day, or on the next one.</p>" * 400
    room.publish("labs", "cache", description="Read on.", content=f"<p>{PROSE}</p>{filler}<p>It saves 37%.</p>")
    room.article("cache", f"{PROSE} It saves 37%.")
    room.feeds["blogs"].clear()
    room.publish("blogs")
    usual = judge.roles["Wording"]
    judge.roles["Wording"] = lambda data: usual(data) | ({"why": "It saves 37%."} if PROSE in data["story"] else {})
    for phase in ("prep", "finalise"):
        room.run(options=("--phase", phase))
    stories = {role: data["story"] for role, data in judge.asked if PROSE in data.get("story", "")}
    assert stories.keys() == {"Scoring", "Proposal", "Wording"}
    assert all(4000 < len(story) < 8200 and "37%" not in story for story in stories.values())
    assert "It saves 37%." in room.text()
    assert not re.search(r"(?i)\bmap\b|wardley", str(judge.requests))


def test_the_only_persona_needs_no_naming_and_each_refusal_has_advice_that_works(team):
    fields = (
        "publication-name: Studio\ndraft-folder: d\npublished-folder: p\npublish-day: Friday\npublish-timezone: UTC"
    )
    team.project.write("personas/studio.md", f"---\n{fields}\n---\n")
    assert "leave a note" in team.run(expect=2)
    team.project.write("src/newsletters/inbox/focus-rings.md", team.site.answer("/rings", 200, b"Rings."))
    team.run(expect=3)
    assert "Focus rings" in team.finished.out
    team.publish("labs", "cache")
    team.star("cache")
    team.run("--starred", "--json")
    assert team.finished.json["persona"] == "team"
    refused = team.project.call("edition", "publish", expect=2).err
    assert "add --persona team" in refused
