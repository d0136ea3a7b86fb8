"""Threads for work that waits on other systems, so that a slow source or a dead route holds up nothing else."""

import logging
import threading
from collections.abc import Callable, Hashable

from watchline.events.errors import WatchlineError

logger = logging.getLogger(__name__)


class Threads:
    def __init__(self) -> None:
        self._threads: dict[Hashable, threading.Thread] = {}
        self._last_error = ""

    def busy(self) -> set[Hashable]:
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        return set(self._threads)

    def start(self, name: Hashable, work: Callable[[], object]) -> None:
        """Run `work` on a thread. A WatchlineError is only logged, since unfinished work stays pending in the log."""

        def guarded() -> None:
            try:
                work()
            except WatchlineError as error:
                if str(error) != self._last_error:
                    logger.warning("%s", error)
                self._last_error = str(error)

        self._threads[name] = threading.Thread(target=guarded, daemon=True)
        self._threads[name].start()

    def join(self, *names: Hashable) -> None:
        """Wait for the named threads, or for all if none is named."""
        for name, thread in list(self._threads.items()):
            if name in names or not names:
                thread.join()
