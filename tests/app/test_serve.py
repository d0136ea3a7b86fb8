"""`serve`, alone and with a fleet whose other processes run in an empty folder."""

import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from support.paths import CHECKOUT
from support.project import source
from support.redis_server import free_port
from support.site import post, rss
from support.waiting import until
from watchline.app.config import reload as edits
from watchline.app.config.settings import load_configuration

pytestmark = pytest.mark.slow


def classified(project, *names):
    until(lambda: len(project.events("item-classified")) >= len(names), f"{names} to be classified")
    assert sorted(item["item_id"] for item in project.events("item-classified")) == sorted(names)


def seeded(project, site, *arguments, **options):
    project.watch(source("A", site.feed("/a", post("0"))))
    fleet = project.serve(*arguments, **options)
    until(lambda: project.events("report-published"), "the first report")
    return fleet


def roles(project):
    return sorted(worker["role"] for worker in project.call("status", "--json").json["workers"])


def test_it_checks_classifies_and_stops_cleanly(project, site, tmp_path):
    project.write("rules.toml", 'classes = ["mine"]\n[kinds]\nresearch = "mine"')
    project.settings('rules = "rules.toml"')
    fleet = seeded(project, site)
    site.feed("/a", post("1", "Pitfalls"), post("0"))
    classified(project, "1")
    until(lambda: project.events("kfm-candidate") and len(site.visits) > 8)
    project.stop(*fleet.values())
    assert project.events("item-classified")[0]["classification"] == "mine"
    assert [entry["id"] for entry in project.snapshot["feeds"]["a"]["entries"]] == ["0", "1"]
    assert len(project.events("source-checked")) == 2
    assert len(project.events("sources-unchanged")) in (1, 2)  # Before the first report, and at the end.
    assert not list(tmp_path.glob("another-host/*"))
    project.call("replay", "--check")
    assert project.surfaced() == ["1"]


def test_it_picks_up_edits_and_keeps_the_last_good_whitelist(project, site):
    serve = seeded(project, site)["serve"]
    project.watch(source("A", site.url("/a")), source("B", site.url("/b"), "reserch"))
    until(lambda: "authority-feeds.md:4: " in serve.err())
    site.feed("/a", post("1"), post("0"))
    classified(project, "1")
    assert "authority-feeds.md:4: " in project.call("status", "--check", expect=3).out
    project.watch(source("B", site.feed("/b", post("b"))))
    until(lambda: project.seen(source_id="b"))
    assert serve.err().count("Keeping the last good") == 1


def test_reports_come_on_their_schedule(inline, site):
    seeded(inline, site, "--interval", "100ms", "--schedule", "1s")
    site.feed("/a", post("1"), post("0"))
    until(lambda: sum(report["surfaced"] for report in inline.events("report-published")) == 1)
    assert any(b"[Post 1]" in report for report in inline.projections().values())


def test_a_second_serve_is_refused_but_not_after_a_kill(project, site):
    first = seeded(project, site)["serve"]
    refused = project.finish(project.start("serve"))
    assert (refused.code, f"(process {first.pid})" in refused.err) == (1, True)
    first.kill()
    first.wait()
    project.launch("serve", "--interval", "200ms")
    site.feed("/a", post("1"), post("0"))
    classified(project, "1")


def test_sigterm_finishes_the_check_in_hand(project, site):
    fleet = seeded(project, site)
    site.feed("/a", post("1"), post("0"))
    page, fetcher = site.pages["/a"], fleet.get("worker", fleet["serve"])
    site.handle("/a", lambda request: (fetcher.terminate(), site.answer("/a", 500), page(request)))
    assert fetcher.wait(60) == 0
    classified(project, "1")


def test_logs_can_be_json(inline, site):
    inline.watch(source("A", site.answer("/a", 404)))
    serve = inline.serve("--log-format", "json")["serve"]
    until(lambda: "404" in serve.err())
    inline.stop(serve)
    records = [json.loads(line) for line in serve.err().splitlines()]
    assert {"level": "warning", "message": "a: HTTP 404 Not Found"}.items() <= records[1].items()


@pytest.mark.parametrize("arguments", [("serve", "--interval", "5"), ("serve", "--schedule", "x"), ("worker",)])
def test_a_mistake_is_one_line(inline, arguments):
    assert inline.call(*arguments, expect=2).err.count("\n") == 1


def test_a_dead_workers_job_is_taken_over(on_redis, site):
    worker = seeded(on_redis, site)["worker"]
    site.feed("/a", post("1"), post("0"))
    page = site.pages["/a"]
    site.handle("/a", lambda request: (worker.kill(), worker.wait(), site.handle("/a", page)))
    worker.wait(60)
    on_redis.elsewhere("worker")
    classified(on_redis, "1")


def test_every_process_rides_out_a_wipe_and_a_restart(on_redis, site):
    fleet = seeded(on_redis, site)
    subscriber = on_redis.elsewhere("subscribe", "kfm-candidate", "--group", "g")
    posts = [post("0")]

    def publish():
        posts.insert(0, post(name := str(len(posts)), f"Pitfalls {name}"))
        site.feed("/a", *posts)
        until(lambda: f"Pitfalls {name}" in subscriber.out())

    publish()
    on_redis.redis.client.flushall()
    publish()
    on_redis.redis.stop()
    until(lambda: all("unreachable" in process.err() for process in (*fleet.values(), subscriber)))
    on_redis.redis.start()
    publish()
    classified(on_redis, "1", "2", "3")
    on_redis.stop(subscriber, *fleet.values())
    assert len(on_redis.redis.stream("kfm-candidate")) == 3


def test_run_beside_a_fleet_uses_its_workers(on_redis, site, monkeypatch):
    on_redis.watch(source("A", site.feed("/a", post("0")) + "?key=${ONLY_THERE}"))
    theirs = {"ONLY_THERE": "their-secret", "WATCHLINE_SECRET_HOSTS": on_redis.call("secrets").out}
    on_redis.elsewhere("worker", env=os.environ | theirs)
    on_redis.serve("--interval", "1h", roles=("consume classifier", "consume kfm"))
    until(lambda: on_redis.events("report-published") and len(roles(on_redis)) == 4)
    site.feed("/a", post("1", "Pitfalls"), post("0"))
    assert "Surfaced 1 entries across 1 feeds. 0 skipped. 1 kfm" in on_redis.run().out
    assert [visit.query for visit in site.visits] == [{"key": "their-secret"}] * 2


def test_host_spacing_holds_across_workers(on_redis, site):
    on_redis.watch(*(source(f"F{n}", site.feed(f"/{n}"), "research", "min-delay-ms: 150") for n in range(9)))
    for _ in range(3):
        on_redis.elsewhere("worker")
    until(lambda: roles(on_redis) == ["worker"] * 3)
    on_redis.run()
    assert len(site.visits) == 9
    assert min(later.at - earlier.at for earlier, later in pairwise(site.visits)) >= 0.149


def test_redis_stays_bounded_while_a_consumer_is_down(on_redis, site):
    on_redis.settings("[redis]\nkeep-events = 50")
    seeded(on_redis, site, roles=("worker",))
    site.serve("/a", rss(*(post(str(n)) for n in range(3000))))
    until(lambda: len(on_redis.seen()) == 3000 and on_redis.redis.client.xlen("watchline:refill:classifier"))
    lag = {row["group"]: row["lag"] for row in on_redis.call("streams", "lag", "--json").json}
    assert lag["classifier"] == 2999
    assert sum(row["length"] for row in on_redis.call("streams", "list", "--json").json) <= 1055
    on_redis.elsewhere("consume", "classifier")
    classified(on_redis, *map(str, range(1, 3000)))


def test_honcho_runs_the_procfile(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.settings('[schedule]\ninterval = "200ms"')
    programs = Path(sys.executable).parent
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "WATCHLINE_REDIS_URL": on_redis.redis.url}
    environment["WATCHLINE_WEB_PORT"] = str(port := free_port())
    command = [programs / "honcho", "-f", CHECKOUT / "Procfile", "start"]
    with subprocess.Popen(command, cwd=on_redis.root, env=environment, stdout=subprocess.DEVNULL) as honcho:
        try:
            until(lambda: on_redis.seen() and len(roles(on_redis)) == 5)
            site.feed("/a", post("1"), post("0"))
            classified(on_redis, "1")
            with httpx.Client(transport=httpx.HTTPTransport(retries=7), trust_env=False) as client:
                assert "Post 1" in client.get(f"http://127.0.0.1:{port}/", timeout=60).text
        finally:
            honcho.terminate()
    until(lambda: roles(on_redis) == [])


def test_an_edit_is_read_once_the_file_is_still_and_again_until_it_is_mended(inline, monkeypatch):
    inline.watch(source("A", "a.xml"))
    config, watcher, clock = load_configuration(inline.files), edits.ConfigurationReloader(inline.files), [0]
    monkeypatch.setattr(edits, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def after(seconds):
        clock[0] += seconds
        return watcher.take(config)

    inline.files.settings.write_text("")
    assert (after(0), after(0.5)) == (None, None)
    inline.settings('rules = "mine.toml"')
    assert (after(0.7), after(5)) == (None, None)
    inline.write("mine.toml", 'classes = ["mine"]\n[kinds]\nresearch = "mine"')
    assert after(5).rules.classes == ("mine",)


def test_a_report_says_so_when_items_await_the_classifier(on_redis, site):
    seeded(on_redis, site, "--interval", "200ms", "--schedule", "1s", roles=("worker",))
    site.feed("/a", post("1"), post("0"))
    until(lambda: "a: 1 recorded item awaits the classifier" in on_redis.report)


def test_a_fleet_gets_through_more_than_redis_has_room_for(on_redis, site):
    client = on_redis.redis.client
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 5_000_000)
    feeds = (site.feed(f"/{n}", *(post(str(m), description="text " * 600) for m in range(100))) for n in range(30))
    on_redis.watch(*(source(f"F{n}", url) for n, url in enumerate(feeds)))
    fleet = on_redis.serve("--interval", "1h")
    until(lambda: len(on_redis.events("source-checked")) == 30)
    assert (len(on_redis.seen()), any("is full" in process.err() for process in fleet.values())) == (3000, True)


def test_a_stopped_worker_begins_no_more_checks_and_they_are_not_lost(on_redis, site):
    on_redis.watch(*(source(f"F{n}", site.feed(f"/{n}"), "research", "min-delay-ms: 100") for n in range(20)))
    worker = on_redis.elsewhere("worker")
    until(lambda: roles(on_redis))
    on_redis.launch("serve")
    until(lambda: site.visits)
    on_redis.stop(worker)
    assert len(site.visits) < 20
    on_redis.elsewhere("worker")
    until(lambda: len(on_redis.events("source-checked")) == 20)
