"""When `serve` says that a part of its fleet is missing."""

from threading import Event
from types import SimpleNamespace

from support.project import source
from watchline.app.config.settings import load_configuration
from watchline.app.engine import fleet_fetching
from watchline.app.engine.planner import Planner
from watchline.broker.heartbeats import LIFETIME
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder


def test_a_fleet_has_time_to_come_back_after_an_outage(on_redis, site, cleanup, monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(fleet_fetching, "time", clock)
    warned = []
    monkeypatch.setattr(fleet_fetching.logger, "warning", lambda text, *values: warned.append(text % values))
    on_redis.watch(source("A", site.feed("/a")))
    config = load_configuration(on_redis.files)
    streams = cleanup.enter_context(Streams.at(on_redis.redis.url, "watchline"))
    recorder = Recorder(cleanup.enter_context(on_redis.files.store()))
    planner = Planner(config, config.settings.schedule)
    serve = fleet_fetching.FleetFetching(on_redis.files, recorder, planner, streams, streams.presence("serve"), Event())
    serve.configure(config)

    def warnings_after(seconds):
        clock.now += seconds
        serve.step([])
        return warned

    on_redis.redis.stop()
    assert warnings_after(10 * LIFETIME) == []
    on_redis.redis.start()
    assert warnings_after(LIFETIME - 1) == []
    for role in ("classifier", "worker"):
        streams.presence(role).beat()
    assert warnings_after(2) == ["no kfm is running, so its work waits; start `watchline consume kfm`"]
    serve.finish()
