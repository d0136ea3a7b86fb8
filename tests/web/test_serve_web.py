"""`serve --web`: the scheduler and the web app in one process."""

import signal
import socket

import httpx
import pytest
import uvicorn

from support.dashboard import Dashboard
from support.project import source
from support.redis_server import free_port
from support.site import post
from support.waiting import until

SERVE = ("serve", "--web", "--interval", "200ms")


@pytest.mark.slow
def test_it_starts_empty_follows_the_sources_to_none_and_stops_cleanly(project, site):
    project.files.whitelist.parent.rmdir()
    dashboard = Dashboard(project, command=SERVE)
    dashboard.get("/")
    assert dashboard.process.out().splitlines()[0].endswith(f" {dashboard.url}/")
    until(lambda: "watchline_serve_up 1" in dashboard.text("/metrics"))
    assert project.events("report-published") == []
    if project.redis:
        project.elsewhere("worker")

    project.watch(source("Alpha", site.feed("/a", post("0"))))
    until(lambda: "Post 0" in dashboard.text("/?view=all"))

    project.watch()
    until(lambda: "reloaded: 0 sources" in dashboard.process.err())
    site.feed("/a", post("1"), post("0"))
    project.watch(source("Beta", site.feed("/b", post("b"))))
    until(lambda: "Post b" in dashboard.text("/?view=all"))
    assert "Post 1" not in dashboard.text("/?view=all")

    dashboard.process.send_signal(signal.SIGINT)
    assert dashboard.process.wait(60) == 0
    assert "serve stopped" in dashboard.process.err()
    with pytest.raises(httpx.ConnectError):
        dashboard.get("/")


def test_a_workspace_that_lost_its_whitelist_is_not_taken_for_a_new_one(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    inline.files.whitelist.unlink()
    assert "there is no whitelist" in inline.call(*SERVE, "--port", 0, expect=2).err


def test_a_web_app_that_cannot_start_starts_no_checks(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in inline.call(*SERVE, "--port", taken.getsockname()[1], expect=2).err
    assert inline.events("source-checked") == []


def test_a_failure_of_the_web_app_ends_the_scheduler(inline, monkeypatch):
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: 1 / 0)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(ZeroDivisionError):
        inline.call(*SERVE, "--port", 0)


def test_a_failure_of_the_scheduler_ends_the_web_app(inline, monkeypatch):
    monkeypatch.setattr("watchline.app.engine.scheduler.Scheduler.step", lambda *_: 1 / 0)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(ZeroDivisionError):
        inline.call(*SERVE, "--port", port := free_port())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize("option", [("--port", "9"), ("--host", "localhost"), ("--allow-host", "watch.example")])
def test_the_options_of_the_web_app_need_web(inline, option):
    assert "add --web" in inline.call("serve", *option, expect=2).err
