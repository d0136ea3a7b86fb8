"""A muted source is recorded and counted, and nobody is told of its items."""

import json

import pytest

from support import checkers
from support.dashboard import texts
from support.routes import KEY
from support.routing import Team, advisory
from support.site import post
from support.waiting import until
from watchline.app.application import Watchline
from watchline.consumers.recorder.muting import with_muting
from watchline.events.item_events import ItemSeen
from watchline.events.routing import chosen_as
from watchline.events.source_events import CatalogSeen
from watchline.events.work import RouteFilter
from watchline.mcp_server.tools import whats_new

EVERY_KIND = ["item-seen", "item-classified", "kfm-candidate", "source-checked", "source-broke", "source-recovered"]


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)


def listed(project, *options):
    page = project.call("inbox", "--json", *options).json
    return [item["title"] for item in page["items"]], page["muted"]


def test_no_route_is_told_and_unmuting_releases_nothing(inline, site):
    team = Team(inline, site)
    team.start(
        team.slack(),
        team.slack("digest", events=["report-published"]),
        team.webhook(events=EVERY_KIND, sources=["nvd"]),
        team.webhook("query", query="source:nvd"),
        team.webhook("reports", events=["report-published"]),
    )
    assert inline.call("sources", "mute", "nvd", "--json").json == {"changed": ["nvd"], "unchanged": []}
    done = team.run(nvd=[advisory("nvd"), post("kfm", "Known issues in libbar")])
    assert "Surfaced 0 entries across 5 feeds. 0 skipped. 2 muted. " in done.out
    assert "**Muted:** 2 entries recorded and not listed: 2 in nvd" in inline.report
    assert inline.events("kfm-candidate") == []

    team.run(vendor=advisory("vendor"), nvd=post("more", "Quiet one"))
    assert team.sent() == ["vendor"], "the same story, from a source that is not muted"
    assert "1 muted with their sources" in str(team.messages("digest")[-1])
    inline.call("sources", "unmute", "nvd")
    inline.run()
    assert (team.sent("query"), team.sent("digest")) == ([], [[["vendor"]]])
    assert [one["payload"]["outcome"] for one in team.messages("hook")] == ["clean"], "only its baseline's check"
    assert not any(word in str(team.messages("reports")) for word in ("libbar", "Quiet one"))

    team.run(nvd=post("later"))
    assert (team.sent(), team.sent("query")) == (["vendor", "later"], ["later"])
    inline.call("replay", "--check")
    inline.settings(team.slack(query="is:muted"))
    assert "no route is sent muted items" in inline.run(expect=2).err


def test_a_version_that_is_copied_from_a_muted_one_is_told_after_unmuting():
    fields = {"source_id": "a", "item_id": "1", "hash": "0" * 64, "title": "", "summary": "", "link": ""}
    [muted] = with_muting([item := ItemSeen(**fields, published=None, change="edited")], is_muted=True)
    assert muted.muted
    assert with_muting([muted], is_muted=False) == [item]


def test_a_muted_catalog_is_sent_to_no_route():
    seen, chosen = CatalogSeen(source_id="a", models=[], drift=[]), RouteFilter(events=("catalog-seen",))
    [muted] = with_muting([seen], is_muted=True)
    assert (chosen_as(chosen, seen), chosen_as(chosen, muted)) == ("catalog-seen", None)


def test_a_muted_source_s_failure_is_told_but_not_the_news_that_ends_it(inline, site):
    team = Team(inline, site)
    team.start()
    inline.settings(team.webhook(events=EVERY_KIND))
    inline.call("sources", "mute", "nvd")
    site.answer("/nvd", 500)
    inline.run("--strict", expect=3)
    assert "muted; HTTP 500" in inline.call("status", "--check", expect=3).out
    team.run(nvd=post("n1"))
    assert [one["type"] for one in team.messages("hook")] == ["source-broke", "source-recovered"]


def test_muted_items_are_counted_where_the_reader_looks_and_are_one_step_away(inline, site, start_web):
    team = Team(inline, site)
    team.start()
    team.run(nvd=post("before"))
    inline.call("sources", "mute", "nvd")
    team.run(nvd=[post("quiet", "Zebras"), post("ad", "Our webinar")], blog=post("loud"))
    assert listed(inline) == (["Post loud", "Post before"], 2)
    assert "2 more came while muted" in inline.call("inbox").out
    assert listed(inline, "is:muted") == (["Our webinar", "Zebras"], 0)
    assert listed(inline, "--source", "nvd") == (["Zebras", "Post before"], 0)
    assert "Zebras" in inline.call("search", "zebras").out
    assert "its source was muted when it came, so nobody was told" in inline.call("explain", "Zebras").out
    assert inline.call("sources", "show", "nvd", "--json").json["muted_items"] == 2
    with Watchline(inline.files) as app:
        news = whats_new(app)
    assert ([item["item_id"] for item in news["items"]], news["muted"]) == (["before", "loud"], 2)
    streamed = inline.call("subscribe", "item-classified", "--group", "g", "--from", "1", "--no-follow").out
    assert sum(json.loads(line)["payload"].get("muted", 0) for line in streamed.splitlines()) == 2

    web = start_web(project=inline)
    assert "Muted: 2 items that nobody was told of" in texts(web.text("/"), ".left-out span")
    assert "2 came while muted" in web.text("/sources/nvd")
    assert "2 items were muted" in web.text(f"/reports/{inline.events('report-published')[-1]['report_id']}")
    assert "Zebras" not in web.text("/feeds/-/search.atom?q=source:nvd")

    inline.call("mark", "read", "--all", "--source", "nvd")
    assert listed(inline, "--source", "nvd") == ([], 0)
    inline.call("replay", "--check")


def test_a_muted_watch_dispatches_nothing(inline, site):
    team = Team(inline, site)
    checkers.install(inline.root)
    checkers.say(inline.root, outcome="clean")
    team.start(checkers.watch(), team.webhook(events=["watch-fired"]))
    for action, name in (("mute", "quiet"), ("unmute", "loud")):
        inline.call("sources", action, "w")
        checkers.say(inline.root, outcome="dirty", count=1, items=[{"id": name, "title": name}])
        inline.run()
    assert inline.seen(source_id="w") == [("quiet", "new"), ("loud", "new")]
    assert [[item["title"] for item in one["items"]] for one in team.messages("hook")] == [["loud"]]


@pytest.mark.slow
def test_a_running_serve_obeys_a_pause_and_a_mute(project, site):
    team = Team(project, site)
    team.start(team.slack(), team.webhook(events=["item-seen"]))
    processes = project.serve(roles=("worker", "consume classifier", "consume delivery"))

    def rounds(count):
        before = site.paths().count("/news")
        until(lambda: site.paths().count("/news") >= before + count)

    rounds(1)
    project.call("sources", "pause", "nvd")
    project.call("sources", "mute", "blog")
    rounds(3)
    asked = site.paths().count("/nvd")
    team.publish("nvd", post("meanwhile"))
    team.publish("blog", post("quiet"))
    until(lambda: project.events("item-classified", muted=True))
    rounds(2)
    assert site.paths().count("/nvd") == asked
    project.call("sources", "unmute", "blog")
    project.call("sources", "resume", "nvd")
    until(lambda: len(project.events("delivery-made")) >= 2)
    project.stop(*processes.values())
    assert (team.sent(), team.sent("hook")) == (["meanwhile"], ["meanwhile"])
