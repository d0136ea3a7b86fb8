"""Checks that go on after the request that began them has been answered."""

import logging
import secrets
from collections.abc import Callable, Sequence
from threading import Event, Lock, Thread

from watchline.events.checks import CheckResult
from watchline.events.errors import NotFoundError, WatchlineError
from watchline.events.sources import Source

logger = logging.getLogger(__name__)

_KEPT = 50
"""How many finished checks can still be looked up."""

Work = Callable[[Callable[[int, int], None]], list[CheckResult]]
"""Checks the sources, and tells its argument how many are done, and of how many."""


class RunningCheck:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.id = secrets.token_hex(8)
        self.sources = sources
        self.checked = 0
        self.results: list[CheckResult] = []
        self.error = ""
        """Why the sources could not be checked at all."""
        self._finished = Event()

    def wait(self, seconds: float = 0) -> bool:
        """Whether it has finished, by the end of that time."""
        return self._finished.wait(seconds)

    def run(self, work: Work) -> None:
        try:
            self.results = work(lambda done, total: setattr(self, "checked", done))
        except WatchlineError as error:
            self.error = str(error)
        except Exception:
            logger.exception("a check failed")
            self.error = "the check failed; see the server's log"
        finally:
            self._finished.set()


class BackgroundChecks:
    def __init__(self) -> None:
        self._checks: dict[str, RunningCheck] = {}
        self._lock = Lock()

    def start(self, sources: Sequence[Source], work: Work) -> RunningCheck:
        """Asking again for sources that are being checked joins that check."""
        with self._lock:
            if same := next((one for one in self._checks.values() if one.sources == sources and not one.wait()), None):
                return same
            for old in [one for one in self._checks.values() if one.wait()][:-_KEPT]:
                del self._checks[old.id]
            check = RunningCheck(sources)
            self._checks[check.id] = check
        # A daemon, so that a slow source cannot keep the server from stopping. To the log, that is a crash.
        Thread(target=check.run, args=(work,), name="check", daemon=True).start()
        return check

    def get(self, check_id: str) -> RunningCheck:
        if not (check := self._checks.get(check_id)):
            raise NotFoundError("that check is no longer known; each source's page shows how its last check went")
        return check
