"""A group's cursor in Redis.

A group for a type in `Streams.by_type` reads that type's stream, which is never trimmed. The events stream is, so any
other group gets a short stream of its own, which is topped up as it is read.
"""

from collections.abc import Callable
from contextlib import suppress

from redis import WatchError

from watchline.app.ops.log_filter import event_of
from watchline.app.subscriptions.subscription import GROUP_NAME, Subscription, is_subscribable
from watchline.broker.groups import position_of
from watchline.broker.streams import Streams
from watchline.events.custom import ANY_CUSTOM, CUSTOM, is_custom
from watchline.events.payloads import LogOpened
from watchline.events.registry import payload_of
from watchline.store.lines import EVERYTHING

Supply = Callable[[str | None, int, int], tuple[list[tuple[int, bytes]], int]]
"""Given a type, a position and a limit: the lines that follow, and the position up to which it has looked."""

WHOLE_AFTER = "whole-after"
"""A field of the positions hash. Up to this position, an earlier release may not have published custom events."""

_LENGTH = 1000


class GroupCursor:
    def __init__(self, streams: Streams, subscription: Subscription, member: str = "") -> None:
        self._streams = streams
        self.subscription = subscription
        self.has_own_stream = subscription.type not in streams.by_type
        self.stream = streams.by_type.get(subscription.type) or streams.key(f"subscription:{subscription}")
        self.group = streams.group(self.stream, subscription.group, member)
        self._filled = f"{self.stream}:filled"

    def create(self, after: int) -> None:
        """Create the group, unless another member has just done so."""
        if self.has_own_stream:
            pipeline = self._streams.redis.pipeline().sadd(self._streams.subscriptions, str(self.subscription))
            pipeline.set(self._filled, after, nx=True).execute()
        self.group.create(after)

    def move(self, after: int) -> None:
        pipeline = self._streams.redis.pipeline()
        if self.has_own_stream:
            pipeline.sadd(self._streams.subscriptions, str(self.subscription)).delete(self.stream).set(
                self._filled, after
            )
        else:
            pipeline.xgroup_destroy(self.stream, self.group.name)
        pipeline.xgroup_create(self.stream, self.group.name, f"{after}-0", mkstream=True).execute(raise_on_error=False)

    def top_up(self, supply: Supply) -> None:
        if not self.has_own_stream:
            return
        # If another process tops it up or moves it meanwhile, or Redis is flushed, nothing is added.
        with self._streams.redis.pipeline() as pipeline, suppress(WatchError):
            pipeline.watch(self._filled)
            filled, room = pipeline.get(self._filled), _LENGTH - pipeline.xlen(self.stream)
            if filled is None or room < _LENGTH // 2:
                return
            lines, looked = supply(self.subscription.kind, int(filled), room)
            if looked > int(filled):
                pipeline.multi()
                for position, line in lines:
                    pipeline.xadd(self.stream, {"event": line}, id=f"{position}-0")
                pipeline.set(self._filled, looked).execute()

    def is_up_to_date(self) -> bool:
        """Whether the group's stream has every event that has been published."""
        if not self.has_own_stream:
            return True
        return int(self._streams.redis.get(self._filled) or 0) >= self.published()

    def published(self) -> int:
        """The last position that could be given to the group."""
        return self._streams.last_entry(self._streams.events)[0]


def own_stream_cursors(streams: Streams) -> list[GroupCursor]:
    names = (name.decode(errors="replace").rpartition(":") for name in streams.redis.smembers(streams.subscriptions))
    return [
        GroupCursor(streams, Subscription(kind, group)) for kind, _, group in sorted(names) if is_subscribable(kind)
    ]


def all_cursors(streams: Streams) -> list[GroupCursor]:
    """Every group's cursor, including the groups that other programs made on a type's stream."""
    shared: list[GroupCursor] = []
    for kind, stream in streams.by_type.items():
        [groups] = streams.redis.pipeline().xinfo_groups(stream).execute(raise_on_error=False)
        names = [] if isinstance(groups, Exception) else [group["name"].decode(errors="replace") for group in groups]
        shared += (GroupCursor(streams, Subscription(kind, name)) for name in names if GROUP_NAME.fullmatch(name))
    return shared + own_stream_cursors(streams)


def events_stream_supply(streams: Streams) -> Supply:
    """A supply for a host with no log. It gives nothing if events were trimmed: only the log's host has those."""

    def supply(kind: str | None, after: int, limit: int) -> tuple[list[tuple[int, bytes]], int]:
        kinds = (kind or EVERYTHING).split(",")
        pipeline = streams.redis.pipeline().hget(streams.positions, WHOLE_AFTER).xrange(streams.events, count=1)
        whole_after, first, entries = pipeline.xrange(streams.events, f"{after + 1}-0", count=limit).execute()
        if not entries or (any(map(is_custom, kinds)) and (whole_after is None or after < int(whole_after))):
            return [], after
        if position_of(first[0][0]) > after + 1 and LogOpened.type not in _names(first[0][1][b"event"]):
            return [], after
        lines = [(position_of(entry_id), fields[b"event"]) for entry_id, fields in entries]
        return [line for line in lines if not _names(line[1]).isdisjoint(kinds)], lines[-1][0]

    return supply


def _names(line: bytes) -> set[str]:
    """The names by which a group may ask for this event."""
    kind = event.type if (event := event_of(0, line)) else ""
    return {EVERYTHING, kind} if payload_of(kind) else {EVERYTHING, ANY_CUSTOM, CUSTOM + kind.lower()}
