"""The wait of a report or a digest in `serve`, so that it has what the checks under way will find."""

import time
from collections.abc import Container

from watchline.app.engine.serve_plan import ServePlan
from watchline.projections.read_model import Store

_CHECK_WAIT_SECONDS = 120
"""How long it waits for the checks that were under way when it fell due."""
_CONSUMER_WAIT_SECONDS = 10
"""How long it waits for the consumers."""


class WaitForChecks:
    def __init__(self, plan: ServePlan, store: Store) -> None:
        self._plan = plan
        self._store = store
        self._awaited: tuple[float, dict[str, str | None]] | None = None

    def is_over(self, listed: Container[str]) -> bool:
        """The first call begins the wait. `listed` has the ids of the sources that are still watched."""
        plan = self._plan
        if self._awaited is None:
            self._awaited = (time.monotonic(), {name: plan.checked.get(name) for name in plan.under_way})
        since, awaited = self._awaited
        unanswered = any(plan.checked.get(name) == before for name, before in awaited.items() if name in listed)
        waited = time.monotonic() - since
        return not (unanswered and waited < _CHECK_WAIT_SECONDS) and not (
            waited < _CONSUMER_WAIT_SECONDS and self._store.read(lambda state: state.work.consumers_behind())
        )

    def end(self) -> None:
        self._awaited = None
