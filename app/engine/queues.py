"""Opening the queue that a command was asked to use."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from watchline.app.config.settings import Configuration
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.engine.scheduler import WorkQueue
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.producers.http.spacing import LocalSpacing


@contextmanager
def open_queue(
    workspace: Workspace, config: Configuration, recorder: Recorder, redis_url: str | None, stop: Event | None = None
) -> Iterator[WorkQueue]:
    """`stop` is given by a process that runs until it is told to stop, as `serve` does."""
    if not redis_url:
        yield LocalQueue(workspace, config, recorder, LocalSpacing(), stop)
        return
    # Imported here, so that a run without Redis does not wait for redis and rq to load.
    from watchline.app.engine.fleet.redis_queue import open_redis_queue

    with open_redis_queue(workspace, config, recorder, redis_url, stop) as queue:
        yield queue
