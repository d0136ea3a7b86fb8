"""Subscribing through Redis, from any host. Members of a group work in parallel."""

import logging
import time
from collections.abc import Generator
from contextlib import suppress
from threading import Event

from redis import RedisError

from watchline.app.subscriptions.broadcast import PUBLISHED, Broadcast
from watchline.app.subscriptions.group_cursor import GroupCursor, events_stream_supply
from watchline.app.subscriptions.subscription import REWOUND, Subscription
from watchline.broker.groups import NoGroupError, StreamEntry, position_of
from watchline.broker.heartbeats import LIFETIME
from watchline.broker.outages import Outages
from watchline.broker.streams import Streams
from watchline.events.errors import TransportError, WatchlineError

logger = logging.getLogger(__name__)

_BATCH = 10
_WAIT = 0.2
_NO_HOST = (
    "Redis does not hold what this group needs, and only the log's host can supply it; start `watchline serve` "
    "or `watchline run` there, or subscribe in the workspace"
)


def from_redis(
    streams: Streams,
    host: Broadcast | None,
    subscription: Subscription,
    *,
    follow: bool,
    start: int | None,
    stop: Event,
) -> Generator[tuple[int, bytes], None, None]:
    """Yield each event's position and line, and acknowledge it once the next is requested.

    `host` is None unless this process has the log.
    """
    outages = Outages(streams, stop)
    if not outages.connect(patient=follow):
        return
    with streams.heartbeat("subscriber") as heartbeat:
        reader = _GroupReader(streams, host, GroupCursor(streams, subscription, heartbeat.name), start)
        try:
            while not stop.is_set():
                with outages.waiting_out() if follow else streams.errors():
                    messages = reader.read(_WAIT if follow else 0)
                    for message in messages or ():
                        yield position_of(message.id), message.fields[b"event"]
                        if not reader.cursor.group.holds(message):
                            break  # After a restore, an acknowledgement would delete an event that nobody has received.
                        reader.cursor.group.acknowledge([message], delete=reader.cursor.has_own_stream)
                        if stop.is_set():
                            break
                    if messages is None and not follow and reader.has_waited():
                        raise WatchlineError(_NO_HOST)
                    if messages == [] and not follow and reader.is_done():
                        return
                    if messages is None or not (messages or follow):
                        stop.wait(0.05)
        finally:
            with suppress(RedisError, TransportError):
                reader.cursor.group.leave()
                if host:
                    host.publish()


class _GroupReader:
    def __init__(self, streams: Streams, host: Broadcast | None, cursor: GroupCursor, start: int | None) -> None:
        self._streams = streams
        self._host = host
        self.cursor = cursor
        self._start = start
        self._notice: object = ...
        self._waiting_since: float | None = None
        self._has_warned = False

    def read(self, wait: float) -> list[StreamEntry] | None:
        """Return the next entries, or None while the group needs something from the log's host."""
        if self._notice is ...:
            self._notice = self._last_notice()
        if self._host:
            self._host.publish(checkpoint=False)
        else:
            self.cursor.top_up(events_stream_supply(self._streams))
        messages = self._read(wait)
        if messages is not None:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = time.monotonic()
        elif wait and self.has_waited() and not self._has_warned:
            logger.warning("waiting: %s", _NO_HOST)
            self._has_warned = True
        return messages

    def has_waited(self) -> bool:
        return self._waiting_since is not None and time.monotonic() - self._waiting_since > LIFETIME / 2

    def is_done(self) -> bool:
        """Whether the group has handled every event. One that a member holds is unhandled: the member may be dead."""
        place = self.cursor.group.progress()
        # Ask whether entries remain: after a failover, one may be deleted while the group is still before it.
        return place is not None and not (
            place[1] or self._streams.redis.xrange(self.cursor.stream, f"({place[0]}-0", count=1)
        )

    def _read(self, wait: float) -> list[StreamEntry] | None:
        if (saved := self._saved_position()) is None:
            return None
        if (notice := self._last_notice()) and notice != self._notice:
            logger.warning(REWOUND, self.cursor.subscription.group, saved)
            self._notice = notice
        if self._start is not None:
            # Never move past the end, or the group would silently skip events that are yet to be written.
            self.cursor.move(min(self._start - 1, self.cursor.published()))
            self._start = None
        try:
            messages = self.cursor.group.read_existing(_BATCH, wait)
        except NoGroupError:
            # Redis may have been flushed, and then the saved position is gone too.
            if (saved := self._saved_position()) is not None:
                self.cursor.create(saved)
            return None
        return messages if messages or self.cursor.is_up_to_date() else None

    def _saved_position(self) -> int | None:
        published, saved = self._streams.redis.hmget(self._streams.positions, PUBLISHED, str(self.cursor.subscription))
        return int(saved or 0) if published else None

    def _last_notice(self) -> object:
        return [entry_id for entry_id, _ in self._streams.redis.xrevrange(self._streams.notices, count=1)]
