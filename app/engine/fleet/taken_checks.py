"""The fleet's checks, made by `serve` while Redis cannot be used.

A failed check is recorded only if `serve` has already read that source successfully, or the host sent a `Retry-After`.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence

from watchline.app.engine.fleet.takeover import PUT_OFF, next_wait
from watchline.app.engine.scheduler import Finished
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import Check, CheckResult, Failed, Request
from watchline.events.sources import Source

logger = logging.getLogger(__name__)


class TakenChecks(Recorder):
    """Records the checks that `serve` makes itself, except the failures of checks that it took over from the fleet."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder.store)
        self._recorder = recorder
        self._taken: dict[str, Request] = {}
        """By check id: the requests taken over from the fleet whose failure will not be recorded."""
        self._read_here: dict[str, Source] = {}
        """By source id: the sources that this host has read in the fleet's place, as they were configured then."""
        self.put_off: dict[str, tuple[Request, float]] = {}
        """By source id: the request that was put off, and its wait in seconds."""

    def take(self, requests: Iterable[Request]) -> None:
        for request in requests:
            if not request.source.is_local and self._read_here.get(request.source.id) != request.source:
                self._taken[request.check_id] = request

    def forget(self, requests: Iterable[Request]) -> None:
        for request in requests:
            self._taken.pop(request.check_id, None)

    def record_checks(self, checks: Sequence[Check]) -> list[CheckResult]:
        """A failure with a `Retry-After` is always recorded: the host sent it, and the workers must obey it too."""
        spared = {
            check.check_id: CheckResult.unmade(request, failure.outcome, failure.reason)
            for check in checks
            if isinstance(failure := check.result, Failed)
            and not failure.retry_at
            and (request := self._taken.get(check.check_id))
        }
        recorded = self._recorder.record_checks([check for check in checks if check.check_id not in spared])
        return [*recorded, *spared.values()]

    def sorted_out(self, finished: Finished, *, has_fleet: bool) -> Iterator[Finished]:
        """Turn each unrecorded failure into a request to repeat: after a wait, or at once if the fleet is back."""
        results = []
        for result in finished.results:
            request = self._taken.pop(result.check_id, None)
            _, waited = self.put_off.pop(result.source_id, (None, 0.0))
            if not request or result.status != "unmade":
                results.append(result)
                if request and result.succeeded and result.status != "stale":
                    self._read_here[result.source_id] = request.source
            elif has_fleet:
                yield Finished(withdrawn=[request])
            else:
                if not waited:
                    logger.warning(PUT_OFF, result.source_id, result.reason)
                self.put_off[result.source_id] = request, (wait := next_wait(waited))
                yield Finished(withdrawn=[request], wait=wait)
        self.forget(finished.lost)
        yield Finished(results, finished.lost)

    def release(self) -> list[Request]:
        """Remove and return the requests that were put off, except those whose source is being checked again."""
        under_way = {request.source.id for request in self._taken.values()}
        put_off, self.put_off = self.put_off, {}
        return [request for name, (request, _) in put_off.items() if name not in under_way]
