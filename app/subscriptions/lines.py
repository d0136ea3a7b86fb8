"""Where a subscription is read from: Redis if there is one, else the log."""

from collections.abc import Generator
from contextlib import ExitStack
from threading import Event

from watchline.app.subscriptions.from_log import from_log
from watchline.app.subscriptions.subscription import Subscription
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError


def subscription_lines(
    workspace: Workspace,
    redis_url: str | None,
    subscription: Subscription,
    *,
    follow: bool,
    start: int | None,
    stop: Event,
) -> Generator[tuple[int, bytes], None, None]:
    if start and (workspace.log.exists() or not redis_url):
        with workspace.store_so_far() as store:
            # Saved as the group's place, it would silently pass over all that is written up to there.
            if start > (last := store.read(lambda state: state.log.position)) + 1:
                raise UsageError(f"position {start} is past the end of the log; to start from now, give {last + 1}")
    if not redis_url:
        # A workspace that has not run yet will have a log; any other folder is a mistake.
        with (
            workspace.store()
            if workspace.whitelist.exists() or workspace.settings.exists()
            else workspace.existing_store() as store
        ):
            yield from from_log(workspace, store, subscription, follow=follow, start=start, stop=stop)
        return
    from watchline.app.config.settings import load_settings
    from watchline.app.subscriptions.broadcast import Broadcast
    from watchline.app.subscriptions.from_redis import from_redis
    from watchline.broker.streams import Streams

    settings = load_settings(workspace)
    with Streams.at(redis_url, settings.namespace) as streams, ExitStack() as stack:
        host = None
        if workspace.log.exists():
            host = Broadcast(streams, stack.enter_context(workspace.store()), settings.redis.keep_events)
        yield from from_redis(streams, host, subscription, follow=follow, start=start, stop=stop)
