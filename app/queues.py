"""Opening the application's queue: the local one, or the one on Redis."""

import logging
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from threading import Event

from watchline.app.application import Watchline
from watchline.app.engine.local_checks import LocalChecks, ThreadedChecks
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.engine.scheduler import CheckQueue
from watchline.producers.http.spacing import LocalSpacing
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_FLEET = "watchline.app.engine.fleet"
"""This package's queues are loaded by name, so that a process without Redis never imports `redis` and `rq`."""


def queue_for_run(app: Watchline) -> AbstractContextManager[CheckQueue]:
    if app.streams:
        return _on_redis("redis_queue:for_run", app)
    checks = LocalChecks(app.workspace, app.recorder, LocalSpacing())
    return nullcontext(LocalQueue(app.configuration, app.recorder, checks))


def queue_for_serve(app: Watchline, stop: Event) -> AbstractContextManager[CheckQueue]:
    if app.streams:
        return _on_redis("serve_queue:for_serve", app, stop)
    logger.info("serving %s in one process, with no Redis", counted(len(app.configuration.sources), "source"))
    checks = ThreadedChecks(app.workspace, app.recorder, LocalSpacing(), stop)
    return nullcontext(LocalQueue(app.configuration, app.recorder, checks))


def _on_redis(opener: str, app: Watchline, *more: Event) -> AbstractContextManager[CheckQueue]:
    open_queue = resolve_name(f"{_FLEET}.{opener}")
    queue: AbstractContextManager[CheckQueue] = open_queue(
        app.workspace, app.configuration, app.recorder, app.streams, *more
    )
    return queue
