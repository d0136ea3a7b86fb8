"""A message whose result cannot be stored is not sent again and again."""

from threading import Event

import pytest

from support.routes import posted, route
from support.waiting import until
from watchline.app.application import Watchline
from watchline.app.engine.fleet import deliverer
from watchline.app.engine.fleet.coordinator import Coordinator
from watchline.app.engine.fleet.gatekeeper import CurrentConfiguration, Gatekeeper
from watchline.app.engine.fleet.taken_routes import TakenRoutes
from watchline.broker import outages
from watchline.events import times
from watchline.events.errors import StorageError
from watchline.events.source_events import CoverageGap
from watchline.store.log import Log


def owe_two_messages(app):
    app.recorder.list_routes(app.settings.route)
    now = times.stamp(times.now())
    app.writable_store.append(*(CoverageGap(source_id=name, start=now, end=now, reason="lost") for name in "ab"))


@pytest.mark.slow
def test_a_deliverer_keeps_a_result_until_a_full_redis_has_room(on_redis, site, monkeypatch):
    monkeypatch.setattr(outages, "_RETRY_SECONDS", 0.01)
    on_redis.watch("# Sources")
    on_redis.settings(route(webhook=site.answer("/hook"), events="coverage-gap"))
    client = on_redis.redis.client

    def fill_redis(request):
        client.config_set("maxmemory", 1)
        request.reply(200)

    def refusals():
        return client.info("commandstats").get("cmdstat_xadd", {}).get("rejected_calls", 0)

    with Watchline.open(on_redis.root, redis=on_redis.redis.url) as app:
        owe_two_messages(app)
        host = Coordinator(app.streams, app.recorder, app.configuration)
        sender = deliverer.Deliverer(app.streams, "one", Gatekeeper(CurrentConfiguration(app.workspace)), Event())
        host.step(deliver=True)
        site.handle("/hook", fill_redis)
        before = refusals()
        try:
            until(lambda: sender.step() or refusals() >= before + 3)
            assert len(posted(site, "/hook")) == 1
        finally:
            site.answer("/hook")
            client.config_set("maxmemory", 0)
        until(lambda: sender.step() or host.step(deliver=True) or len(on_redis.events("delivery-made")) == 2)
        sender.threads.join()
    assert len(posted(site, "/hook")) == 2


def test_serve_without_redis_keeps_a_result_until_a_full_disk_has_room(inline, site, monkeypatch):
    def refuse(*_):
        raise StorageError("the disk is full")

    def turn():
        taken.put_off.clear()
        taken.step(app.settings.route)
        taken.threads.join()

    inline.settings(route(webhook=site.answer("/hook"), events="coverage-gap"))
    with Watchline.open(inline.root, redis="") as app:
        owe_two_messages(app)
        taken = TakenRoutes(app.workspace, app.recorder)
        with monkeypatch.context() as full:
            full.setattr(Log, "append", refuse)
            for _ in range(3):
                turn()
        assert len(posted(site, "/hook")) == 1
        turn()
    assert len(posted(site, "/hook")) == len(inline.events("delivery-made")) == 2
