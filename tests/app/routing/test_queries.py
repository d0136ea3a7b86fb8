"""A route is sent only what its query or its view asks for."""

import pytest

from support.project import source
from support.site import post

SECURITY = "[[view]]\nname = 'security'\nquery = 'folder:advisories OR title:CVE*'\n"


def test_each_route_gets_what_its_query_or_view_finds_and_search_agrees(any_team):
    team = any_team
    queries = {"kernel": "kernel -windows", "new": "folder:platform is:new", "edits": "is:edited", "ads": "class:skip"}
    team.start(
        SECURITY,
        team.webhook("security", view="security"),
        team.webhook("both", view="security", query="kernel", sources=["blog", "news"]),
        *(team.webhook(name, query=query) for name, query in queries.items()),
    )
    team.run(
        nvd=post("flaw", "A flaw in the kernel"),
        blog=[post("cve", "CVE-2026-1 hits kernels"), post("win", "The Windows kernel"), post("ad", "Kernel webinar")],
        news=post("news-old", description="Now with other words."),
    )
    sent = {name: sorted(team.sent(name)) for name in ("security", "both", *queries)}
    assert sent == {
        "security": ["cve", "flaw"],
        "both": ["cve"],
        "kernel": ["cve", "flaw"],
        "new": ["cve", "win"],
        "edits": ["news-old"],
        "ads": ["ad"],
    }
    for name, query in queries.items():
        hits = team.project.call("search", "--json", query).json["hits"]
        assert sorted(hit["item_id"] for hit in hits if hit["item_id"] != "ad" or name == "ads") == sent[name]


@pytest.mark.slow
def test_routes_that_stand_at_different_places_each_get_their_own_items(team):
    team.start(team.webhook("first", query="post"))
    team.run(blog=post("1"))
    lines = team.project.lines()
    cut = next(number for number, line in enumerate(lines) if b'"items-routed"' in line)
    team.project.files.log.write_bytes(b"\n".join(lines[:cut]) + b"\n")
    team.site.visits.clear()
    team.project.settings(team.webhook("first", query="post") + team.webhook("second", query="post"))
    team.run(blog=post("2"))
    assert (team.sent("first"), team.sent("second")) == (["1", "2"], ["2"])


@pytest.mark.slow
def test_routing_builds_no_search_index_and_a_replay_sends_nothing(team):
    team.start(team.webhook(query="kernel"))
    team.run(blog=post("1", "Kernel news"))
    assert not list(team.project.files.output.glob("search*"))
    team.project.files.index.unlink()
    team.project.call("replay", "--check")
    lines = len(team.project.events("items-routed"))
    team.run()
    assert (team.sent("hook"), len(team.project.events("items-routed"))) == (["1"], lines)


@pytest.mark.slow
def test_a_changed_query_holds_for_later_items_only(team):
    team.start(team.webhook(query="kernel"))
    team.run(blog=[post("1", "Kernel one"), post("2", "Compiler one")])
    team.project.settings(team.webhook(query="compiler"))
    team.run(blog=[post("3", "Kernel two"), post("4", "Compiler two")])
    team.project.settings(team.webhook())
    team.run(blog=post("5", "Anything"))
    assert team.sent("hook") == ["1", "4", "5"]


@pytest.mark.slow
@pytest.mark.parametrize("after", [{"query": "kernel"}, {}])
def test_an_item_that_a_crash_left_undecided_is_sent_by_the_next_run(team, after):
    team.start(team.webhook(query="kernel"))
    team.site.answer("/to-hook", 503)
    team.run(blog=post("1", "Kernel news"))
    lines = team.project.lines()
    cut = next(number for number, line in enumerate(lines) if b'"items-routed"' in line)
    team.project.files.log.write_bytes(b"\n".join(lines[:cut]) + b"\n")
    team.site.visits.clear()
    team.project.settings(team.webhook(**after))
    team.run()
    team.run()
    assert team.sent("hook") == ["1"]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"query": "source:vendr"}, 'did you mean "vendor"'),
        ({"query": "class:spec-chnage"}, 'did you mean "spec-change"'),
        ({"view": "securty"}, 'did you mean "security"'),
        ({"query": "is:starred"}, "digest"),
        ({"query": "folder:platform", "sources": "nvd"}, "none of the sources"),
        ({"query": "a", "events": "item-seen"}, 'does not narrow "item-seen"'),
        ({"query": "a", "events": "report-published"}, "digest ="),
        ({"query": "a", "events": "source-broke"}, 'narrows "item-classified"'),
        ({"digest": "every morning"}, "minute, hour"),
        ({"digest": "0 8 * * *", "tz": "Europe/Berln"}, "Europe/Berlin"),
        ({"digest": "0 8 * * *", "events": "source-broke"}, "item-classified"),
    ],
)
def test_a_route_that_would_be_silent_or_too_loud_is_refused_with_its_line(team, fields, error):
    team.project.settings(SECURITY + team.webhook(**fields))
    for command in (["run"], ["routes", "list"]):
        said = team.project.call(*command, expect=2).err
        assert error in said
        assert "watchline.toml:" in said


def test_mail_routes_share_the_mail_table(team):
    morning = (
        "[[route]]\nname = 'morning'\ndigest = '0 8 * * MON-FRI'\ntz = 'europe/berlin'\nemail = ['a@example.org']\n"
    )
    team.project.settings(morning)
    assert "under [mail]" in team.project.call("routes", "list", expect=2).err
    team.project.settings(f"[mail]\nsmtp = 'mail.example'\n{morning}")
    assert 'watchline.toml:2: mail.smtp: write it as "smtp://' in team.project.call("routes", "list", expect=2).err
    team.project.settings(f"[mail]\nsmtp = 'smtp://127.0.0.1:1'\nfrom = 'w@example.org'\n{morning}")
    [row] = team.project.call("routes", "list", "--json").json
    assert (row["receiver"], row["digest"], row["tz"]) == ("email", "0 8 * * MON-FRI", "Europe/Berlin")


@pytest.mark.slow
def test_an_alert_with_no_query_gives_the_rule_that_matched(team):
    team.start(team.slack())
    team.run(blog=post("1", "A law of layout"))
    assert team.messages()[0]["text"].endswith('Why: The title has "law".')


def test_a_token_in_a_query_is_not_recorded_or_sent(team):
    token = "k3J9xQ2mV7pL4wZ8rT1y"
    address = team.site.url(f"/blog?token={token}")
    team.project.watch(source("blog", address))
    team.start(team.slack(query=f'source:"{address}"'), team.slack("daily", query=f"source:{address}", digest="@daily"))
    team.run(blog=post("1"))
    team.project.call("routes", "send", "daily")
    assert (team.sent(), team.sent("daily")) == (["1"], [[["1"]]])
    shown = team.project.call("routes", "list").out + str(team.messages() + team.messages("daily"))
    assert token not in shown + team.project.everything_written().decode("latin-1")


@pytest.mark.slow
def test_a_version_is_found_with_its_v_and_without(team):
    queries = {"bare": "3.13", "marked": "title:V3.13.0", "phrase": '"foo 3.13"', "prefix": "3.1*"}
    team.start(*(team.webhook(name, query=query) for name, query in queries.items()))
    team.run(blog=[post("a", "Foo v3.13.0"), post("b", "Foo 3.13.0"), post("c", "Foo v3.2")])
    for name, query in queries.items():
        hits = team.project.call("search", "--json", query).json["hits"]
        assert sorted(team.sent(name)) == sorted(hit["item_id"] for hit in hits) == ["a", "b"]
