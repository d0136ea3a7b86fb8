"""One watch on the real fetcher and recorder, with a clock that the test moves."""

import json
from datetime import UTC, datetime, timedelta

from support.services.service import SECRET
from watchline.app.config.settings import load_configuration
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import RunOptions
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import Store
from watchline.store.log import Log

SECOND = times.MICROS
START = times.micros("2026-08-05T09:00:00Z")
"""The first watermark, and where the clock begins."""


class Bench:
    def __init__(self, project, site, cleanup, monkeypatch):
        self.project = project
        self.site = site
        self.cleanup = cleanup
        self.monkeypatch = monkeypatch
        self.now = START
        monkeypatch.setattr(times, "now", self._clock)
        monkeypatch.setenv("SERVICE_TOKEN", SECRET)
        self.store = cleanup.enter_context(Store(Log(project.files.log), project.files.index, self._clock))
        self._recorder = Recorder(self.store)

    def _clock(self):
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=self.now)

    def wait(self, seconds):
        self.now += round(seconds * SECOND)

    def watch(self, service, **fields):
        """A field set to None is left out."""
        table = {"id": "watched", "type": service.type, **service.table(), **fields}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value is not None)
        self.project.settings("[[watch]]\n" + "".join(lines))
        self._setup = load_configuration(self.project.files)
        self._recorder.list_sources(self._setup.sources)
        (self.source,) = self._setup.sources

    def check(self, look_back=False, **ask):
        """Its result. Every check is held to the rules of a watermark."""
        request, started = self._request(look_back, **ask), self.now
        (checks,) = check_all([request], LocalSpacing(), self.project.root)
        (result,) = self._recorder.record_checks(checks)
        self._recorder.record_unchanged([result])
        furthest = max(request.watermark, started - self.lag) if result.succeeded else request.watermark
        assert request.watermark <= self.watermark <= furthest, result
        return result

    def _request(self, look_back=False, **ask):
        return self.store.read(
            lambda log: self._setup.request(
                self.source, log.sources.get("watched"), RunOptions(**ask), log=log, look_back=look_back
            )
        )

    @property
    def watermark(self):
        return self._request().watermark

    @property
    def lag(self):
        return self.source.watch.lag * SECOND

    @property
    def seen(self):
        """The id and the change of every item recorded, but for a baseline."""
        return [(name, change) for name, change in self.project.seen() if change != "baseline"]


class Present:
    """In place of a bench, for a service that commands ask on the real clock."""

    def __init__(self, site):
        self.site = site

    @property
    def now(self):
        return times.micros(times.now().isoformat())
