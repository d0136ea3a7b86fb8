"""What the log's host does for a fleet: it records the inbox, and publishes events, rules and deliveries."""

from functools import partial

from redis import ResponseError

from watchline.app.config.settings import Configuration
from watchline.app.engine.fleet.deliverer import deliveries_stream, routes_key
from watchline.app.engine.fleet.inbox_consumer import InboxConsumer
from watchline.app.subscriptions.broadcast import Broadcast
from watchline.broker.streams import Streams
from watchline.consumers.delivery.messages import due_batch
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times


class Coordinator:
    def __init__(self, streams: Streams, recorder: Recorder, config: Configuration) -> None:
        self._streams = streams
        self._store = recorder.store
        self.broadcast = Broadcast(streams, recorder.store, config.settings.redis.keep_events)
        self._inbox_consumer = InboxConsumer(streams, recorder, self.broadcast.relay)
        self._rules = config.rules.model_dump_json(exclude_defaults=True).encode()
        self._routes = [route for route in config.settings.route if not route.is_local]

    def step(self, wait: float = 0, *, deliver: bool) -> None:
        try:
            self._step(wait, deliver)
        except ResponseError as error:
            if self._streams.make_room(error):
                self._inbox_consumer.drain()
            raise

    def _step(self, wait: float, deliver: bool) -> None:
        streams = self._streams
        # Check these at every step: Redis may have been flushed, or replaced by another server.
        self.broadcast.bind()
        if streams.redis.get(streams.rules) != self._rules:
            streams.redis.set(streams.rules, self._rules)
        if deliver:
            self._list_routes()
        # A route has one batch at a time in its stream. The batch is deleted only after its results reach the inbox.
        routes = self._routes if deliver else []
        idle = [route for route in routes if not streams.length(deliveries_stream(streams, route.name))]
        self._inbox_consumer.step(wait)
        self.broadcast.sync_groups()
        for route in idle:
            if batch := self._store.read(partial(due_batch, route, times.stamp(times.now()))):
                entry = {"batch": batch.model_dump_json(exclude_defaults=True), "offered_at": streams.now()}
                streams.add(deliveries_stream(streams, route.name), [entry])

    def _list_routes(self) -> None:
        """Publish the routes. An edited or removed route's batch is withdrawn, as it names the old receiver."""
        streams = self._streams
        wanted = {route.name: route.model_dump_json(exclude_defaults=True) for route in self._routes}
        listed = {name.decode(): route.decode() for name, route in streams.redis.hgetall(routes_key(streams)).items()}
        if listed != wanted:
            changed = (deliveries_stream(streams, name) for name in listed if listed[name] != wanted.get(name))
            pipeline = streams.redis.pipeline().delete(routes_key(streams), *changed)
            (pipeline.hset(routes_key(streams), mapping=wanted) if wanted else pipeline).execute()
