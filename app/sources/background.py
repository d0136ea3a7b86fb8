"""Checks and searches that go on after the request that began them has been answered."""

import logging
import secrets
from collections.abc import Callable, Sequence
from threading import Event, Lock, Thread
from typing import Generic, TypeVar

from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.events.errors import NotFoundError, WatchlineError
from watchline.events.sources import Source

logger = logging.getLogger(__name__)

T = TypeVar("T")

Work = Callable[[Callable[[int, int], None]], list[T]]
"""Checks the sources. It calls its argument with the number that are done and the total."""


class RunningTask(Generic[T]):
    def __init__(self, sources: Sequence[Source]) -> None:
        self.id = secrets.token_hex(8)
        self.sources = sources
        self.started = times.now()
        self.checked = 0
        self.results: list[T] = []
        self.error = ""
        """Why the sources could not be checked at all."""
        self._finished = Event()

    def wait(self, seconds: float = 0) -> bool:
        """Wait up to `seconds`, and return whether the task has finished."""
        return self._finished.wait(seconds)

    def run(self, work: Work[T]) -> None:
        try:
            self.results = work(lambda done, total: setattr(self, "checked", done))
        except WatchlineError as error:
            self.error = str(error)
        except Exception:
            logger.exception("a check failed")
            self.error = "the check failed; see the server's log"
        finally:
            self._finished.set()


RunningCheck = RunningTask[CheckResult]


class BackgroundTasks(Generic[T]):
    def __init__(self, kept: int, forgotten: str) -> None:
        """`kept` is how many finished tasks can still be looked up, and `forgotten` is the error for any other."""
        self._kept, self._forgotten = kept, forgotten
        self._tasks: dict[str, RunningTask[T]] = {}
        self._lock = Lock()

    def start(self, sources: Sequence[Source], work: Work[T]) -> RunningTask[T]:
        """Start the work on a thread. If a task for the same sources is still running, return that task instead."""
        with self._lock:
            if same := next((one for one in self._tasks.values() if one.sources == sources and not one.wait()), None):
                return same
            for old in [one for one in self._tasks.values() if one.wait()][: -self._kept]:
                del self._tasks[old.id]
            task = RunningTask[T](sources)
            self._tasks[task.id] = task
        # A daemon thread, so that a slow source cannot keep the server from stopping. The log sees that as a crash.
        Thread(target=task.run, args=(work,), name="check", daemon=True).start()
        return task

    def get(self, task_id: str) -> RunningTask[T]:
        if not (task := self._tasks.get(task_id)):
            raise NotFoundError(self._forgotten)
        return task
