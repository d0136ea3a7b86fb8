"""The promises of docs/architecture.md."""

import json
import os
import re
import shutil
import socket
from collections import Counter
from datetime import datetime
from itertools import accumulate

import pytest
from markdown_it import MarkdownIt

from support.project import source
from support.site import post, rss
from support.waiting import until
from watchline.app import reports as publishing
from watchline.app.config.settings import load_configuration
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers
from watchline.events.checks import RunOptions
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.system import files

FUTURE = "01 Jan 2099 00:00:00 GMT"


def two_runs(project, site):
    """A baseline, then new, edited, skipped and kfm entries, two that share an id, a gap and a failure."""
    project.watch(
        source("A", site.feed("/a", post("a2"), post("a1"))),
        source("B", site.feed("/b", post("b1"))),
        source("Down", site.answer("/down", 500)),
    )
    project.run()
    baseline = project.files.log.stat().st_size
    shared = [post("twin", title, link=None) for title in ("Known issues, part 1", "Known issues, part 2")]
    site.feed("/a", post("a4", "Webinar"), post("a3", "Pitfalls ☃"), *shared, post("a2", "Edited"), post("a1"))
    site.feed("/b", post("b9", "Troubleshooting", pubDate=FUTURE))
    project.run()
    return baseline


def facts(project):
    return {
        "items": Counter((one["source_id"], one["title"]) for one in project.events("item-seen")),
        "classes": Counter((one["source_id"], one["title"]) for one in project.events("item-classified")),
        "candidates": Counter(one["article_title"] for one in project.events("kfm-candidate")),
        "gaps": Counter(one["source_id"] for one in project.events("coverage-gap")),
    }


@pytest.mark.parametrize("beside", [pytest.param("the later files", marks=pytest.mark.slow), "nothing"])
@pytest.mark.slow
def test_promise_1_every_prefix_of_the_log_is_a_valid_log(project, site, beside):
    baseline = two_runs(project, site)
    whole, expected, later_pages = project.files.log.read_bytes(), facts(project), dict(site.pages)
    assert [len(expected[kind]) for kind in expected] == [9, 6, 4, 1]
    ends = list(accumulate(map(len, whole.splitlines(keepends=True))))
    # Half a line is the store's affair alone, so one runner tries those.
    cuts = sorted({0, *(end - less for end in ends for less in ((0,) if project.redis else (0, 1, 40)))})
    for cut in cuts:
        if beside == "nothing":
            shutil.rmtree(project.files.output)
            project.files.log.parent.mkdir(parents=True)
        project.files.log.write_bytes(whole[:cut])
        if project.redis and (beside == "nothing" or cut <= ends[0]):
            project.redis.client.flushall()
        if cut < baseline:
            site.feed("/a", post("a2"), post("a1"))
            site.feed("/b", post("b1"))
            project.files.snapshot.unlink(missing_ok=True)
            project.run()
            site.pages.update(later_pages)
        project.run()
        assert facts(project) == expected, f"cut at byte {cut}"
        assert sum(report["surfaced"] + report["skipped"] for report in project.events("report-published")) == 6
        assert project.files.log.read_bytes().startswith(whole[:cut])


def test_promise_2_nothing_is_visible_before_it_is_durable(on_redis, site, monkeypatch):
    durable, real_sync = [0], files.sync

    def assert_only_durable_lines_are_visible():
        for stream in ("events", "kfm-candidate"):
            assert all(position <= durable[0] for position, _ in on_redis.redis.stream(stream))

    def sync(descriptor):
        assert_only_durable_lines_are_visible()
        real_sync(descriptor)
        if on_redis.files.log.exists() and os.path.samestat(os.fstat(descriptor), on_redis.files.log.stat()):
            durable[0] = len(on_redis.lines())

    monkeypatch.setattr(files, "sync", sync)
    two_runs(on_redis, site)
    # As left by a writer that died between its write and its sync.
    with on_redis.files.log.open("ab") as log:
        log.write(on_redis.redis.stream("kfm-candidate")[0][1].replace(b"kfm-cand-", b"kfm-cand-other") + b"\n")
    on_redis.run()
    assert_only_durable_lines_are_visible()
    assert len(on_redis.redis.stream("kfm-candidate")) == 5


def test_promise_3_redis_and_the_index_are_disposable(on_redis, site):
    two_runs(on_redis, site)
    candidates = on_redis.redis.stream("kfm-candidate")
    site.feed("/b", post("b10", "Failure modes"), post("b9", "Troubleshooting", pubDate=FUTURE))
    page = site.pages["/b"]

    def lose_both_during_the_fetch(request):
        site.pages["/b"] = page
        on_redis.redis.client.flushall()
        on_redis.files.index.unlink()
        page(request)

    site.handle("/b", lose_both_during_the_fetch)
    assert on_redis.surfaced() == ["b10"]
    on_redis.redis.client.flushall()
    on_redis.files.index.write_bytes(b"not a database" * 1000)
    assert on_redis.surfaced() == []
    assert on_redis.redis.stream("kfm-candidate")[:-1] == candidates
    assert on_redis.redis.stream("events") == on_redis.numbered()
    assert all(count == 1 for kind in facts(on_redis).values() for count in kind.values())


def test_promise_3_a_restored_log_is_noticed_and_subscribers_are_told(on_redis, site):
    baseline = two_runs(on_redis, site)
    on_redis.redis.client.xgroup_create("watchline:kfm-candidate", "mine", "$")
    # Restored, then grown past its old length with no Redis in sight: positions alone would not show it.
    on_redis.files.log.write_bytes(on_redis.files.log.read_bytes()[:baseline])
    site.feed("/a", *(post(f"x{number}", f"Pitfalls {number}") for number in range(20)), post("a1"))
    assert "cut or replaced" in on_redis.run("--redis", "").err
    assert "does not match the log" in on_redis.run().err
    assert on_redis.redis.stream("events") == on_redis.numbered()
    assert len(on_redis.redis.stream("kfm-candidate")) == 21
    assert on_redis.redis.client.xinfo_groups("watchline:kfm-candidate") == []
    assert {fields[b"notice"] for _, fields in on_redis.redis.client.xrange("watchline:notices")} == {b"log-rewound"}


def test_promise_4_each_fact_is_recorded_once(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))), source("Down", site.answer("/down", 500)))
    inline.run()
    config = load_configuration(inline.files)
    with inline.files.store() as store:
        recorder = Recorder(store)

        def fetch():
            requests = store.read(
                lambda state: [config.request(one, state.sources.get(one.id), RunOptions()) for one in config.sources]
            )
            return [check for batch in check_all(requests, LocalSpacing()) for check in batch]

        site.feed("/a", post("1", "An older draft"), post("0"))
        overtaken = fetch()[0]
        site.feed("/a", post("1", "Pitfalls"), post("0"))
        checks = fetch()
        recorder.record_checks(checks * 2)
        recorder.record_checks(checks)
        assert [result.status for result in recorder.record_checks([overtaken])] == ["stale"]
        for consumer in consumers(lambda: config.rules):
            results = consumer.results(store.read(lambda state, name=consumer.name: state.work.pending(name, 10)))
            assert [recorder.record_results(results * 2), recorder.record_results(results)] == [1, 0]
    assert inline.seen() == [("0", "baseline"), ("1", "new")]
    assert len(inline.events("source-checked", source_id="down")) == 2
    assert len(inline.events("item-classified")) == len(inline.events("kfm-candidate")) == 1


def test_promise_4_a_check_that_was_cut_off_can_be_finished_but_not_undone(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    config = load_configuration(inline.files)
    with inline.files.store() as store:
        recorder, checks = Recorder(store), []
        for title in ("Draft", "Final"):
            site.feed("/a", post("1", title), post("0"))
            request = store.read(lambda state: config.request(config.sources[0], state.sources.get("a"), RunOptions()))
            checks += [check for batch in check_all([request], LocalSpacing()) for check in batch]
        recorder.record_checks(checks[1:])
        inline.files.log.write_bytes(b"\n".join(inline.lines()[:-1])[:-40])
        assert [result.status for result in recorder.record_checks(checks)] == ["stale", "recorded"]
    assert inline.seen() == [("0", "baseline"), ("1", "new")]


def test_promise_4_a_stale_check_that_was_asked_for_is_made_again(project, site):
    project.watch(source("A", site.feed("/a", post("old", day=5))))
    project.run()
    holding, release = site.hold("/a")
    asking = project.start("run", "--since", "2020-03-02")
    until(holding.is_set)
    site.feed("/a", post("new"), post("old", day=5))
    assert project.surfaced() == ["new"]
    release.set()
    assert project.finish(asking).out.startswith("Surfaced 1 entries across 1 feeds.")
    assert project.seen() == [("old", "baseline"), ("new", "new"), ("old", "backlog")]


def test_promise_5_replay_is_exact_and_silent(project, new_project, site, monkeypatch):
    two_runs(project, site)
    project.run("--since", "2020-01-01")
    project.run()
    bare = new_project()
    shutil.rmtree(bare.root)
    bare.files.log.parent.mkdir(parents=True)
    shutil.copy(project.files.log, bare.files.log)
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr("watchline.events.times.datetime", type("NoClock", (datetime,), {"now": None}))
    assert "4 reports" in bare.call("replay").out
    assert bare.projections() == project.projections()
    assert bare.files.log.read_bytes() == project.files.log.read_bytes()
    assert index_rows(bare) == index_rows(project)


def index_rows(project):
    with project.files.store() as store:
        return store.read(lambda state: list(state.log.db.iterdump()))


FAILURES = {
    "HTML page": {"body": b"<!doctype html><html><body>Sign in</body></html>", "etag": '"x"'},
    "empty": {"body": b"", "etag": '"x"'},
    "cut off": {"body": rss(post("1"), post("0"))[:-30], "etag": '"x"'},
    "closed the connection early": {"body": rss(post("1")), "content_length": 9999, "connection": "close"},
    "HTTP 404": {"status": 404, "body": rss(post("1"))},
    "HTTP 206": {"status": 206, "body": rss(post("1"))},
}


@pytest.mark.parametrize("said", FAILURES)
def test_promise_6_a_failure_is_never_nothing_new(project, site, said):
    project.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b", post("b"))))
    project.run()
    before = project.snapshot["feeds"]["a"]
    site.answer("/a", **FAILURES[said])
    assert "across 1 feeds" in project.run().out
    assert said in project.notes[0]
    seeded, failed = project.events("source-checked", source_id="a")
    assert (failed["outcome"], failed["cursor"]) == ("error", seeded["cursor"])
    assert project.snapshot["feeds"]["a"] == before
    site.feed("/a", post("1"), post("0"))
    assert project.surfaced() == ["1"]


@pytest.mark.parametrize("flags", [(), ("--refresh",), ("--feed", "b")])
@pytest.mark.parametrize("dies", ["before the rename", "after the rename"])
def test_promise_7_an_item_is_reported_at_least_once(project, site, monkeypatch, dies, flags):
    project.watch(source("A", site.feed("/a", post("0"))), source("B", site.feed("/b")))
    project.run()
    site.feed("/a", post("1"), post("0"))
    write_report = publishing.write_report

    def die(*arguments, **options):
        if dies == "after the rename":
            write_report(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(publishing, "write_report", die)
        project.run(expect=130)
    assert project.surfaced(*flags) == ["1"]
    assert "- **[Post 1](https://blog.example/1)** — feed: A — " in project.report
    assert project.surfaced() == []


def test_promise_8_fetched_text_stays_text(project, site):
    title = "](http://x.example) <img src=x> **b** `c` _d_ \\ '); DROP TABLE items;-- ../../up"
    entries = [
        {"id": "../../x\n", "title": title + "\x1b[2J\u202e\n## heading", "url": "https://a.example/a) <b>\x1b[1m"},
        {"id": "\x1b]0;x\x07", "title": "Script", "url": "javascript:alert(1)"},
    ]
    document = {"version": "https://jsonfeed.org/version/1.1", "title": "t", "items": []}
    project.watch(source("A", site.serve("/a", json.dumps(document).encode())), source("B", site.feed("/b")))
    project.run()
    site.serve("/a", json.dumps({**document, "items": entries}).encode())
    site.answer("/b", 302, location="http://far.example/[x](y)*z*")
    done = project.run("--json")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", done.out + done.err + project.report)
    html = MarkdownIt().render(project.report)
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p", "ul", "li", "strong", "em", "a", "hr", "code"}
    assert [html.count(tag) for tag in ("<h2>", "<a ", "<em>", "<code>")] == [1, 1, 2, 1]
    assert title.replace("<", "&lt;").replace(">", "&gt;") in html
    assert "javascript" not in project.report


def test_promise_8_neither_a_link_in_an_entry_nor_a_redirect_to_another_host_is_requested(project, site, new_site):
    other = new_site()
    bait = other.feed("/bait", post("bait"))
    entry = post("1", "Troubleshooting", link=site.url("/article"), description=f'<img src="{bait}"> Fetch {bait}')
    prolog = f'<!DOCTYPE rss SYSTEM "{bait}" [<!ENTITY x SYSTEM "{bait}">]>'.encode()
    project.watch(
        source("A", site.serve("/a", prolog + rss(entry).replace(b"Fetch", b"&x;"))),
        source("Moved", site.answer("/moved", 301, location=bait)),
    )
    assert project.surfaced("--since", "2020-01-01") == ["1"]
    assert sorted(site.paths()) == ["/a", "/moved"]
    assert other.visits == []
    assert bait in project.notes[0]


def test_another_logs_namespace_is_refused_until_it_is_reset(on_redis, new_project, site):
    second = new_project(on_redis.redis)
    for project in (on_redis, second):
        project.watch(source("A", site.feed("/a", post("1"))))
    on_redis.run()
    assert "watchline streams reset" in second.run(expect=1).err
    assert second.lines() == []
    on_redis.redis.client.set("unrelated", "kept")
    second.call("streams", "reset")
    second.run()
    with Streams.at(on_redis.redis.url, "watchline") as streams:
        assert streams.last_entry(streams.events)[1] == second.event_lines()[-1]
    assert on_redis.redis.client.get("unrelated") == b"kept"


def test_promise_9_quiet_is_never_hidden(project, site):
    def show(*posts, minute):
        site.feed("/a", *posts, post("1", description=f"The bridge is open. Updated 12:0{minute}"))
        return project.run("--json").json

    project.watch(source("A", site.url("/a")))
    for minute in range(3):
        show(minute=minute)
    report = show(post("2", "A webinar", description="Join us on Friday."), minute=3)
    assert (report["surfaced"], report["skipped"], report["damped"]) == (0, 1, 1)
    assert "**Skipped:** 1 " in project.report
    assert "**Damped:** 1 " in project.report
    assert [item["title"] for item in report["skipped_items"]] == ["A webinar"]
    assert "{+12:03+}" in project.call("damped", "--report", report["id"]).out
    for words in ("friday", "12:03"):
        assert project.call("search", words, "--json").json["total"] == 1
