"""The features' background tasks. `run` does them after its report, and `serve` on a separate thread."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Thread

from watchline import plugins
from watchline.app.application import Watchline
from watchline.app.config.settings import Settings

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 15
_PAUSE_AFTER_FAILURE_SECONDS = 3600


@dataclass(frozen=True)
class BackgroundWork:
    """The argument of each task. A task must be cheap when it has nothing to do, and end soon after `stop` is set."""

    app: Watchline
    settings: Settings
    is_serving: bool = False
    stop: Event = field(default_factory=Event)
    progress: Callable[[int, int], None] = lambda done, total: None

    def do(self) -> bool:
        """Run every task, and return whether all succeeded. A failure is only logged, as nothing depends on a task."""
        went_well = True
        for task in plugins.declared("background", "TASKS"):
            try:
                task(self)
            except Exception as error:
                logger.warning("could not %s, and will try again later: %s", task.__name__.replace("_", " "), error)
                went_well = False
        return went_well


@contextmanager
def work_in_background(app: Watchline, settings: Callable[[], Settings], stop: Event) -> Iterator[None]:
    """Run the tasks repeatedly on a thread during the block. Leaving the block sets `stop`."""

    def repeat() -> None:
        while not stop.is_set():
            went_well = BackgroundWork(app, settings(), is_serving=True, stop=stop).do()
            stop.wait(_PAUSE_SECONDS if went_well else _PAUSE_AFTER_FAILURE_SECONDS)

    (thread := Thread(target=repeat, name="background")).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
