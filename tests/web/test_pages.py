import os
import re
import socket

import feedparser
import pytest
import yaml
from lxml import html
from prometheus_client.parser import text_string_to_metric_families

from support.dashboard import MARKUP, Dashboard, pages_from, texts
from support.paths import CHECKOUT
from support.project import source
from support.redis_server import free_port
from support.site import post
from support.waiting import until
from watchline.web.guard import Access

TOKEN = "correct-horse-battery"


def metrics(dashboard):
    families = text_string_to_metric_families(dashboard.text("/metrics"))
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


@pytest.mark.slow
def test_a_strip_shows_each_hole_where_it_was(full):
    rows = html.fromstring(full.text("/sources")).cssselect(".health > li:not(.scale)")

    def holes(row):
        bars = row.cssselect("rect.failed, rect.recovered, rect.gap")
        return [
            (bar.get("class"), *(round(float(bar.get(name)[:-1]) * 0.07, 1) for name in ("x", "width"))) for bar in bars
        ]

    assert [(row.cssselect("a")[0].text_content(), holes(row)) for row in rows[:4]] == [
        ("Field Notes", [("failed", 5.9, 1.1)]),
        ("Usability Lab", [("gap", 3.4, 1.2)]),
        ("Open Standards", []),
        ("Pebble Components", [("recovered", 2.5, 0.9)]),
    ]
    assert 'rect class="gap" x="0' not in full.text("/sources?days=1")
    assert texts(full.text("/sources/pebble-components"), "[aria-label=Spans] .tag")[-3:] == [
        "covered",
        "failed, then recovered",
        "covered",
    ]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/items/1", 404, "no item 1"),
        ("/items/" + "9" * 30, 404, "not a whole number"),
        ("/claims/2", 404, "no such claim"),
        ("/reports/x", 404, "no such report"),
        ("/sources/x", 404, 'no source "x"'),
        ("/feeds/x.atom", 404, "no such class"),
        ("/?source=pebble-componets", 400, 'did you mean "pebble-components"'),
        ("/?since=<b>", 400, 'From "<b>" is not a time'),
        ("/?since=2026-02-01&until=2026-01-01", 400, "swap them"),
        ("/?class=spec-chang", 400, 'did you mean "spec-change"'),
        ("/?class=SPEC-CHANGE", 200, "Target size"),
        ("/?class=baseline", 400, "search it by some words"),
        ("/?q=focus&offset=99", 200, "only 2 matches"),
        ("/reports?before=1", 200, "none this far back"),
        ("/?before=-1", 400, "not a whole number"),
        ("/?q=%22%00NEAR(%ff", 200, "No recorded item"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(full, path, status, said):
    assert said in texts(full.text(path, status), "main")[0]


def test_it_only_reads(full):
    before = full.project.lines()
    for path in ("/", "/?q=x", "/sources", "/streams", "/claims", "/metrics"):
        policy = full.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    assert full.project.lines() == before


@pytest.mark.parametrize("name", ["spec-change", "craft-tip", "activity", "kfm-candidate"])
def test_feedparser_reads_each_feed_with_no_warning(full, name):
    response = full.get(f"/feeds/{name}.atom")
    feed = feedparser.parse(response.content, response_headers=dict(response.headers))
    assert (feed.bozo, feed.version) == (False, "atom10")
    events = (
        full.project.events(name)
        if name == "kfm-candidate"
        else full.project.events("item-classified", classification=name)
    )
    titles = [one.get("article_title") or one["title"] for one in reversed(events)]
    assert [one.title.removeprefix("Edited: ") for one in feed.entries] == titles
    assert len({one.id for one in feed.entries}) == len(titles)
    assert all(one.link.startswith("http") and one.updated_parsed for one in feed.entries)
    assert (MARKUP in titles) == (name == "spec-change")


def test_the_metrics_parse_and_the_alert_rules_use_only_those(full, on_redis):
    found = metrics(full)
    assert all(name.startswith("watchline_") for name, *_ in found)
    assert found["watchline_log_position",] == len(full.project.lines())
    assert (found["watchline_sources", "failing"], found["watchline_source_recent_gaps", "usability-lab"]) == (1, 1)
    assert found["watchline_items_classified_total", "spec-change"] == 4
    assert (found["watchline_deliveries_total", "team"], found["watchline_claims_waiting",]) == (1, 1)
    checkout = CHECKOUT
    [group] = yaml.safe_load((checkout / "docs/alerts.yml").read_text())["groups"]
    offered = {name for name, *_ in (*found, *metrics(Dashboard(on_redis)))}
    assert {name for rule in group["rules"] for name in re.findall(r"watchline_\w+", rule["expr"])} <= offered
    assert all(f"`{name}`" in (checkout / "docs/reference/dashboard.md").read_text() for name in offered)


@pytest.mark.slow
def test_every_item_is_on_exactly_one_page(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", *(post(str(number)) for number in range(121)))
    report = inline.run("--json").json["id"]
    dashboard, expected = Dashboard(inline), sorted(f"Post {number}" for number in range(1, 121))
    assert len(texts(dashboard.text("/"), "h3")) == 50
    for path in ("/?class=craft-tip&source=a", f"/reports/{report}?class=craft-tip", "/?q=about&class=craft-tip"):
        assert sorted(title for page in pages_from(dashboard, path) for title in texts(page, "h3 a")) == expected
    url, titles = "/feeds/craft-tip.atom", []
    while url:
        feed = feedparser.parse(dashboard.get(url.removeprefix(dashboard.url)).content)
        titles += [one.title for one in feed.entries]
        url = next((link.href for link in feed.feed.links if link.rel == "next"), None)
    assert sorted(titles) == expected


@pytest.mark.slow
def test_it_starts_before_the_first_run_and_follows_renames_broken_settings_and_a_lost_index(inline, site):
    dashboard = Dashboard(inline)
    assert "Welcome to Watchline" in dashboard.text("/")
    assert (dashboard.text("/healthz"), inline.files.output.exists()) == ("ok\n", False)
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1"), post("0"))
    inline.run()
    inline.watch(source("B", site.url("/a")))
    inline.run()
    [item] = re.findall(r"/items/\d+", dashboard.text("/?source=b"))
    assert item in dashboard.text("/?source=a")
    inline.settings("nonsense = 1")
    inline.files.index.unlink()
    assert texts(dashboard.text(item), "article .meta a") == ["B"]
    assert "watchline.toml:1" in dashboard.text("/sources")
    assert dashboard.text("/healthz") == "ok\n"
    inline.files.log.unlink()
    dashboard.get("/healthz", 503)
    assert "the log is gone" in dashboard.text("/", 503)
    inline.stop(dashboard.process)


@pytest.mark.slow
def test_streams_shows_the_fleet_and_outlasts_redis(on_redis, site):
    on_redis.settings('[[route]]\nname = "team"\nevents = ["item-classified"]\ncommand = ["false"]')
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.run()
    site.feed("/a", post("1"), post("0"))
    on_redis.run()
    dashboard = Dashboard(on_redis)
    on_redis.elsewhere("worker")
    until(lambda: "worker" in texts(dashboard.text("/streams"), "[aria-label=Workers] td"))
    assert "false exited with 1" in " ".join(texts(dashboard.text("/streams"), "[aria-label=Attempts] td"))
    assert "route:team" in texts(dashboard.text("/streams"), "[aria-label=Pending] td")
    assert metrics(dashboard)["watchline_processes", "worker"] == 1
    on_redis.redis.stop()
    assert "is unreachable" in dashboard.text("/streams")
    assert (metrics(dashboard)["watchline_redis_up",], dashboard.text("/healthz")) == (0, "ok\n")


@pytest.mark.slow
def test_a_secret_in_a_sources_address_is_on_no_page(inline, site):
    inline.watch(source("A", site.answer("/a", 500).replace("//", "//me:hunter2@")))
    inline.run(expect=1)
    dashboard = Dashboard(inline)
    assert not any(
        "hunter2" in dashboard.text(path) for path in ("/", "/sources", "/sources/a", "/streams", "/metrics")
    )


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("[::1]", 200), ("rebound.example", 400), ("127.0.0.1.example", 400)]
)
def test_the_host_header_is_checked(full, host, status):
    assert "content-security-policy" in full.get("/", status, headers={"host": host}).headers


def test_another_address_needs_a_token_before_anything_listens(inline):
    assert "WATCHLINE_WEB_TOKEN" in inline.call("web", "--host", "0.0.0.0", expect=2).err
    assert Access(TOKEN, None).knows("any.example:80")


@pytest.mark.slow
def test_a_token_is_asked_for_everywhere_but_at_healthz(inline):
    dashboard = Dashboard(
        inline, "--allow-host", "https://Watch.example:8443/", env={**os.environ, "WATCHLINE_WEB_TOKEN": TOKEN}
    )
    for path in ("/", "/metrics", "/feeds/skip.atom", "/static/style.css"):
        assert dashboard.get(path, 401).headers["www-authenticate"].startswith("Basic")
        dashboard.get(path, 401, auth=("me", TOKEN[:-1]))
        dashboard.get(path, 401, headers={"authorization": "Basic !"})
        dashboard.get(path, auth=("anyone", TOKEN))
        dashboard.get(path, headers={"authorization": f"Bearer {TOKEN}", "host": "watch.example"})
    dashboard.get("/healthz")
    assert TOKEN not in dashboard.process.out() + dashboard.process.err()


def test_a_port_that_is_taken_is_named(inline):
    with socket.create_server(("127.0.0.1", port := free_port())):
        assert f"port {port}: Address already in use" in inline.call("web", "--port", port, expect=2).err


def test_a_report_is_found_by_its_number_as_the_command_finds_it(full):
    report_id = full.project.call("report", "2", "--json").json["id"]
    for name in (report_id, "2", "0002"):
        assert report_id in full.text(f"/reports/{name}")
    full.get("/reports/0", 404)
    full.get("/reports/999", 404)
