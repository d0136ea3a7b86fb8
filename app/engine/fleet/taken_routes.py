"""The fleet's deliveries, made by `serve` while Redis cannot be used."""

import logging
import time
from collections.abc import Sequence
from threading import Event

from watchline.app.engine.fleet.takeover import PUT_OFF, next_wait
from watchline.app.engine.local_delivery import DeliveryWorkers
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.messages import Batch
from watchline.consumers.delivery.routes import Route
from watchline.consumers.delivery.sending import delivered, failed, send
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.errors import DeliveryError

logger = logging.getLogger(__name__)


class TakenRoutes(DeliveryWorkers):
    """The delivery workers for the fleet's routes. A route that fails here is put off, and nothing is recorded."""

    def __init__(self, workspace: Workspace, recorder: Recorder) -> None:
        super().__init__(workspace, recorder)
        self.ending = Event()
        self.put_off: dict[str, tuple[float, float]] = {}
        """By route: when it failed, and its wait in seconds."""

    def step(self, routes: Sequence[Route]) -> None:
        # A busy thread may put its route off at any moment, so find the busy ones before reading `put_off`.
        busy, now = self.threads.busy(), time.monotonic()
        super().step([one for one in routes if one.name not in busy and sum(self.put_off.get(one.name, ())) <= now])

    def _deliver(self, route: Route) -> None:
        _, waited = self.put_off.get(route.name, (0, 0.0))
        has_failed = True  # This covers a failure to record too, so that the disk is not retried in a tight loop.
        try:
            self._record(route)
            while batch := self._next_batch(route):
                if errors := self._send_batch(batch):
                    if not waited:
                        logger.warning(PUT_OFF, f"route {route.name}", errors[0])
                    return
                if self.ending.is_set():
                    break
            has_failed = False
        finally:
            if has_failed:
                self.put_off[route.name] = time.monotonic(), next_wait(waited)
            else:
                self.put_off.pop(route.name, None)

    def _send_batch(self, batch: Batch) -> list[DeliveryError]:
        """Send a batch, and return its errors. Go on after the first, so one bad message cannot block the rest."""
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
                self._keep(route, failed(route, message, batch.streak + 1, error))
                break
            self._keep(route, delivered(route, message, answer))
        return errors
