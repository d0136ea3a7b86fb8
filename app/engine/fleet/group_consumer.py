"""A consumer as a member of its Redis group. It needs Redis and no disk."""

from collections.abc import Callable

from watchline.broker.groups import Group, position_of
from watchline.broker.inbox import send_results
from watchline.broker.streams import Streams
from watchline.consumers.registry import Consumer
from watchline.events.envelope import Event, decode

_BATCH = 500


def refill_stream(streams: Streams, consumer: str) -> str:
    """Where the log's host resends the events that a consumer missed, as when they were trimmed unread."""
    return streams.key(f"refill:{consumer}")


class GroupConsumer:
    def __init__(
        self, streams: Streams, consumer: Consumer, name: str, ready: Callable[[], bool] = lambda: True
    ) -> None:
        """`ready` is called before each batch is handled. If it returns False, the batch stays unacknowledged."""
        self.consumer = consumer
        self._streams = streams
        self._ready = ready
        self._events = streams.group(streams.events, consumer.name, name)
        self._refill = streams.group(refill_stream(streams, consumer.name), consumer.name, name)

    def step(self, wait: float = 0) -> bool:
        """Handle one batch, and return whether anything was handled."""
        return self._handle_batch(self._refill, 0) or self._handle_batch(self._events, wait)

    def leave(self) -> None:
        self._events.leave()
        self._refill.leave()

    def _handle_batch(self, group: Group, wait: float) -> bool:
        if not (messages := group.read(_BATCH, wait)) or not self._ready():
            return False
        events = (
            decode(position_of(message.fields.get(b"position", message.id)), message.fields.get(b"event", b""))
            for message in messages
        )
        send_results(self._streams, self.consumer.results(event for event in events if isinstance(event, Event)))
        group.acknowledge(messages, delete=group is self._refill)
        return True
