"""Delivery from any host: batches arrive complete on a stream for each route, and results go to the inbox."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from threading import Event

from pydantic import ValidationError

from watchline.app.engine.fleet.gatekeeper import Gatekeeper
from watchline.app.engine.threads import Threads
from watchline.broker.groups import Group, StreamEntry
from watchline.broker.inbox import send_results
from watchline.broker.outages import Outages
from watchline.broker.streams import Streams
from watchline.consumers.delivery.messages import Batch
from watchline.consumers.delivery.sending import failed, send_batch
from watchline.events.checks import Result
from watchline.events.errors import DeliveryError

logger = logging.getLogger(__name__)

OFFER_SECONDS = 6.0
"""A deliverer drops an older batch, since the log's host may have sent it itself. What is pending is offered again."""


def deliveries_stream(streams: Streams, route: str) -> str:
    return streams.key(f"deliveries:{route}")


def routes_key(streams: Streams) -> str:
    return streams.key("routes")


class Deliverer:
    def __init__(self, streams: Streams, name: str, gatekeeper: Gatekeeper, stop: Event) -> None:
        self._gatekeeper = gatekeeper
        self._streams = streams
        self._name = name
        self._stop = stop
        self.threads = Threads()

    def step(self) -> None:
        for route, group in self._groups().items():
            if route not in self.threads.busy():
                for message in group.read(1):
                    self.threads.start(route, partial(self._deliver, group, message))

    def leave(self) -> None:
        for group in self._groups().values():
            group.leave()

    def _groups(self) -> dict[str, Group]:
        streams = self._streams
        routes = (name.decode() for name in streams.redis.hkeys(routes_key(streams)))
        return {route: streams.group(deliveries_stream(streams, route), "delivery", self._name) for route in routes}

    def _deliver(self, group: Group, message: StreamEntry) -> None:
        with self._streams.errors():
            if self._has_lapsed(message):
                group.acknowledge([message], delete=True)
                return
            try:
                batch = Batch.model_validate_json(message.fields.get(b"batch", b""))
            except ValidationError:
                logger.warning("%s holds a batch that this release cannot read; it is dropped", group.stream)
                self._stop.wait(5)  # The log's host will offer it again.
            else:
                refusal = self._gatekeeper.route_refusal(batch.route)
                for result in _refused(batch, refusal) if refusal else send_batch(batch, workspace=None):
                    # After an outage, stop: the log's host may have sent the rest, and offers it again if not.
                    if self._insist(partial(send_results, self._streams, [result])) or self._stop.is_set():
                        break
            self._insist(partial(group.acknowledge, [message], delete=True))

    def _insist(self, command: Callable[[], None]) -> bool:
        """Repeat the command until Redis accepts it, and return whether there was an outage to wait for.

        If the thread ended instead, the next step would read the same batch, and send its messages again.
        """
        outages, has_waited = Outages(self._streams, self._stop), False
        while not (has_waited and self._stop.is_set()):
            with outages.waiting_out():
                command()
                break
            has_waited = True
        return has_waited

    def _has_lapsed(self, message: StreamEntry) -> bool:
        """Whether the batch is too old to send. Its entry id is no guide: a hung Redis adds the entry when it wakes."""
        with suppress(KeyError, ValueError):
            return abs(self._streams.now() - float(message.fields[b"offered_at"])) > OFFER_SECONDS
        return False


def _refused(batch: Batch, reason: str) -> Iterator[Result]:
    """Report the batch's first message as failed. It is never parked, whatever the route's limit on attempts."""
    route, error = batch.route.model_copy(update={"attempts": None}), DeliveryError(reason)
    logger.warning("route %s: %s", route.name, reason)
    for message in batch.messages[:1]:
        yield failed(route, message, batch.streak + 1, error)
