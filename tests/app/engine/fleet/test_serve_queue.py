"""A fleet whose Redis fails, or is replaced by a replica. But for the last test, its processes are threads."""

import json
import logging
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from threading import Event, Thread

import pytest

from support.project import source
from support.redis_server import MovingAddress, free_port
from support.routes import KEY, bodies, posted, route
from support.site import post
from support.waiting import until
from watchline.app import serve as serving
from watchline.app.application import Watchline
from watchline.app.engine.fleet import deliverer, processes, recovery, takeover
from watchline.app.engine.fleet.host_spacing import HostSpacing
from watchline.app.engine.fleet.taken_routes import TakenRoutes
from watchline.app.engine.readiness import serve_note, why_not_ready
from watchline.broker import outages, streams
from watchline.broker.spacing import SharedSpacing
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.source_events import CoverageGap

ALONE = "Redis cannot be used, so serve does the fleet's work itself"


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    monkeypatch.setattr(recovery, "STEADY_SECONDS", 0.01)
    monkeypatch.setattr(recovery, "_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(outages, "_RETRY_SECONDS", 0.1)


@pytest.fixture
def said(caplog, monkeypatch):
    """The lines that were logged with these words."""
    logger = logging.getLogger("watchline")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    caplog.set_level(logging.INFO, "watchline")
    return lambda words: [line for line in caplog.messages if words in line]


@contextmanager
def running(project, *roles):
    def play(role):
        with Watchline.open(project.root, redis=project.redis.url) as app:
            if role == "serve":
                serving.serve(app, {"interval": 0.3, "report": "never"}, stop, ExitStack())
            elif role == "worker":
                processes.work(app.streams, stop, 1, app.workspace)
            else:
                processes.consume(app.streams, stop, role, app.workspace)

    stop, threads = Event(), [Thread(target=play, args=(role,)) for role in roles]
    for thread in threads:
        thread.start()
    try:
        yield
        assert all(thread.is_alive() for thread in threads)
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def assert_each_once(project, server, names):
    once = Counter(names)
    assert Counter(name for name, _ in project.seen(change="new")) == once
    assert Counter(one["item_id"] for one in project.events("item-classified")) == once
    assert [one for one in project.events("source-checked") if one["outcome"] not in ("clean", "dirty")] == []
    assert project.events("delivery-failed") == project.events("work-parked") == []
    lines = project.lines()
    assert all(lines[position - 1] == line for position, line in server.stream("events"))
    assert [json.loads(line)["payload"] for _, line in server.stream("kfm-candidate")] == project.events(
        "kfm-candidate"
    )


@pytest.mark.slow
def test_serve_works_alone_spares_what_only_the_fleet_can_reach_and_hands_back(on_redis, site, monkeypatch):
    monkeypatch.setattr(takeover, "FIRST_WAIT_SECONDS", 900)
    monkeypatch.setattr(deliverer, "OFFER_SECONDS", 0)
    on_redis.watch(source("A", site.feed("/a", post("0"))), source("Inside", site.feed("/inside", post("old"))))
    on_redis.settings(route(webhook=site.answer("/hook")) + route("far", webhook=site.answer("/far", 403), attempts=1))
    on_redis.run("--redis", "")
    on_redis.redis.stop()
    site.answer("/inside", 403)
    site.feed("/a", post("1", "Pitfalls"), post("0"))
    with running(on_redis, "serve"):
        until(lambda: serve_note(on_redis.files) == f"{ALONE}, except for 1 source and 1 route")
        until(lambda: on_redis.events("kfm-candidate") and on_redis.events("delivery-made", route="hook"))
        assert why_not_ready(on_redis.files) == ""
        assert ALONE in on_redis.call("--redis", "", "status", "--check", expect=3).out
        assert len(posted(site, "/far")) == 1

        site.feed("/inside", post("2"), post("old"))
        site.answer("/far")
        monkeypatch.setattr(deliverer, "OFFER_SECONDS", 60)
        on_redis.redis.start()
        with running(on_redis, "worker", "classifier", "delivery"):
            until(lambda: len(on_redis.events("delivery-made")) == 4)
            assert serve_note(on_redis.files) == ""
    assert_each_once(on_redis, on_redis.redis, "12")
    assert [body["payload"]["item_id"] for body in bodies(site)] == ["1", "2"]


def test_a_taken_route_that_fails_is_put_off_and_only_a_retry_after_is_recorded(inline, site):
    addresses = {
        "near": site.answer("/near"),
        "far": site.answer("/far", 403),
        "busy": site.answer("/busy", 429, **{"Retry-After": "600"}),
    }
    inline.settings("".join(route(name, webhook=url, events="coverage-gap") for name, url in addresses.items()))
    with Watchline.open(inline.root, redis="") as app:
        app.recorder.list_routes(app.settings.route)
        now = times.stamp(times.now())
        app.writable_store.append(CoverageGap(source_id="a", start=now, end=now, reason="lost"))
        taken = TakenRoutes(app.workspace, app.recorder)
        for _ in range(2):
            taken.step(app.settings.route)
            taken.threads.join()
    assert [len(posted(site, f"/{name}")) for name in addresses] == [1, 1, 1]
    assert [one["route"] for one in inline.events("delivery-made")] == ["near"]
    assert [one["route"] for one in inline.events("delivery-failed")] == ["busy"]
    assert list(taken.put_off) == ["far"]


def test_a_source_that_serve_has_read_alone_is_failing_when_it_breaks(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.redis.stop()
    with running(on_redis, "serve"):
        until(lambda: on_redis.events("source-checked"))
        site.answer("/a", 500)
        until(lambda: on_redis.events("source-checked", failures=1, outcome="error"))
        assert serve_note(on_redis.files) == ALONE


@contextmanager
def configured(server, name, value):
    server.client.config_set(name, value)
    yield
    server.client.config_set(name, 0)


@contextmanager
def read_only(server):
    server.client.replicaof("127.0.0.1", free_port())
    yield
    server.promote()


@pytest.mark.slow
def test_serve_carries_on_while_redis_hangs_is_read_only_or_is_full(on_redis, site, monkeypatch, said):
    monkeypatch.setattr(streams, "ANSWER_SECONDS", 1.5)
    on_redis.watch(source("A", site.feed("/a", *(posts := [post("0")]))))
    server = on_redis.redis
    troubles = {"unreachable": server.hung(), "replica": read_only(server), "full": configured(server, "maxmemory", 1)}
    with running(on_redis, "serve", "worker"):
        until(on_redis.seen)
        for name, trouble in troubles.items():
            with trouble:
                posts.insert(0, post(name))
                site.feed("/a", *posts)
                until(lambda name=name: on_redis.events("item-classified", item_id=name))
                assert name in said("Until it works again")[-1]
            until(lambda: len(said("the fleet does the work again")) == len(said("Until it works again")))
    assert_each_once(on_redis, server, list(troubles))


@pytest.mark.slow
def test_serve_is_not_ready_if_it_can_read_nothing_alone_or_is_told_to_wait(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0")) + "?key=${ONLY_THE_WORKERS_HAVE_IT}"))
    on_redis.redis.stop()
    with running(on_redis, "serve"):
        until(lambda: "serve can read no source without the workers" in why_not_ready(on_redis.files))
        on_redis.settings("[redis]\ntake-over = false")
        until(lambda: why_not_ready(on_redis.files) == "Redis cannot be used")
    assert on_redis.events("source-checked") == site.visits == []


def test_a_redis_that_keeps_failing_must_work_for_longer_each_time(monkeypatch):
    monkeypatch.setattr(recovery, "STEADY_SECONDS", 5)
    steady = [0]
    for worked_for in (3, 3, 59, 0, 0, 0, 0, 299, 300):
        steady.append(recovery.steady_seconds(steady[-1], worked_for))
    assert steady[1:] == [5, 10, 20, 40, 80, 160, 300, 300, 5]


def test_a_hosts_pause_and_hold_are_kept_when_redis_goes_and_when_it_returns(redis_server):
    with Streams.at(redis_server.url, "watchline") as streams:
        spacing, workers = HostSpacing(streams), SharedSpacing(streams, 1)
        assert spacing.claim("asked", 600) == 0
        spacing.hold("held", 600)
        spacing.share()
        assert min(workers.claim("asked", 600), workers.held_for("held"), spacing.claim("asked", 0)) > 500
        assert workers.claim("theirs", 600) == 0
        redis_server.stop()
        assert spacing.claim("theirs", 600) > 500


@pytest.mark.slow
def test_a_batch_that_redis_kept_through_an_outage_is_not_sent_again(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.settings(route(webhook=site.answer("/hook")))
    on_redis.run()
    site.feed("/a", post("1"), post("0"))
    client, stream = on_redis.redis.client, "watchline:deliveries:hook"
    with running(on_redis, "serve", "worker", "classifier"):
        [(entry, fields)] = until(lambda: client.xrange(stream))
    on_redis.run("--redis", "")
    client.xdel(stream, entry)
    client.xadd(stream, fields | {b"offered_at": float(fields[b"offered_at"]) - 7})
    with running(on_redis, "delivery"):
        until(lambda: not client.xlen(stream))
    assert len(posted(site)) == 1


def test_a_run_goes_through_a_failover_and_a_lagging_replica_moves_no_group_back(new_project, new_redis, cleanup, site):
    project = new_project(address := MovingAddress(new_redis, cleanup))
    project.watch(source("A", site.feed("/a", post("0"))))
    project.run()
    posts = [post(name, f"Pitfalls {name}") for name in "43210"]

    def subscribed():
        lines = project.call("subscribe", "kfm-candidate", "--group", "g", "--no-follow").out.splitlines()
        return sorted(json.loads(line)["payload"]["article_title"][-1] for line in lines)

    assert subscribed() == []
    site.feed("/a", *posts[3:4], post("0"))
    project.run()
    address.primary.client.xreadgroup("g", "gone", {"watchline:kfm-candidate": ">"}, noack=True)
    until(lambda: address.primary.client.wait(1, 100))
    address.replica.promote()
    site.feed("/a", *posts[1:4], post("0"))
    project.run()
    assert subscribed() == ["2", "3"]

    site.feed("/a", *posts[:4], post("0"))
    page = site.pages["/a"]
    site.handle("/a", lambda request: (site.handle("/a", page), address.fail_over(), page(request)))
    assert project.surfaced() == ["4"]
    assert subscribed() == ["4"]
    assert_each_once(project, address.primary, "1234")
    assert len(address.primary.stream("kfm-candidate")) == 4


@pytest.mark.slow
def test_every_process_follows_a_failover_by_sentinel(new_project, new_redis, site):
    primary, replica = (new_redis(password="hunter1") for _ in range(2))
    replica.follow(primary)
    sentinel = new_redis(password="hunter2", watches=primary)
    until(lambda: [one for one in sentinel.client.sentinel_slaves("main") if one["master-link-status"] == "ok"])
    sentinel.url = f"redis+sentinel://:hunter1@127.0.0.1:{sentinel.port}/main?sentinel_password=hunter2"
    project, posts = new_project(sentinel), [post("0")]
    project.watch(source("A", site.feed("/a", *posts), "research", "min-delay-ms: 400"))
    project.settings(route(webhook=site.answer("/hook")))
    fleet = project.serve(roles=("worker", "consume classifier", "consume kfm", "consume delivery"))
    subscriber = project.elsewhere("subscribe", "kfm-candidate", "--group", "g")

    def publish(name):
        posts.insert(0, post(name, f"Pitfalls {name}"))
        site.feed("/a", *posts)

    def arrived(name):
        until(lambda: f"Pitfalls {name}" in subscriber.out() and len(project.events("delivery-made")) == len(posts) - 1)

    until(project.seen)
    publish("before")
    arrived("before")
    primary.stop()
    publish("during")
    until(lambda: "the fleet does the work again" in fleet["serve"].err())
    arrived("during")
    publish("after")
    arrived("after")
    status = project.call("status", "--json")
    assert len(status.json["workers"]) == 6
    assert "delivered" in fleet["consume delivery"].err().rpartition("Redis is back")[2]
    project.stop(subscriber, *fleet.values())
    assert_each_once(project, replica, ["before", "during", "after"])
    assert len({visit.headers["webhook-id"] for visit in posted(site)}) == 3
    assert min(second.at - first.at for first, second in pairwise(posted(site, "/a"))) >= 0.4
    assert "hunter" not in "".join([status.out, *(process.err() for process in project.processes)])
    assert b"hunter" not in project.everything_written()
