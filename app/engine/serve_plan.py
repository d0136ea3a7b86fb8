"""The plan of `serve`: each source is due at its own pace. It remembers the checks that are not in the log yet.

A step costs time only for the sources that are due, and for those that the log's new lines name.
"""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from watchline.app.config.schedule import Schedule, look_back_period, next_check
from watchline.app.config.settings import Configuration
from watchline.app.engine.holds import HostHolds
from watchline.app.engine.timetable import Timetable
from watchline.consumers.recorder.clock import set_back
from watchline.events import times
from watchline.events.checks import CheckResult, Request, RunOptions
from watchline.events.report_events import ReportPublished
from watchline.events.source_events import SUCCESSES, SourceChecked, SourceListed, SourceResumed, SourcesUnchanged
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

logger = logging.getLogger(__name__)

_RETRY_AFTER = timedelta(seconds=1)
_AT_ONCE = datetime.min.replace(tzinfo=UTC)
_LOOK_AT_PAUSED = timedelta(hours=1)
_MOST_A_STEP = 2000
_CLOCK_JUMP_SECONDS = 60
_FAR_OFF, _BATCH_SECONDS = timedelta(minutes=10), 5
"""Checks that are planned this far ahead begin in batches, which share a thread and an event loop."""


class ServePlan:
    def __init__(self, config: Configuration, schedule: Schedule) -> None:
        self.checked: dict[str, str] = {}
        self.unchanged: dict[tuple[str, bool], CheckResult] = {}
        """The latest checks that changed nothing and are not in the log yet: per source, a 304 and a full read."""
        self.under_way: set[str] = set()
        self.sources: dict[str, Source] = {}
        self.has_future_times = False
        """Whether the log holds a time that is ahead of the clock. `forget` resets this."""
        self.is_behind = False
        """Whether the last step had to leave some sources for the next."""
        self.retries = 0
        """How many checks gave no result and were planned again."""
        self._due = Timetable()
        """When each source may be due. The log is read again then, since a `run` may have checked it meanwhile."""
        self._planned_at, self._clock_offset = times.now(), times.now().timestamp() - time.monotonic()
        self._holds = HostHolds((), {})
        self._held: set[str] = set()
        self._followed_to: int | None = None
        """The log's position at the last step. None if every source is to be read again."""
        self._checks_seen_to: int | None = None
        """Like `_followed_to`, but kept when the configuration is reloaded."""
        self._looking_back: dict[str, datetime] = {}
        self._looked_back: dict[str, datetime] = {}
        """By source: when its last successful look-back began."""
        self._failing: dict[str, str] = {}
        self._edited: set[str] = set()
        self._last_resume = 0
        self._asked_since: dict[str, str | None] = {}
        """By source: the time of the resume after which a check was already requested.

        The check's own time cannot show that, since a worker's slow clock may date it before the resume.
        """
        self._config, self._schedule = config, schedule
        self.replan(config, schedule)

    def replan(self, config: Configuration, schedule: Schedule) -> None:
        """Apply a new configuration. An edited source is checked at once, since the edit may fix its failures."""
        before, self.sources = self.sources, {source.id: source for source in config.sources}
        changed = [name for name, source in self.sources.items() if before.get(name) != source]
        self._edited.update(name for name in changed if name in before)
        # A removed source's Retry-After may have delayed others on its host.
        self._look_at([*changed, *self._held] if schedule == self._schedule else self.sources)
        self._config, self._schedule, self._followed_to = config, schedule, None

    def release(self, config: Configuration) -> list[CheckResult]:
        """Remove and return the unrecorded checks of the sources that `config` changes, as their ids may be reused."""
        listed = {source.id: source for source in config.sources}
        names = [name for name, source in self.sources.items() if listed.get(name) != source]
        for name in names:
            self.checked.pop(name, None)
        return [one for name in names for read in (False, True) if (one := self.unchanged.pop((name, read), None))]

    def start_again(self) -> None:
        """Plan everything again from the log, which was restored and lacks what the unrecorded checks relied on."""
        self.unchanged.clear()
        self.checked.clear()
        self._last_resume = 0
        self._plan_all()

    def forget(self, source_ids: Iterable[str]) -> None:
        """Plan these sources again from the log: their times came from a wrong clock."""
        self.has_future_times = False
        for name in (names := list(source_ids)):
            self.checked.pop(name, None)
            self._looked_back.pop(name, None)
            for read in (False, True):
                self.unchanged.pop((name, read), None)
        if names:
            self._look_at([*names, *self._held])  # A Retry-After may have delayed others on its host.
            self._followed_to = None

    def next_due(self) -> datetime | None:
        """No check is due before this, unless the log or the configuration changes."""
        return self._due.earliest()

    def take_due(self, now: datetime, state: ReadModel) -> list[Request]:
        self._follow_clock(now)
        self._follow_log(state)
        names = self._due.take(now, _MOST_A_STEP)
        self.is_behind = len(names) == _MOST_A_STEP
        try:
            due = sorted(self._due_sources(names, now, state), key=lambda pair: self._holds.sort_key(*pair))
            requests = [self._request(source, past, now, state) for source, past in due]
        except BaseException:
            self._look_at(names)  # The store repeats a failed read after it has repaired the index.
            raise
        self.under_way.update(request.source.id for request in requests)
        self._asked_since |= {source.id: past.resumed_at for source, past in due if past.resumed_at}
        self._edited.difference_update(source.id for source, _ in due)
        return requests

    def _look_at(self, source_ids: Iterable[str]) -> None:
        """Have the next step read from the log when these sources are due."""
        for name in source_ids:
            self._due.set(name, _AT_ONCE)

    def _plan_all(self) -> None:
        self._look_at(self.sources)
        self._followed_to = None

    def _follow_clock(self, now: datetime) -> None:
        offset = now.timestamp() - time.monotonic()
        if now < self._planned_at:
            stamp = times.stamp(now)
            self.forget([name for name, at in self.checked.items() if at > stamp])
            self._plan_all()
        elif offset - self._clock_offset > _CLOCK_JUMP_SECONDS:
            self._followed_to = None  # An unset clock could not detect future times in the log, so read it again.
        self._planned_at, self._clock_offset = now, offset

    def _follow_log(self, state: ReadModel) -> None:
        """Catch up with the checks, resumes, Retry-Afters and future times that any process has recorded."""
        last, log = self._followed_to, state.log
        if last == (position := log.position):
            return
        if self._last_resume != (last_resume := log.last_of(SourceResumed)):
            self._look_at(event.payload.source_id for event in log.events(SourceResumed, self._last_resume + 1))
            self._last_resume = last_resume
        since = position if self._checks_seen_to is None else self._checks_seen_to
        names = {event.payload.source_id for event in log.events(SourceChecked, since + 1)}
        # A check by another process may have ended a long back-off, or begun a short one.
        self._look_at(sorted(names - self.under_way))
        if last is None or last > position or max(log.last_of(SourcesUnchanged), log.last_of(ReportPublished)) > last:
            self._holds, changed = HostHolds((), {}), state.sources.each()
        else:
            names.update(event.payload.source_id for event in log.events(SourceListed, last + 1))
            names.update(event.payload.source_id for event in log.events(SourceResumed, last + 1))
            changed = iter(state.sources.named(list(names)).values())
        now = times.stamp(times.now())
        for past in changed:
            if source := self.sources.get(past.id or ""):
                self._holds.note(source, past)
            self.has_future_times = self.has_future_times or bool(past.id and set_back(state, source, past, now))
        self._followed_to = self._checks_seen_to = position

    def _due_sources(self, names: list[str], now: datetime, state: ReadModel) -> Iterator[tuple[Source, SourceState]]:
        """Yield the sources that are due, and reschedule the others. One under way is rescheduled when it ends."""
        known = state.sources.named(names) if names else {}
        for name in names:
            self._held.discard(name)
            source, past = self.sources.get(name), known.get(name) or SourceState()
            if not source or source.is_push or name in self.under_way:
                continue
            if past.resumed_at and past.resumed_at == self._asked_since.get(name):
                past = past._replace(resumed_at=None)
            due = next_check(source, past, self.checked.get(name), self._schedule)
            if past.paused_at:
                self._due.set(name, _batched(now + _LOOK_AT_PAUSED))
            elif due and due > now and name not in self._edited:
                self._due.set(name, _batched(due) if due - now > _FAR_OFF else due)
            elif (until := self._holds.until(source)) and times.parse(until) > now:
                self._due.set(name, times.parse(until))
                self._held.add(name)
            else:
                yield source, past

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
            self._due.set(source, times.now() + _RETRY_AFTER if result.status == "unmade" else _AT_ONCE)
            # A check that began before the clock was set back is made again.
            if result.status not in ("unmade", "stale") and result.checked_at <= now:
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
            self._due.set(request.source.id, now + _RETRY_AFTER)
            self.retries += 1


def _batched(due: datetime) -> datetime:
    return due + timedelta(seconds=-due.timestamp() % _BATCH_SECONDS)
