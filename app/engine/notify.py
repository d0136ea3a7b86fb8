"""Telling routes and subscribers what a local command has recorded."""

from functools import partial

from watchline.app.config.settings import Settings
from watchline.app.engine.heartbeat import is_serving
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.errors import TransportError
from watchline.projections.read_model import Store


def publish_events(workspace: Workspace, settings: Settings, store: Store, redis_url: str | None) -> None:
    _announce(settings, store, redis_url)
    if (routes := settings.route) and not is_serving(workspace):
        from watchline.app.engine.local_delivery import DeliveryWorkers

        deliveries = DeliveryWorkers(workspace, Recorder(store))
        deliveries.finish(routes, partial(deliveries.step, routes))
        _announce(settings, store, redis_url)


def _announce(settings: Settings, store: Store, redis_url: str | None) -> None:
    if not redis_url:
        return
    from watchline.app.subscriptions.broadcast import Broadcast
    from watchline.broker.streams import Streams

    try:
        with Streams.at(redis_url, settings.namespace) as streams, streams.errors():
            Broadcast(streams, store, settings.redis.keep_events).publish()
    except TransportError as error:
        raise TransportError(f"{error}. The events are in the log, and are published once Redis is back") from None
