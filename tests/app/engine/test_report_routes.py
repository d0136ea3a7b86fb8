"""A route is sent nothing of the sources and classes that it has not chosen."""

import json

import pytest

from support.project import source
from support.routes import bodies, posted, route, start
from support.site import post
from watchline.events.routing import chosen_as
from watchline.events.work import RouteFilter
from watchline.features.kfm.events import KfmDecided


def digest_route(site, name="hook", **fields):
    return route(name, **{"webhook": site.answer(f"/{name}"), "events": "report-published", **fields})


def busy_day(project, site):
    site.feed("/a", post("a1", "A law"), post("a2", "Pitfalls of ours"), post("a3", "Webinar"), post("0"))
    after_a_gap = {"pubDate": "01 Jan 2099"}
    site.feed("/b", post("b1", "Pitfalls of theirs", **after_a_gap), post("b2", "Their webinar", **after_a_gap))
    project.run()


def test_a_digest_has_only_the_routes_sources_in_its_text_and_its_payload(project, site):
    slack = route("slack", slack=site.answer("/slack"), events="report-published", sources="a")
    start(project, site, digest_route(site, sources="a"), digest_route(site, "all"), slack)
    busy_day(project, site)
    whole, narrowed = bodies(site, "/all")[-1], bodies(site)[-1]
    assert whole["payload"] == project.events("report-published")[-1]
    assert [note["source_id"] for note in whole["payload"]["notes"]] == ["b"]
    assert narrowed["payload"] == whole["payload"] | {
        "sources": [{"source_id": "a", "title": "A"}],
        "notes": [],
        "surfaced": 2,
        "skipped": 1,
        "kfm_candidates": 1,
    }
    assert "across 1 feeds" in narrowed["text"]
    for text in (narrowed["text"], bodies(site, "/slack")[-1]["text"]):
        assert ("A law" in text, "1 skipped" in text) == (True, True)
        assert ("theirs" in text, "gap" in text) == (False, False)


def test_a_digest_has_only_the_routes_classes_and_keeps_the_notes(inline, site):
    start(inline, site, digest_route(site, classes="heuristic-update"))
    busy_day(inline, site)
    text, payload = (bodies(site)[-1][key] for key in ("text", "payload"))
    assert ("A law" in text, "Pitfalls" in text, "possible gap" in text) == (True, False, True)
    assert (payload["classes"], payload["surfaced"], payload["skipped"]) == (["heuristic-update"], 1, 2)


def test_a_digest_that_waited_through_a_rename_keeps_its_items(inline, site, later):
    start(inline, site, digest_route(site, sources="a", retry_seconds=60))
    site.answer("/hook", 503)
    busy_day(inline, site)
    refused = len(posted(site))
    inline.watch(source("Renamed", site.url("/a")))
    inline.settings(digest_route(site, sources="renamed"))
    later(minutes=2)
    inline.run()
    assert "A law" in json.loads(posted(site)[refused].body)["text"]


@pytest.mark.parametrize(("event_id", "sent"), [("kfm-cand-a-1f-9", True), ("kfm-cand-b-1f-9", False), ("", True)])
def test_a_decision_on_a_candidate_belongs_to_its_source(event_id, sent):
    chosen = RouteFilter(events=("kfm-decided",), sources=("a",))
    assert bool(chosen_as(chosen, KfmDecided(decision="drafted", event_id=event_id))) == sent


def test_a_digest_counts_only_what_was_damped_in_its_sources(inline, site):
    for points in (41, 42):
        for path in ("/a", "/b"):
            site.feed(path, post("0", description=f"A story. Points: {points}"))
        inline.watch(source("A", site.url("/a")), source("B", site.url("/b")))
        inline.settings(digest_route(site, sources="a"))
        inline.run()
    assert inline.events("report-published")[-1]["damped"] == {"a": 1, "b": 1}
    assert (bodies(site)[-1]["payload"]["damped"], "in b" in bodies(site)[-1]["text"]) == ({"a": 1}, False)


def test_a_digest_says_that_its_source_was_not_checked(project, site):
    start(project, site, digest_route(site, sources="a"))
    assert bodies(site)[-1]["payload"]["notes"] == []
    project.run("--source", "b")
    assert "- a: not checked for this report" in bodies(site)[-1]["text"]


def test_a_digest_counts_the_entries_of_its_sources_that_its_classes_leave_out(inline, site):
    start(inline, site, digest_route(site, sources="a", classes="heuristic-update"))
    busy_day(inline, site)
    payload = bodies(site)[-1]["payload"]
    note = f"1 entry of another class is left out (see: watchline report {payload['report_id']})"
    assert payload["notes"] == [{"source_id": "a", "note": note}]
