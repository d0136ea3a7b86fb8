"""The main job, with each runner."""

import json
import re
from hashlib import sha256

from support.project import source
from support.site import post, rss

SEEDED = "Seeded snapshot for {} feeds — next run will surface new entries.\n"


def undated(report):
    return re.sub(r"(?<=^# Authority Report — )\d{4}-\d\d-\d\d\n", "DATE\n", report)


def test_the_first_run_seeds_silently(project, site):
    project.watch(source("My Blog", site.feed("/a", post("2", "Known issues", day=2), post("1"))))
    done = project.run()
    assert done.out == SEEDED.format(1)
    assert "--since" in done.err
    assert undated(project.report) == "# Authority Report — DATE\n\n" + SEEDED.format(1)
    assert project.seen() == [("1", "baseline"), ("2", "baseline")]
    assert project.events("item-classified") == project.events("kfm-candidate") == []
    first = project.snapshot["feeds"]["my-blog"]["entries"][0]
    assert first == {"id": "1", "hash": sha256(b"Post 1\nAbout 1.").hexdigest()}


def a_week_of_news(project, site):
    project.watch(
        source("Zeta Lab", site.feed("/lab", post("l0"))),
        source("Alpha_Spec", site.feed("/spec", post("s0")), "spec-source"),
        source("Kit", site.feed("/kit", post("k0")), "component-system"),
        source("Misc", site.feed("/misc", post("m0")), "general"),
        source("Gone", site.feed("/gone", post("g0"))),
    )
    project.run()
    site.feed("/lab", post("l1", "A law of forms", 2), post("l2", "Pitfalls", 3), post("l3", "Tips", 4), post("l0"))
    site.feed("/spec", post("s1", "Updated tabs", 2), post("s0", description="Reworded."))
    site.feed("/kit", post("k2", "Sponsored: new button", 9), post("k1", "Fixes", 8), post("k0"))
    site.feed("/misc", post("m1", "Our newsletter", 2), post("m0"))
    site.answer("/gone", 404)
    return project.run()


def test_the_report_and_summary_have_their_exact_form(project, site):
    assert a_week_of_news(project, site).out == (
        "Surfaced 7 entries across 4 feeds. 1 skipped. 1 kfm-candidate events emitted. "
        "See .design/authority-report.md.\n"
    )
    assert undated(project.report) == (
        "# Authority Report — DATE\n\n"
        "7 entries surfaced across 4 feeds. 1 skipped.\n\n"
        "## spec-change (1)\n\n"
        "- **[Updated tabs](https://blog.example/s1)** — feed: Alpha\\_Spec — "
        "*title matched `/\\b((re)?added|updated|deprecated|removed|new(ly|er|est)?)\\b/i` → spec-change*\n\n"
        "## heuristic-update (1)\n\n"
        "- **[A law of forms](https://blog.example/l1)** — feed: Zeta Lab — "
        "*title matched `/\\b(principled?|law|heuristic(ally)?|usability finding)s?\\b/i` → heuristic-update*\n\n"
        "## pattern-guidance (1)\n\n"
        "- **[Post s0](https://blog.example/s0)** — feed: Alpha\\_Spec — "
        "*edited; spec-source default → pattern-guidance*\n\n"
        "## craft-tip (3)\n\n"
        "- **[Tips](https://blog.example/l3)** — feed: Zeta Lab — *research default → craft-tip*\n"
        "- **[Pitfalls](https://blog.example/l2)** — feed: Zeta Lab — *research default → craft-tip*\n"
        "- **[Fixes](https://blog.example/k1)** — feed: Kit — *component-system default → craft-tip*\n\n"
        "## activity (1)\n\n"
        "- **[Our newsletter](https://blog.example/m1)** — feed: Misc — *general default → activity*\n\n"
        "---\n\n"
        "**Skipped:** 1 entries (see `.design/authority-snapshot.json` for the full trail).\n\n"
        "Fetch notes:\n"
        "- gone: HTTP 404 Not Found\n"
    )
    assert [item["item_id"] for item in project.call("report", "--json").json["skipped_items"]] == ["k2"]


def test_both_runners_write_the_same_report(inline, on_redis, site):
    assert a_week_of_news(inline, site).out == a_week_of_news(on_redis, site).out
    assert undated(inline.report) == undated(on_redis.report)


def test_a_quiet_run_asks_conditionally_and_adds_one_event(project, site):
    project.watch(*(source(name, site.feed(f"/{name}", post(name))) for name in "abc"))
    project.run()
    before = len(project.lines())
    assert project.run().out == "Surfaced 0 entries across 3 feeds. 0 skipped. See .design/authority-report.md.\n"
    assert all("if-none-match" in visit.headers for visit in site.visits[3:])
    assert [json.loads(line)["type"] for line in project.lines()[before:]] == ["report-published", "log-checksum"]
    assert project.report.endswith(
        "**Skipped:** 0 entries (see `.design/authority-snapshot.json` for the full trail).\n"
    )


def test_the_snapshot_keeps_200_entries_and_the_log_remembers_all(project, site):
    posts = [post(str(number)) for number in range(250, 0, -1)]
    project.watch(source("Big", site.feed("/a", *posts)))
    project.run()
    site.feed("/a", post("251", day=2), *posts)
    assert project.surfaced() == ["251"]
    assert [entry["id"] for entry in project.snapshot["feeds"]["big"]["entries"]] == [str(n) for n in range(52, 252)]


def test_an_entry_that_leaves_and_comes_back_is_not_new(project, site):
    project.watch(source("A", site.feed("/a", post("1"), post("2"))))
    project.run()
    for window in ([post("2")], [], [post("1"), post("2")]):
        site.feed("/a", *window)
        assert project.surfaced() == []


def test_a_feed_added_later_is_seeded_with_a_note(project, site):
    first = source("A", site.feed("/a", post("a")))
    project.watch(first)
    project.run()
    project.watch(first, source("B", site.feed("/b", post("b1"), post("b2"))))
    assert project.surfaced() == []
    assert project.notes == ["- b: new source, seeded with 2 entries that were not surfaced"]


def test_a_feed_that_was_down_when_added_surfaces_what_came_since(project, site):
    project.watch(source("A", site.feed("/a", post("a"))), source("B", site.answer("/b", 500)))
    assert project.run().out == SEEDED.format(1)
    assert project.report.endswith(SEEDED.format(1) + "\nFetch notes:\n- b: HTTP 500 Internal Server Error\n")
    site.feed("/b", post("later", pubDate="01 Jan 2099 00:00:00 GMT"), post("old"))
    assert project.surfaced() == ["later"]


def test_refresh_reseeds_only_the_named_feed(project, site):
    project.watch(source("A", site.feed("/a", post("a0"))), source("B", site.feed("/b", post("b0"))))
    project.run()
    site.feed("/a", post("a1"), post("a0", "Edited"))
    site.feed("/b", post("b1"), post("b0"))
    site.visits.clear()
    assert project.run("--refresh", "--feed", "a").out == SEEDED.format(1)
    assert [(visit.path, "if-none-match" in visit.headers) for visit in site.visits] == [("/a", False)]
    assert project.surfaced() == ["b1"]


def test_since_surfaces_a_backlog_once_for_each_version_and_boundary(project, site):
    posts = [post("3", day=3), post("midnight", pubDate="02 Mar 2020 00:00:00 GMT"), post("undated", pubDate=None)]
    project.watch(source("A", site.feed("/a", *posts)))
    assert project.surfaced("--since", "2020-03-02") == ["3"]
    assert project.surfaced("--since", "2020-03-02T00:00:00Z") == []
    assert project.surfaced("--since", "2020-03-01") == ["3", "midnight"]
    assert project.seen(item_id="3") == [("3", "backlog")] * 2
    assert project.surfaced() == []


def test_since_does_not_swallow_a_new_entry_that_is_older_than_the_boundary(project, site):
    project.watch(source("A", site.feed("/a", post("0"))))
    project.run()
    site.feed("/a", post("recent", day=9), post("backdated"), post("0"))
    assert project.surfaced("--since", "2020-03-05") == ["recent", "backdated"]
    assert project.surfaced("--since", "2020-03-05") == []


def test_a_candidate_is_emitted_once_ever_through_edits_since_and_a_rename(project, site):
    url = site.feed("/a", post("0"))
    project.watch(source("A", url))
    project.run()
    site.feed("/a", post("k", "Webinar: common errors", 5), post("0"))
    assert "0 entries across 1 feeds. 1 skipped. 1 kfm-candidate" in project.run().out
    site.feed("/a", post("k", "Common errors, revised", 5), post("0"))
    assert "kfm" not in project.run().out
    project.watch(source("Renamed", url))
    assert project.surfaced("--since", "2020-03-02") == ["k"]
    [candidate] = project.events("kfm-candidate")
    assert re.fullmatch(rf"kfm-cand-a-{sha256(b'k').hexdigest()[:12]}-\d{{13}}", candidate["event_id"])


def test_a_renamed_source_keeps_its_history_even_when_titles_are_swapped(project, site):
    one, two = site.feed("/1", post("1")), site.feed("/2", post("2"))
    project.watch(source("A", one), source("B", two))
    project.run()
    project.watch(source("B", one), source("A", two))
    site.feed("/1", post("1b"), post("1"))
    assert project.surfaced() == ["1b"]
    project.watch(source("C", one), source("A", two))
    assert project.surfaced() == []
    assert project.notes == []
    assert {name: len(feed["entries"]) for name, feed in project.snapshot["feeds"].items()} == {"a": 1, "c": 2}


def test_a_source_that_moves_keeps_its_history_and_drops_its_validators(project, site):
    project.watch(source("A", site.feed("/old", post("1"))))
    project.run()
    project.watch(source("A", site.feed("/new", post("2"), post("1"))))
    assert project.surfaced() == ["2"]
    assert "if-none-match" not in site.visits[-1].headers


def test_a_window_that_reaches_back_to_nothing_known_is_a_possible_gap(project, site):
    project.watch(source("A", site.feed("/a", post("1"))))
    project.run()
    site.feed("/a", post("9", pubDate="01 Jan 2099 00:00:00 GMT"))
    assert project.surfaced() == ["9"]
    assert "possible gap" in project.notes[0]
    [gap] = project.events("coverage-gap")
    assert gap["from"] < gap["to"]


def test_strict_exits_3_and_a_run_that_reads_nothing_exits_1(project, site):
    project.watch(source("A", site.feed("/a")), source("B", site.answer("/b", 503)))
    assert project.run("--strict", expect=3).out == SEEDED.format(1)
    project.run("--strict", "--feed", "a")
    failed = project.run("--feed", "b", expect=1)
    assert failed.out == ""
    assert "no source could be read" in failed.err


def test_files_are_sources_too(project):
    saved = project.write("saved feeds/one.xml", rss(post("1", link="/relative")).decode())
    project.watch(source("Path", "saved feeds/one.xml"), source("Url", saved.as_uri()), source("Absent", "./no.xml"))
    assert project.run().out == SEEDED.format(2)
    assert {item["link"] for item in project.events("item-seen")} == {"https://home.example/relative"}
    assert "no file ./no.xml" in project.notes[0]


def test_requests_to_one_host_are_spaced(project, site):
    project.settings("[fetch]")
    project.watch(
        *(source(name, site.feed(f"/{name}")) for name in "ab"),
        source("C", site.feed("/c"), "research", "min-delay-ms: 600"),
    )
    project.run()
    first, second, third = (visit.at for visit in site.visits)
    assert second - first >= 0.25
    assert third - second >= 0.6


def test_a_source_that_hangs_holds_up_neither_its_host_nor_others(project, site, new_site):
    other = new_site()
    project.watch(source("Slow", site.feed("/slow")), source("B", site.feed("/b")), source("C", other.feed("/c")))
    _, release = site.hold("/slow")
    site.handle("/b", lambda request: (other.visits and release.set(), request.reply(200, rss())))
    assert project.run().out == SEEDED.format(3)


def test_earlier_reports_are_kept(project, site):
    a_week_of_news(project, site)
    second = project.report
    project.run()
    listed = project.call("report", "--list", "--json").json
    assert [row["surfaced"] for row in listed] == [0, 7, 0]
    assert project.call("report", listed[1]["id"]).out == project.call("report", "2").out == second
    assert project.files.kept_report(listed[1]["id"]).read_text(encoding="utf-8") == second
    assert project.call("report").out == project.report
    assert listed[2]["id"] in project.call("report", "--list").out
    assert "--list" in project.call("report", "../9", expect=2).err


def test_a_secret_reaches_its_server_and_nothing_else(project, site, monkeypatch):
    token = "t0ken/9&Zq"
    monkeypatch.setenv("FEED_TOKEN", token)
    site.feed("/a", post("1", link=f"https://blog.example/1?key={token}"), post("2", link="#fragment"))
    site.answer("/moved", 302, location=f"https://elsewhere.example/?key={token}")
    project.watch(
        source("Named", site.url("/a?key=${FEED_TOKEN}")),
        source("Moved", site.url("/moved?key=${FEED_TOKEN}")),
        source("Literal", site.feed("/b", post("1", link="/1")).replace("//", "//me:hunter2222@")),
        source("Unset", site.url("/a?key=${NOT_SET}")),
    )
    done = project.run("--since", "2020-01-01", "--json")
    assert {visit.query.get("key") for visit in site.visits} == {token, None}
    assert "Basic bWU6aHVudGVyMjIyMg==" in [visit.headers.get("authorization") for visit in site.visits]
    assert "holds a password" in done.err
    assert "the environment variable NOT_SET is not set" in project.report
    assert not re.search(b"t0ken|hunter2222", project.everything_written() + (done.out + done.err).encode())
