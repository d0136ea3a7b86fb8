"""The router under `serve`, whose checks must not wait for it."""

from contextlib import ExitStack
from threading import Event, Thread

import pytest

from support.site import post
from support.waiting import until
from watchline.app.application import Watchline
from watchline.app.config.settings import load_configuration
from watchline.app.routing import serving
from watchline.app.routing.router import Router
from watchline.app.routing.serving import ServeRouter
from watchline.app.serve import serve
from watchline.app.stories import finder
from watchline.events.errors import StorageError


def test_checks_go_on_while_stories_wait_for_the_model_and_the_alerts_follow(team, monkeypatch):
    asked, loaded, stop = Event(), Event(), Event()

    def slow_model(settings):
        asked.set()
        loaded.wait()

    team.start(team.webhook(query="is:new"))
    monkeypatch.setattr(finder, "_model", slow_model)
    with Watchline.open(team.project.root, redis="") as app:
        (thread := Thread(target=serve, args=(app, {"interval": 0.05}, stop, ExitStack()))).start()
        try:
            team.publish("blog", post("first"))
            until(asked.is_set)
            team.publish("news", post("second"))
            until(lambda: team.project.events("item-classified", item_id="second"))
            assert not team.messages("hook")
            loaded.set()
            until(lambda: len(team.project.events("delivery-made")) == 2)
        finally:
            loaded.set()
            stop.set()
            thread.join()
    assert team.sent("hook") == ["first", "second"]


def test_a_turn_that_fails_late_or_is_stuck_reaches_serve(team, monkeypatch):
    may_fail = Event()

    def failing(*_):
        may_fail.wait()
        raise StorageError("the disk is full")

    team.start()
    monkeypatch.setattr(Router, "route_alerts", failing)
    monkeypatch.setattr(serving, "_QUICK_SECONDS", 0)
    monkeypatch.setattr(serving, "_STUCK_SECONDS", 0)
    files = team.project.files
    with files.store() as store, ServeRouter(files, store, load_configuration(files)) as router:
        router.route_alerts()
        may_fail.set()
        for _ in range(3):
            with pytest.raises(StorageError):
                router.route_alerts()
