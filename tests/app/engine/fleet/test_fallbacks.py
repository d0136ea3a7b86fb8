"""When `serve` says that a part of its fleet is missing."""

from types import SimpleNamespace

from support.project import source
from watchline.app.config.settings import load_configuration
from watchline.app.engine.fleet import fallbacks
from watchline.broker.heartbeats import LIFETIME, Process


def test_a_fleet_has_time_to_connect_and_each_silent_role_is_warned_of_once(inline, site, monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(fallbacks, "time", clock)
    warned = []
    monkeypatch.setattr(fallbacks.logger, "warning", lambda text, *values: warned.append(text % values))
    inline.watch(source("A", site.feed("/a")))
    fallback = fallbacks.WarnAndWait(load_configuration(inline.files), None)

    def warnings_after(seconds, *roles):
        clock.now += seconds
        fallback.step([Process(name=role, role=role) for role in roles], None)
        return warned

    assert warnings_after(LIFETIME - 1) == []
    for _ in range(2):
        assert warnings_after(2, "classifier", "worker") == [
            "no kfm is running, so its work waits; start `watchline consume kfm`"
        ]
