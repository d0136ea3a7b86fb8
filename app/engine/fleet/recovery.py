"""When `serve` may go back to Redis after an outage."""

import time
from collections.abc import Callable
from threading import Event, Thread

from watchline.events.errors import TransportError

STEADY_SECONDS = 5.0
"""For how long Redis must work before it is relied on again. The fleet reconnects meanwhile."""
_LONGEST_STEADY_SECONDS = 300.0
_RELAPSE_SECONDS = 60.0
_RETRY_SECONDS = 0.5


def steady_seconds(last: float, worked_for: float) -> float:
    """How long Redis must work before it is used again. That doubles if Redis failed soon after its last return."""
    is_relapse = last and worked_for < max(_RELAPSE_SECONDS, last)
    return min(2 * last, _LONGEST_STEADY_SECONDS) if is_relapse else STEADY_SECONDS


class Recovery:
    """Retries Redis on a thread, so that a hung Redis delays no check."""

    def __init__(self, attempt: Callable[[], None], steady: float) -> None:
        self._attempt = attempt
        self._steady = steady
        self._is_steady = False
        self._error: Exception | None = None
        self._ending = Event()
        self._thread = Thread(target=self._keep_trying, daemon=True)
        self._thread.start()

    def is_done(self) -> bool:
        """Whether Redis has worked for long enough. Raises any error but an outage, such as a full disk."""
        if error := self._error:
            self._error = None
            raise error
        return self._is_steady

    def end(self) -> None:
        self._ending.set()
        self._thread.join()

    def _keep_trying(self) -> None:
        since = None
        while not self._ending.is_set():
            try:
                self._attempt()
            except Exception as error:
                since, self._error = None, None if isinstance(error, TransportError) else error
            else:
                since = since or time.monotonic()
                if time.monotonic() - since >= self._steady:
                    self._is_steady = True
                    return
            self._ending.wait(_RETRY_SECONDS)
