"""The router as `serve` runs it: on a thread, because stories may wait for the model, and checks must not."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from watchline.app.config.settings import Configuration
from watchline.app.routing.pacing import Pacing
from watchline.app.routing.router import Router
from watchline.app.workspace import Workspace
from watchline.events.item_events import ItemClassified
from watchline.projections.read_model import Store

_QUICK_SECONDS = 0.02
"""`serve` waits this long for a turn. Most end sooner, so their alerts are delivered in the same step."""
_STUCK_SECONDS = 300
"""After this long, `serve` blocks until the turn ends, so that its pings and `/readyz` show that something is wrong."""


class ServeRouter:
    """Routes in turns, each one pass over the new items. A turn's error is raised by the method that ends the turn."""

    def __init__(self, workspace: Workspace, store: Store, config: Configuration) -> None:
        self._store = store
        self._router, self._pacing = Router(workspace, store, config), Pacing()
        self._thread = ThreadPoolExecutor(1, "router")
        self._turn: Future[None] | None = None
        self._stuck_at = 0.0
        self._has_failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the thread. Items that the last turn did not route stay undecided in the log, for the next start."""
        self._thread.shutdown()

    def route_alerts(self) -> None:
        """Begin a turn, unless one is under way."""
        if self._turn and not self._turn.done() and time.monotonic() < self._stuck_at:
            return
        self.end_turn()
        self._turn, self._stuck_at = self._thread.submit(self._take_turn), time.monotonic() + _STUCK_SECONDS
        # After a failure, wait for the outcome. Otherwise a full disk would seem fixed at every other step.
        if self._has_failed or wait([self._turn], _QUICK_SECONDS).done:
            self.end_turn()

    def end_turn(self) -> None:
        """Wait for the turn that is under way, if any."""
        if turn := self._turn:
            self._turn, self._has_failed = None, bool(turn.exception())
            turn.result()

    def configure(self, config: Configuration) -> None:
        """Use a new configuration. Call `end_turn` before recording the new routes in the log."""
        self._router.configure(config)

    def has_due_digests(self) -> bool:
        return bool(self._router.due_digests())

    def make_digests(self) -> None:
        self.end_turn()
        self._router.make_digests()

    def _take_turn(self) -> None:
        self._pacing.observe(self._store.read(lambda state: state.log.last_of(ItemClassified)), time.monotonic())
        self._pacing.note(self._router.route_alerts(self._pacing.already_sent))
