"""The plan of `serve`: each source is due at its own pace. It remembers the checks that are not in the log yet."""

import logging
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from watchline.app.config.schedule import Schedule, look_back_period, next_check
from watchline.app.config.settings import Configuration
from watchline.app.engine.holds import HostHolds
from watchline.events import times
from watchline.events.checks import CheckResult, Request, RunOptions
from watchline.events.source_events import SUCCESSES, SourceResumed
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

logger = logging.getLogger(__name__)

_RETRY_AFTER = timedelta(seconds=1)
_NEVER = datetime.max.replace(tzinfo=UTC)


class ServePlan:
    def __init__(self, config: Configuration, schedule: Schedule) -> None:
        self.checked: dict[str, str] = {}
        self.unchanged: dict[tuple[str, bool], CheckResult] = {}
        """Each source's latest checks that changed nothing and are not yet in the log: a 304, and a whole document."""
        self.under_way: set[str] = set()
        self._due: dict[str, datetime] = {}
        """When each source may be due. The log is read again then, since a `run` may have checked it meanwhile."""
        self._planned_at = times.now()
        self._looking_back: dict[str, datetime] = {}
        self._looked_back: dict[str, datetime] = {}
        """A look-back counts only once its check has succeeded."""
        self._failing: dict[str, str] = {}
        self._edited: set[str] = set()
        self._last_resume = 0
        self._asked_since: dict[str, str | None] = {}
        """By source: the resume after which it has been asked. A worker's slow clock may date that check before it."""
        self._config = config
        self._schedule = schedule

    def replan(self, config: Configuration, schedule: Schedule) -> None:
        """A source whose line was edited is checked at once: the edit may be the fix for its failures."""
        before = {source.id: source for source in self._config.sources}
        self._edited |= {source.id for source in config.sources if before.get(source.id, source) != source}
        self._config, self._schedule = config, schedule
        self._due.clear()

    def forget(self, source_ids: Iterable[str]) -> None:
        """Plan these sources again from the log: their times came from a wrong clock."""
        for name in source_ids:
            self._due.clear()  # Its Retry-After may have delayed other sources on its host.
            self.checked.pop(name, None)
            self._looked_back.pop(name, None)
            for read in (False, True):
                self.unchanged.pop((name, read), None)

    def take_due(self, now: datetime, state: ReadModel) -> list[Request]:
        if now < self._planned_at:
            stamp = times.stamp(now)
            self.forget([name for name, at in self.checked.items() if at > stamp])
            self._due.clear()
        self._planned_at = now
        if self._last_resume != (last_resume := state.log.last_of(SourceResumed)):
            self._last_resume = last_resume
            self._due.clear()
        due = self._not_held(list(self._due_sources(now, state)), now, state)
        requests = [self._request(source, past, now, state) for source, past in due]
        self.under_way.update(request.source.id for request in requests)
        self._asked_since |= {source.id: past.resumed_at for source, past in due if past.resumed_at}
        self._edited -= self.under_way
        return requests

    def _due_sources(self, now: datetime, state: ReadModel) -> Iterator[tuple[Source, SourceState]]:
        for source in self._config.sources:
            if source.is_push or source.id in self.under_way or self._due.get(source.id, now) > now:
                continue
            past = state.sources.get(source.id) or SourceState()
            if past.resumed_at and past.resumed_at == self._asked_since.get(source.id):
                past = past._replace(resumed_at=None)
            due = next_check(source, past, self.checked.get(source.id), self._schedule)
            if past.paused_at:
                self._due[source.id] = _NEVER
            elif due and due > now and source.id not in self._edited:
                self._due[source.id] = due
            else:
                yield source, past

    def _not_held(
        self, due: list[tuple[Source, SourceState]], now: datetime, state: ReadModel
    ) -> list[tuple[Source, SourceState]]:
        if not due:
            return due
        refused = state.sources.named(state.sources.refused())
        holds = HostHolds(self._config.sources, {name: past for name, past in refused.items() if name})
        for source, _ in due:
            if until := holds.until(source):
                self._due[source.id] = times.parse(until)
        free = [(source, past) for source, past in due if self._due.get(source.id, now) <= now]
        return sorted(free, key=lambda pair: holds.sort_key(*pair))

    def _request(self, source: Source, past: SourceState, now: datetime, state: ReadModel) -> Request:
        unchanged = [self.unchanged[key] for read in (False, True) if (key := (source.id, read)) in self.unchanged]
        last = self._looked_back.get(source.id)
        look_back = not last or not last <= now < last + look_back_period(source, times.stamp(now), self._schedule)
        request = self._config.request(source, past, RunOptions(), unchanged, state, look_back=look_back)
        if request.look_back_to is not None:
            self._looking_back[source.id] = now
        return request

    def received(self, results: Iterable[CheckResult]) -> None:
        now = times.stamp(times.now())
        for result in results:
            source = result.source_id
            self.under_way.discard(source)
            began = self._looking_back.pop(source, None)
            if result.status == "unmade":
                self._due[source] = times.now() + _RETRY_AFTER
            # A check that began before the clock was set back is made again.
            elif result.status != "stale" and result.checked_at <= now:
                self.checked[source] = result.checked_at
                if result.status == "unchanged":
                    self.unchanged[source, result.read] = result
                if began and result.succeeded:
                    self._looked_back[source] = began
            if result.outcome not in SUCCESSES:
                if self._failing.get(source) != result.reason:
                    logger.warning("%s: %s", source, result.reason)
                self._failing[source] = result.reason
            elif self._failing.pop(source, None) is not None:
                logger.info("%s can be read again", source)
            if result.outcome == "dirty":
                logger.info("%s has something new", source)

    def retry(self, requests: Iterable[Request], now: datetime) -> None:
        for request in requests:
            self.under_way.discard(request.source.id)
            self._asked_since.pop(request.source.id, None)
            self._due[request.source.id] = now + _RETRY_AFTER
