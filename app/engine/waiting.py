"""In `serve`, a report or a digest waits for the checks under way, so that it includes what they find."""

import time

from watchline.app.engine.serve_plan import ServePlan
from watchline.projections.read_model import Store

_CHECK_WAIT_SECONDS = 120
"""The longest wait for the checks that were under way when the report or digest fell due."""
_CONSUMER_WAIT_SECONDS = 10
"""The longest wait for the consumers."""


class WaitForChecks:
    def __init__(self, plan: ServePlan, store: Store) -> None:
        self._plan = plan
        self._store = store
        self._awaited: tuple[float, dict[str, str | None]] | None = None
        self._is_asking = False

    def is_over(self) -> bool:
        """Whether the wait is over. The first call starts it. It covers due sources that were not yet requested too."""
        plan = self._plan
        if self._awaited is None:
            self._awaited, self._is_asking = (time.monotonic(), {}), True
        since, awaited = self._awaited
        if self._is_asking:
            awaited.update({name: plan.checked.get(name) for name in plan.under_way if name not in awaited})
            self._is_asking = plan.is_behind
        unanswered = self._is_asking or any(
            plan.checked.get(name) == before for name, before in awaited.items() if name in plan.sources
        )
        waited = time.monotonic() - since
        return not (unanswered and waited < _CHECK_WAIT_SECONDS) and not (
            waited < _CONSUMER_WAIT_SECONDS and self._store.read(lambda state: state.work.consumers_behind())
        )

    def end(self) -> None:
        self._awaited = None
