"""The heartbeat is pinged, and `/readyz` passes, only while checks are being made."""

import os
from contextlib import ExitStack
from threading import Event, Thread

import pytest

from support.dashboard import Dashboard, ThreadedDashboard
from support.project import source
from support.site import post
from support.waiting import until
from watchline.app import serve as serving
from watchline.app.application import Watchline
from watchline.app.config.heartbeat import HeartbeatSettings
from watchline.app.config.settings import load_settings
from watchline.app.engine import heartbeat, pings
from watchline.app.engine.heartbeat import only_serve
from watchline.app.engine.liveness import Liveness
from watchline.app.engine.readiness import ServeMark, why_not_ready
from watchline.events import times
from watchline.events.errors import StorageError
from watchline.events.limits import Limits

KEY = "/ping/5bf66975"


@pytest.fixture
def monitor(new_site, monkeypatch):
    monkeypatch.setenv("HEARTBEAT_URL", (made := new_site()).answer(KEY))
    return made


def arrange(project, site, more=""):
    project.settings(f'[heartbeat]\nurl = "${{HEARTBEAT_URL}}"\nevery = "50ms"\n{more}')
    project.watch(source("A", site.feed("/a", post("0"))))


def age(project, seconds):
    path = project.files.lock("ready").with_suffix(".json")
    os.utime(path, (then := path.stat().st_mtime - seconds, then))


def test_a_ping_needs_a_finished_check_or_none_due():
    liveness = Liveness()

    def at(now, answers, obstacle="", *, is_busy=True):
        liveness.observe(now, answers, obstacle, Limits(), is_busy=is_busy)
        return liveness.take_ping(now, 60), bool(liveness.problem)

    pinged, quiet, stopped = (True, False), (False, False), (False, True)
    assert [at(0, 0), at(1, 1), at(30, 2), at(61, 2), at(125, 2), at(151, 2)] == [
        *(quiet, pinged, quiet, pinged, quiet, stopped)
    ]
    assert [at(152, 2, is_busy=False), at(153, 2)] == [stopped] * 2, "a check that is lost, and asked again"
    assert [at(154, 3, is_busy=False), at(9000, 3, is_busy=False)] == [pinged] * 2
    assert [at(9100, 4, "Redis cannot be used"), at(9101, 4)] == [stopped, pinged]


def test_a_whole_run_pings_and_is_ready_for_two_intervals(inline, site, monitor, cleanup):
    arrange(inline, site)
    cleanup.callback((dashboard := ThreadedDashboard(inline))._stack.close)
    assert dashboard.text("/readyz", 503) == "serve is not running\n"
    inline.run("--dry-run")
    inline.run("--source", "a")
    assert monitor.paths() == []
    inline.run()
    assert monitor.paths() == [KEY]
    assert "set schedule.interval" in dashboard.text("/readyz", 503)

    arrange(inline, site, '[schedule]\ninterval = "1h"')
    monitor.answer(KEY, 404, KEY.encode())
    ran = inline.run()
    assert "heartbeat.url could not be pinged: HTTP 404" in ran.err
    assert KEY not in ran.out + ran.err + inline.everything_written().decode("latin-1")
    age(inline, 7000)
    assert dashboard.text("/readyz") == "ok\n"
    age(inline, 300)
    site.answer("/a", 500)
    inline.run(expect=None)
    assert "no run has finished" in dashboard.text("/readyz", 503)
    assert len(monitor.visits) == 2


def test_a_failure_is_logged_once_and_without_the_address(inline, monitor, monkeypatch, caplog):
    def logged(url):
        caplog.clear()
        for _ in range(2):
            pinger.ping(HeartbeatSettings(url=url))
        assert KEY not in caplog.text
        [message] = caplog.messages
        return message

    caplog.set_level("INFO", pings.__name__)
    monitor.answer("/moved", 302, location=KEY)
    monkeypatch.setenv("BARE", KEY)
    for url, words in (
        (monitor.url("/moved"), "HTTP 302; give the address"),
        ("${UNSET}", "UNSET is not set"),
        ("${BARE}", "not a valid http(s) URL"),
    ):
        pinger = pings.Pinger()
        assert words in logged(url)
    assert "pinged again" in logged("${HEARTBEAT_URL}")
    with monkeypatch.context() as patched:
        patched.setattr(pings.Client, "exposes", lambda *_: True)
        assert "set heartbeat.allow-http" in logged("${HEARTBEAT_URL}")
    pinger = pings.Pinger()
    monkeypatch.setattr(pings, "_TIMEOUT_SECONDS", 0.02)
    assert "no answer" in logged(monitor.handle("/slow", lambda _: monitor.closing.wait()))

    inline.settings(f'[heartbeat]\nurl = "monitor.example{KEY}"')
    refusal = inline.run(expect=2).err
    assert "watchline.toml:2" in refusal
    assert KEY not in refusal


def test_a_serve_that_is_stuck_or_gone_is_not_ready(inline):
    with only_serve(inline.files), (keeper := heartbeat.HeartbeatKeeper(inline.files, {})).answering():
        assert "starting" in why_not_ready(inline.files)
        keeper.keep()
        ServeMark(inline.files).keep("")
        keeper.stepped_at -= 121
        assert why_not_ready(inline.files) == "the scheduler is stuck"
        keeper.stepped_at += 121
        assert why_not_ready(inline.files) == ""
    assert why_not_ready(inline.files) == "serve is not running"


def test_serve_goes_on_while_a_ping_hangs_and_is_not_ready_on_a_full_disk(inline, site, monitor, monkeypatch):
    def full(*_):
        raise StorageError("no space")

    arrange(inline, site)
    monkeypatch.setattr(pings, "_TIMEOUT_SECONDS", 600)
    holding, release = monitor.hold(KEY)
    with Watchline.open(inline.root, redis="") as app, ExitStack() as stack:
        thread = Thread(target=serving.serve, args=(app, {"interval": 0.05}, stop := Event(), ExitStack()))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        until(holding.is_set)
        site.feed("/a", post("1"), post("0"))
        until(lambda: ("1", "new") in inline.seen())
        assert (len(monitor.visits), why_not_ready(inline.files)) == (1, "")
        release.set()
        until(lambda: len(monitor.visits) > 1)
        with monkeypatch.context() as patched:
            patched.setattr(heartbeat, "_LOW_SPACE", float("inf"))
            patched.setattr(heartbeat.HeartbeatKeeper, "_write", full)
            until(lambda: "cannot write" in why_not_ready(inline.files))
            stop.set()


@pytest.mark.slow
def test_a_fleet_is_silent_without_a_worker_and_says_when_it_has_no_redis(on_redis, site, monitor):
    def says(words):
        until(lambda: words in dashboard.text("/readyz", None), words)

    arrange(on_redis, site)
    token = os.environ | {"WATCHLINE_WEB_TOKEN": "a-long-enough-token-for-this"}
    dashboard = Dashboard(on_redis, command=("serve", "--web", "--interval", "200ms"), env=token)
    says("no worker is running")
    dashboard.get("/metrics", 401)
    assert monitor.visits == []
    on_redis.elsewhere("worker")
    until(lambda: monitor.visits)
    says("ok\n")
    on_redis.redis.stop()
    says("ok; Redis cannot be used, so serve does the fleet's work itself")
    pings = len(monitor.visits)
    until(lambda: len(monitor.visits) > pings + 1)
    assert "Redis cannot be used" in monitor.visits[-1].headers["user-agent"]
    dashboard.get("/healthz")
    assert KEY not in dashboard.process.err()


def test_a_workspace_with_nothing_to_fetch_pings_and_a_routes_command_is_not_given_the_address(inline, monitor):
    tables = '[[watch]]\nid = "ci"\ntype = "push"\n[[route]]\nname = "say"\ncommand = ["true"]\n'
    inline.settings(f'[heartbeat]\nurl = "${{HEARTBEAT_URL}}"\n{tables}')
    inline.run()
    assert monitor.paths() == [KEY]
    assert load_settings(inline.files).route[0].withheld == ("HEARTBEAT_URL",)


@pytest.mark.slow
def test_serve_is_not_ready_while_its_clock_is_not_set(inline, site, later):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    site.feed("/a", post("1"), post("0"))
    later(seconds=-(since_1970 := times.now().timestamp()))
    with Watchline.open(inline.root, redis="") as app, ExitStack() as stack:
        thread = Thread(target=serving.serve, args=(app, {"interval": 0.05}, stop := Event(), ExitStack()))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        problem = until(lambda: "serve is" not in (said := why_not_ready(inline.files)) and [said])
        assert (len(site.visits), problem) == (1, ["the clock is not set, so checks do not fall due; set it"])
        later(seconds=since_1970)
        until(lambda: ("1", "new") in inline.seen() and not why_not_ready(inline.files))
