"""A consumer as a member of its group. It needs Redis and no disk."""

from watchline.consumers.registry import Consumer
from watchline.events.envelope import Event, decode
from watchline.events.inbox import send_results
from watchline.events.presence import LIFETIME
from watchline.events.streams import Group, Streams, position_of

_BATCH = 500
_TAKEOVER_MS = int(LIFETIME * 1000)


def events_group(streams: Streams, consumer: str, member: str) -> Group:
    return Group(streams, streams.events, consumer, member, _TAKEOVER_MS)


def refill_stream(streams: Streams, consumer: str) -> str:
    """Where the log's host puts causes that the consumer's group will never be given from the events stream."""
    return streams.key(f"refill:{consumer}")


class Member:
    def __init__(self, streams: Streams, consumer: Consumer, name: str) -> None:
        self.consumer = consumer
        self._streams = streams
        self._events = events_group(streams, consumer.name, name)
        self._refill = Group(streams, refill_stream(streams, consumer.name), consumer.name, name, _TAKEOVER_MS)

    def step(self, wait: float = 0) -> bool:
        """Returns whether there was anything to do."""
        return self._answer(self._refill, 0) or self._answer(self._events, wait)

    def leave(self) -> None:
        self._events.leave()
        self._refill.leave()

    def _answer(self, group: Group, wait: float) -> bool:
        messages = group.read(_BATCH, wait)
        events = (
            decode(position_of(message.fields.get(b"position", message.id)), message.fields.get(b"event", b""))
            for message in messages
        )
        send_results(self._streams, self.consumer.results(event for event in events if isinstance(event, Event)))
        group.acknowledge(messages, delete=group is self._refill)
        return bool(messages)
