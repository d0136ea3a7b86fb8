import json

import pytest
from rq import Callback

from support.project import source
from support.site import post
from support.waiting import until
from watchline.broker import outages
from watchline.broker.jobs import fetch_queue
from watchline.broker.streams import Streams


def seeded(project, site):
    project.watch(source("A", site.feed("/a", post("0"))))
    project.run()
    site.feed("/a", *(post(str(n), f"Pitfalls {n}") for n in range(1, 31)), post("0"))


def test_work_goes_through_jobs_the_inbox_and_consumer_groups(on_redis, site):
    seeded(on_redis, site)
    client = on_redis.redis.client
    with client.monitor() as monitor:
        on_redis.run()
        client.echo("end")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO end"))
    for start in ("RPUSH rq:queue:watchline-fetch", "XADD watchline:inbox * type item-seen", "XREADGROUP GROUP kfm"):
        assert any(command.startswith(start) for command in commands), start
    groups = client.xinfo_groups("watchline:events")
    assert [(group["name"], group["pending"], group["lag"]) for group in groups] == [
        (b"classifier", 0, 0),
        (b"kfm", 0, 0),
    ]
    assert client.xlen("watchline:inbox") == 0
    lines = on_redis.lines()
    candidates = on_redis.redis.stream("kfm-candidate")
    assert [json.loads(line)["payload"] for _, line in candidates] == on_redis.events("kfm-candidate")
    assert all(lines[position - 1] == line for position, line in candidates)


def test_a_consumer_behind_the_trim_is_refilled_from_the_log(on_redis, site):
    on_redis.settings("[redis]\nkeep-events = 3")
    seeded(on_redis, site)
    assert "Surfaced 30 entries across 1 feeds. 0 skipped. 30 kfm" in on_redis.run().out
    assert (len(on_redis.redis.stream("events")), len(on_redis.redis.stream("kfm-candidate"))) == (3, 30)


def test_an_unreadable_inbox_entry_is_parked_and_blocks_nothing(on_redis, site):
    seeded(on_redis, site)
    for junk in ({"check": "{"}, {"results": "[[1]]"}, {"other": "x"}):
        on_redis.redis.client.xadd("watchline:inbox", junk)
    assert len(on_redis.surfaced()) == 30
    assert on_redis.redis.client.xlen("watchline:parked") == 3


def test_a_worker_runs_nothing_that_redis_names(on_redis, site, tmp_path):
    seeded(on_redis, site)
    with Streams.at(on_redis.redis.url, "watchline") as streams:
        callback = Callback("pathlib.Path.touch")
        fetch_queue(streams).enqueue("os.mkdir", str(tmp_path / "made"), on_failure=callback)
    assert "does not run os.mkdir" in on_redis.run().err
    assert not (tmp_path / "made").exists()


def test_redis_dying_during_a_run_is_one_error_and_loses_nothing(on_redis, site, monkeypatch):
    monkeypatch.setattr(outages, "_RECONNECT_SECONDS", 0)
    seeded(on_redis, site)
    page = site.pages["/a"]
    site.handle("/a", lambda request: (on_redis.redis.stop(), page(request)))
    failed = on_redis.run(expect=1)
    assert (failed.code, failed.err.count("\n")) == (1, 1)
    site.handle("/a", page)
    on_redis.redis.start()
    assert len(on_redis.surfaced()) == 30


@pytest.mark.slow
def test_the_refresh_of_a_killed_run_swallows_nothing(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.run()
    with Streams.at(on_redis.redis.url, "watchline") as streams, streams.heartbeat("worker"):
        run = on_redis.start("run", "--refresh")
        until(lambda: fetch_queue(streams).count)
        run.kill()
        run.wait()
    site.feed("/a", post("1"), post("0"))
    assert on_redis.surfaced() == ["1"]


def test_a_url_may_carry_the_options_of_other_programs(on_redis, site):
    seeded(on_redis, site)
    on_redis.redis.url += "?protocol=3&decode_responses=True&health_check_interval=5"
    assert len(on_redis.surfaced()) == 30
