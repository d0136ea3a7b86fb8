"""A preview shows what a route would have been sent, and changes nothing."""

import io

import pytest

from support.routing import advisory
from support.site import post


@pytest.fixture
def month(team, at):
    """Items over 40 days, while three real routes were listening."""
    team.start(
        team.slack("now", query="folder:advisories"),
        team.slack("all"),
        team.slack("daily", digest="0 8 * * *", tz="Europe/Berlin", max_chars=8000),
    )
    team.run(nvd=post("too-old"))
    at(4, 7)
    team.run()
    team.site.visits.clear()
    for day, hour, posts in (
        (40, 7, {}),
        (40, 12, {"vendor": advisory("vendor"), "news": post("ad", "A webinar")}),
        (40, 13, {"blog": [post(f"burst-{number}") for number in range(12)]}),
        (41, 7, {}),
        (41, 12, {"nvd": [advisory("nvd"), post("second")]}),
    ):
        at(day, hour)
        team.run(**posts)
    return team


def kinds(found):
    return [(one["kind"], one["stories"]) for one in reversed(found["messages"])]


@pytest.mark.slow
def test_a_preview_has_the_messages_that_the_real_route_was_sent(month):
    before = month.project.lines(), month.project.files.settings.read_text(), len(month.site.visits)
    found = {name: month.project.call("routes", "preview", name, "--json").json for name in ("now", "all", "daily")}
    assert kinds(found["now"]) == [("alert", 1)] * 2
    assert kinds(found["all"]) == [("alert", 1), ("summary", 12), ("alert", 1)]
    assert kinds(found["daily"]) == [("digest", 13), ("digest", 1)]
    assert [len(month.messages(name)) for name in found] == [2, 3, 1]
    assert [one["at"] for one in found["daily"]["messages"]] == [None, "2031-04-10T06:00:00.000Z"]
    assert {key: found["all"][key] for key in ("arrived", "matched", "held", "skipped")} == {
        "arrived": 16,
        "matched": 15,
        "held": 1,
        "skipped": 1,
    }
    changed = month.project.call("routes", "preview", "now", "--query", "source:nvd").out
    assert "CVE-2026-4242: heap overflow in libfoo (nvd)" in changed
    assert "In the last 30 days it would have been sent 2 messages, for 2 of 16 new items and edits." in changed
    checks = month.project.call("routes", "preview", "events=source-checked", "sources=news", "--json").json
    assert [(one["kind"], one["reason"]) for one in checks["messages"]] == [("source-checked", "news")]
    assert before == (month.project.lines(), month.project.files.settings.read_text(), len(month.site.visits))


def test_a_route_is_saved_only_after_its_preview_and_a_yes(team, monkeypatch):
    team.start("# Ours.\n", team.slack("alarms", events="source-broke").replace("[[route]]", "[[Route]]"))
    team.run(vendor=advisory("vendor"))
    before = team.project.files.settings.read_text()
    add = ("routes", "add", "chat", "--query", 'title:"heap overflow"', "slack=${CHAT}", "burst=3")
    asked = team.project.call(*add, expect=2)
    assert ("heap overflow in libfoo (vendor)" in asked.out, "add --yes" in asked.err) == (True, True)
    assert 'did you mean "vendor"' in team.project.call(*add, "--query", "source:vendr", "--yes", expect=2).err
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("n\n"))
    terminal.isatty = lambda: True
    assert "The route is not saved." in team.project.call(*add, expect=1).out
    assert team.project.files.settings.read_text() == before
    team.project.call(*add, "--yes")
    assert "two routes" in team.project.call(*add, "--yes", expect=2).err
    monkeypatch.setenv("CHAT", team.site.answer("/to-chat"))
    team.run(blog=[post("1", "Another heap overflow"), post("2")])
    assert team.sent() == ["1"]
    team.project.call("routes", "remove", "chat")
    assert team.project.files.settings.read_text().strip() == before.strip()
