"""A subscription's events: from Redis if there is one, else from the log."""

import logging
import threading
from collections.abc import Generator
from contextlib import closing
from functools import partial

from watchline.app.application import Watchline
from watchline.app.ops.log_filter import Event, event_of, last_position
from watchline.app.subscriptions.from_log import from_log, lock_name
from watchline.app.subscriptions.from_redis import from_redis
from watchline.app.subscriptions.subscription import Subscription, unseen_types
from watchline.events.errors import UsageError

logger = logging.getLogger(__name__)


def start_position(start: int | None) -> int | None:
    """Validate a position given by the user. Both 0 and 1 mean the beginning."""
    if start is not None and not 0 <= start < 2**62:
        raise UsageError(f"{start} is not a position to start from; they count from 1")
    return None if start is None else max(start, 1)


def subscribed_events(
    app: Watchline, subscription: Subscription, *, follow: bool, start: int | None, stop: threading.Event
) -> Generator[Event, None, None]:
    """Yield the subscription's events. An event counts as handled once the next is requested."""
    store, has_log = app.writable_store, app.workspace.has_log()
    # A position past the end, once saved as the group's cursor, would silently skip every event up to it.
    if start and (has_log or not app.redis_url) and start > (last := last_position(app.store)) + 1:
        raise UsageError(f"position {start} is past the end of the log; to start from now, give {last + 1}")
    if streams := app.streams:
        host = app.broadcast if has_log else None
        lines = from_redis(streams, host, subscription, follow=follow, start=start, stop=stop)
    else:
        # A workspace that has not been run yet will have a log. Any other folder without one is a mistake.
        if not (app.workspace.whitelist.exists() or app.workspace.settings.exists()):
            store = app.existing_store()
        lock = app.workspace.lock(lock_name(subscription))
        lines = from_log(lock, store, subscription, follow=follow, start=start, stop=stop)
    if subscription.has_custom and (has_log or not app.redis_url):
        for warning in app.read(partial(unseen_types, subscription.type)):
            logger.warning("%s", warning)
    with closing(lines):
        yield from filter(None, (event_of(position, line) for position, line in lines))
