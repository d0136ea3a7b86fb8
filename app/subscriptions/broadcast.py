"""Publishing the log for subscribers, and keeping each group's position the same in Redis and in the log."""

import time

from watchline.app.engine.fleet.relay import Relay
from watchline.app.subscriptions.group_cursor import GroupCursor, all_cursors, own_stream_cursors
from watchline.app.subscriptions.subscription import Subscription, is_subscribable
from watchline.broker.streams import Streams
from watchline.events.payloads import Payload
from watchline.projections.read_model import ReadModel, Store

PUBLISHED = "published"
"""The field of the positions hash which says that the host has restored every group's position."""

_CHECKPOINT_SECONDS = 2.0


class Broadcast:
    def __init__(self, streams: Streams, store: Store, keep_events: int) -> None:
        self._streams = streams
        self._store = store
        self.relay = Relay(store, streams, keep_events)
        self._checkpointed = -_CHECKPOINT_SECONDS

    def bind(self) -> None:
        self._streams.bind(self._store.read(lambda state: state.log.log_id))

    def publish(self, *, checkpoint: bool = True) -> None:
        self.bind()
        self.relay.publish()
        self.sync_groups(checkpoint=checkpoint)

    def sync_groups(self, *, checkpoint: bool = False) -> None:
        """Call after the relay, which is what notices a restored log."""
        due = checkpoint or time.monotonic() - self._checkpointed >= _CHECKPOINT_SECONDS
        if due or not self._streams.redis.hexists(self._streams.positions, PUBLISHED):
            self._checkpointed = time.monotonic()
            self._checkpoint()
        for cursor in own_stream_cursors(self._streams):
            cursor.top_up(self._supply)

    def _supply(self, kind: str | None, after: int, limit: int) -> tuple[list[tuple[int, bytes]], int]:
        def read(state: ReadModel) -> tuple[list[tuple[int, bytes]], int]:
            lines = state.log.lines_after(after, limit, kind)
            return lines, lines[-1][0] if len(lines) == limit else state.log.position

        return self._store.read(read)

    def _checkpoint(self) -> None:
        """The positions hash holds each group's position as last agreed, which shows which side has moved since."""
        streams = self._streams

        def decide(state: ReadModel) -> tuple[list[Payload], dict[str, int] | None]:
            logged = {
                Subscription(*key): position
                for key, position in state.work.subscriptions().items()
                if is_subscribable(key[0])
            }
            agreed = {
                name.decode(): int(position) for name, position in streams.redis.hgetall(streams.positions).items()
            }
            live = {
                cursor.subscription: place[0] for cursor in all_cursors(streams) if (place := cursor.group.progress())
            }
            if not self.relay.matches(state):
                return [], None  # A position in the old log would pass over the restored one's events.
            moves: list[Payload] = []
            for subscription in sorted(logged.keys() | live.keys()):
                before = agreed.get(str(subscription))
                if subscription in live and live[subscription] != before:
                    if logged.get(subscription) != live[subscription]:
                        moves.append(subscription.moved_to(live[subscription]))
                    logged[subscription] = live[subscription]
                elif logged.setdefault(subscription, 0) != before:
                    GroupCursor(streams, subscription).move(logged[subscription])
            return moves, {str(subscription): position for subscription, position in logged.items()}

        # Under one lock, or another host process would see the log moved and the hash not.
        with self._store.transaction():
            if (places := self._store.write(decide)) is not None:
                streams.redis.hset(streams.positions, mapping={**places, PUBLISHED: 1})
