"""The fleet's checks and deliveries, made by `serve` while Redis cannot be used.

This host may lack a secret, a program or a network that the fleet has. So a failure here proves nothing about the
source or the route, and is not recorded: the work is put off. Once this host has read a source, its failures count.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from threading import Event

from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.engine.scheduler import Finished
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.messages import Batch
from watchline.consumers.delivery.routes import Route
from watchline.consumers.delivery.sending import delivered, failed, send
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.checks import Check, CheckResult, Failed, Request
from watchline.events.errors import DeliveryError
from watchline.events.sources import Source

logger = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 5.0
_LONGEST_WAIT_SECONDS = 900.0
_PUT_OFF = "%s: %s. That is not recorded, since the fleet may succeed; it is tried again here, and when Redis is back"


def _next_wait(last: float) -> float:
    return min(4 * last or FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)


class TakenChecks(Recorder):
    """The recorder of the checks that `serve` makes itself. It leaves out the failures of those that it took over."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder.store)
        self._recorder = recorder
        self._taken: dict[str, Request] = {}
        """By check id."""
        self._read_here: dict[str, Source] = {}
        """By id: the sources that this host has read in the fleet's place, as they were then listed."""
        self.put_off: dict[str, tuple[Request, float]] = {}
        """By source: its latest request, and the seconds that it was then to wait."""

    def take(self, requests: Iterable[Request]) -> None:
        for request in requests:
            if not request.source.is_local and self._read_here.get(request.source.id) != request.source:
                self._taken[request.check_id] = request

    def forget(self, requests: Iterable[Request]) -> None:
        for request in requests:
            self._taken.pop(request.check_id, None)

    def record_checks(self, checks: Sequence[Check]) -> list[CheckResult]:
        """A `Retry-After` is recorded: it is the host's own word, and must hold the workers too."""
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
        """Turn each failure that was left out into a request to make again: later, or at once by the fleet."""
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
                    logger.warning(_PUT_OFF, result.source_id, result.reason)
                self.put_off[result.source_id] = request, (wait := _next_wait(waited))
                yield Finished(withdrawn=[request], wait=wait)
        self.forget(finished.lost)
        yield Finished(results, finished.lost)

    def release(self) -> list[Request]:
        """The requests that were put off, but for those whose source is being tried again."""
        under_way = {request.source.id for request in self._taken.values()}
        put_off, self.put_off = self.put_off, {}
        return [request for name, (request, _) in put_off.items() if name not in under_way]


class TakenRoutes(DeliveryWorkers):
    """The delivery workers for the fleet's routes. A route that fails here is put off, and nothing is recorded."""

    def __init__(self, workspace: Workspace, recorder: Recorder) -> None:
        super().__init__(workspace, recorder)
        self.ending = Event()
        self.put_off: dict[str, tuple[float, float]] = {}
        """By route: when it failed, and the seconds that it then waits."""

    def step(self, routes: Sequence[Route]) -> None:
        # A busy thread may put its route off at any moment, so look for those first.
        busy, now = self.threads.busy(), time.monotonic()
        super().step([one for one in routes if one.name not in busy and sum(self.put_off.get(one.name, ())) <= now])

    def _deliver(self, route: Route) -> None:
        _, waited = self.put_off.get(route.name, (0, 0.0))
        has_failed = True  # Also if a result cannot be recorded: its message must not be sent in a tight loop.
        try:
            while batch := self._next_batch(route):
                if errors := self._send_batch(batch):
                    if not waited:
                        logger.warning(_PUT_OFF, f"route {route.name}", errors[0])
                    return
                if self.ending.is_set():
                    break
            has_failed = False
        finally:
            if has_failed:
                self.put_off[route.name] = time.monotonic(), _next_wait(waited)
            else:
                self.put_off.pop(route.name, None)

    def _send_batch(self, batch: Batch) -> list[DeliveryError]:
        """It goes on after one failure, so that a message that is always refused does not block the rest."""
        route = batch.route
        errors: list[DeliveryError] = []
        for message in batch.messages:
            if self.ending.is_set() or len(errors) > 1:
                break
            try:
                answer = send(route, message, self._workspace.root)
            except DeliveryError as error:
                if not (error.reached or error.retry_after):
                    errors.append(error)
                    continue
                # The receiver was reached, and the next attempt must know who has the message and how long to wait.
                logger.warning("route %s: event %d: %s", route.name, message.cause, error)
                self._recorder.record_results([failed(route, message, batch.streak + 1, error)])
                break
            self._recorder.record_results([delivered(route, message, answer)])
        return errors
