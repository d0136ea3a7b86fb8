"""The plan of `run`: every source is due at once, and only once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from watchline.app.config.settings import LONGEST_TRUST_IN_304, Configuration
from watchline.app.engine.holds import HostHolds
from watchline.consumers.recorder.clock import trusted
from watchline.consumers.recorder.listings import listings
from watchline.events import times
from watchline.events.checks import CheckResult, Request, RunOptions
from watchline.events.hosts import held_reason
from watchline.events.source_events import PAUSED, paused_reason
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.store.runner import Progress

_MAX_STALE = 5
_MANY = 100
"""In a run of more sources than this, when one is due for a full fetch, all get one.

Otherwise the list of those that got one would be long.
"""


class RunPlan:
    def __init__(
        self,
        config: Configuration,
        sources: Sequence[Source],
        options: RunOptions,
        progress: Progress = lambda done, total: None,
        *,
        whole: bool = False,
    ) -> None:
        """With `whole`, every document is fetched in full, so no source can answer "not modified"."""
        self._config = config
        self._sources = [source for source in sources if not source.is_push]
        self._options = options
        self._progress = progress
        self._whole = whole
        self._due = {source.id for source in self._sources}
        self._under_way: set[str] = set()
        self._overtaken: set[str] = set()
        """Sources whose check was stale. They are due again together, once nothing is under way."""
        self._times_stale: Counter[str] = Counter()
        self._results: dict[str, CheckResult] = {}

    @property
    def is_done(self) -> bool:
        return not (self._due or self._under_way or self._overtaken)

    def results(self) -> list[CheckResult]:
        return [self._results[source.id] for source in self._sources]

    def take_due(self, now: datetime, state: ReadModel) -> list[Request]:
        if not self._due and not self._under_way:
            self._due, self._overtaken = self._overtaken, set()
        if not self._due:
            return []
        due = [source for source in self._sources if source.id in self._due]
        requests, held = requests_for(self._config, due, self._options, state)
        self._due.clear()
        self._under_way.update(request.source.id for request in requests)
        self.received(held)
        return [request.model_copy(update={"whole": True}) for request in requests] if self._whole else requests

    def received(self, results: Iterable[CheckResult]) -> None:
        for result in results:
            source = result.source_id
            self._under_way.discard(source)
            self._results[source] = result
            # The check that overtook this one found what is new, but did not apply --since or --refresh.
            if self._options and result.status == "stale":
                self._times_stale[source] += 1
                if self._times_stale[source] < _MAX_STALE:
                    self._overtaken.add(source)
                else:
                    reason = "other checks kept overtaking this one; run again"
                    self._results[source] = result.model_copy(update={"outcome": "hold", "reason": reason})
        self._progress(len(self._results), len(self._sources))

    def retry(self, requests: Iterable[Request], now: datetime) -> None:
        for request in requests:
            self._under_way.discard(request.source.id)
            self._due.add(request.source.id)


def requests_for(
    config: Configuration, sources: Sequence[Source], options: RunOptions, state: ReadModel
) -> tuple[list[Request], list[CheckResult]]:
    """The requests for these sources, and a result for each that is paused or whose host has sent a `Retry-After`."""
    logged, now = {source.id: source for source in state.sources.all()}, times.stamp(times.now())
    known = {source.id: trusted(state, source, logged.get(source.id), now) for source in config.sources}
    holds, requests, held = HostHolds(config.sources, known), [], []
    paused = paused_ids(state, config.sources)
    fetched = (source for source in sources if not source.is_push)
    for source in sorted(fetched, key=lambda source: holds.sort_key(source, known[source.id])):
        request = config.request(source, known[source.id], options, log=state)
        if source.id in paused:
            held.append(CheckResult.unmade(request, PAUSED, paused_reason(source.id)))
        elif (until := holds.until(source)) > now:
            held.append(CheckResult.unmade(request, "ratelimited", held_reason(until)))
        else:
            requests.append(request)
    if len(requests) > _MANY and any(one.whole and _was_trusted(known[one.source.id]) for one in requests):
        requests = [request.model_copy(update={"whole": True}) for request in requests]
    return requests, held


def _was_trusted(past: SourceState) -> bool:
    """Whether a 304 was still trusted at the source's last check, allowing a minute for a check that began late."""
    if past.failures or not (past.checked_at and past.read_at):
        return False
    return times.parse(past.checked_at) - times.parse(past.read_at) <= LONGEST_TRUST_IN_304 + timedelta(minutes=1)


def paused_ids(state: ReadModel, listed: Sequence[Source]) -> set[str]:
    """The configured ids of paused sources. A dry run records no rename, so the log may still use a former id."""
    if not (paused := state.sources.paused()):
        return paused
    now = {one.renamed_from: one.source_id for one in listings(state.sources.listings(), listed) if one.renamed_from}
    return {now.get(name, name) for name in paused if name in now or name not in now.values()}
