"""When `serve` says that a part of its fleet is missing."""

from threading import Event
from types import SimpleNamespace

from support.project import source
from watchline.app.config.settings import load_configuration
from watchline.app.engine.fleet import fallbacks
from watchline.app.engine.fleet.redis_queue import RedisQueue
from watchline.app.engine.local_checks import LocalChecks
from watchline.broker.heartbeats import LIFETIME
from watchline.broker.outages import Outages
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder
from watchline.producers.http.spacing import LocalSpacing


def test_a_fleet_has_time_to_come_back_after_an_outage(on_redis, site, cleanup, monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(fallbacks, "time", clock)
    warned = []
    monkeypatch.setattr(fallbacks.logger, "warning", lambda text, *values: warned.append(text % values))
    on_redis.watch(source("A", site.feed("/a")))
    config = load_configuration(on_redis.files)
    streams = cleanup.enter_context(Streams.at(on_redis.redis.url, "watchline"))
    recorder = Recorder(cleanup.enter_context(on_redis.files.store()))
    checks = LocalChecks(on_redis.files, recorder, LocalSpacing())
    fallback = fallbacks.WarnAndWait(config, Outages(streams, Event()))
    queue = RedisQueue(config, recorder, checks, streams, streams.heartbeat("serve"), fallback)

    def warnings_after(seconds):
        clock.now += seconds
        list(queue.poll())
        return warned

    on_redis.redis.stop()
    assert warnings_after(10 * LIFETIME) == []
    on_redis.redis.start()
    assert warnings_after(LIFETIME - 1) == []
    for role in ("classifier", "worker"):
        streams.heartbeat(role).beat()
    assert warnings_after(2) == ["no kfm is running, so its work waits; start `watchline consume kfm`"]
    queue.leave()
