"""Publishing the log for subscribers, and keeping each group's position the same in Redis and in the log."""

import logging
import time
from functools import partial

from watchline.app.engine.fleet.relay import Relay
from watchline.app.erase.streams import clean_streams
from watchline.app.subscriptions.group_cursor import WHOLE_AFTER, GroupCursor, all_cursors, own_stream_cursors
from watchline.app.subscriptions.subscription import Subscription, is_subscribable
from watchline.broker.streams import Streams
from watchline.events.envelope import line_hash
from watchline.events.erasures import ItemsErased
from watchline.events.payloads import Payload
from watchline.projections.erasures import Erasures
from watchline.projections.read_model import ReadModel, Store

logger = logging.getLogger(__name__)

PUBLISHED = "published"
"""The field of the positions hash which says that the host has restored every group's position."""

_HEAD, _HEAD_HASH = "head", "head-hash"
"""The fields of the positions hash that say how far the host has read the log."""
_CHECKPOINT_SECONDS = 2.0


class Broadcast:
    def __init__(self, streams: Streams, store: Store, keep_events: int) -> None:
        self._streams = streams
        self._store = store
        self.relay = Relay(store, streams, keep_events)
        self._checkpointed = -_CHECKPOINT_SECONDS
        self._was_bound = False

    def bind(self) -> None:
        log_id, last_erasure = self._store.read(lambda state: (state.log.log_id, state.log.last_of(ItemsErased)))
        self._streams.bind(log_id)
        clean_streams(self._streams, self._store, last_erasure)
        if not self._was_bound:
            streams, self._was_bound = self._streams, True
            streams.redis.hsetnx(streams.positions, WHOLE_AFTER, streams.last_entry(streams.events)[0])

    def publish(self, *, checkpoint: bool = True) -> None:
        self.bind()
        self.relay.publish()
        self.sync_groups(checkpoint=checkpoint)

    def sync_groups(self, *, checkpoint: bool = False) -> None:
        """Sync the groups' positions and fill their streams. Call it after the relay, which notices most restores."""
        head = self._mark_head()
        due = checkpoint or time.monotonic() - self._checkpointed >= _CHECKPOINT_SECONDS
        if due or not self._streams.redis.hexists(self._streams.positions, PUBLISHED):
            self._checkpointed = time.monotonic()
            self._checkpoint()
        for cursor in own_stream_cursors(self._streams):
            cursor.top_up(partial(self._supply, head))

    def _mark_head(self) -> int:
        """Save the log's last position in Redis, and return it.

        This also detects a restore that removed only lines which the relay does not publish.
        """
        streams, marked = self._streams, self._marked_head()
        is_kept, head = self._store.read(lambda state: (_has(state, marked), _mark(state, state.log.position)))
        if not is_kept:
            logger.warning("the log no longer has its line %d; publishing it again", marked[0])
            streams.start_again(streams.events, marked[0])
            self.relay.publish()
        if head != marked:
            streams.redis.hset(streams.positions, mapping={_HEAD: head[0], _HEAD_HASH: head[1]})
        return head[0]

    def _marked_head(self) -> tuple[int, int]:
        position, hashed = self._streams.redis.hmget(self._streams.positions, _HEAD, _HEAD_HASH)
        return int(position or 0), int(hashed or 0)

    def _supply(self, head: int, kind: str | None, after: int, limit: int) -> tuple[list[tuple[int, bytes]], int]:
        def read(state: ReadModel) -> tuple[list[tuple[int, bytes]], int]:
            lines = [line for line in state.log.lines_after(after, limit, kind) if line[0] <= head]
            return lines, lines[-1][0] if len(lines) == limit else head

        return self._store.read(read)

    def _checkpoint(self) -> None:
        """Sync each group's position between Redis and the log.

        The positions hash holds each position as last agreed, which shows which side has moved since.
        """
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
            if not (self.relay.matches(state) and _has(state, self._marked_head())):
                return [], None  # A position in the old log would skip events of the restored log.
            moves: list[Payload] = []
            for subscription in sorted(logged.keys() | live.keys()):
                before = agreed.get(str(subscription))
                # After a failover that lost the last writes, Redis's agreed and live positions both lag the log's.
                is_behind = before is not None and before <= live.get(subscription, -1) < logged.get(subscription, 0)
                if subscription in live and live[subscription] != before and not is_behind:
                    if logged.get(subscription) != live[subscription]:
                        moves.append(subscription.moved_to(live[subscription]))
                    logged[subscription] = live[subscription]
                elif logged.setdefault(subscription, 0) != before:
                    GroupCursor(streams, subscription).move(logged[subscription])
            places = {str(subscription): position for subscription, position in logged.items()} | {PUBLISHED: 1}
            return moves, None if places.items() <= agreed.items() else places

        # Hold one lock for both, or another process on this host could see the log updated and the hash not.
        with self._store.transaction():
            if (places := self._store.write(decide)) is not None:
                streams.redis.hset(streams.positions, mapping=places)


def _mark(state: ReadModel, position: int) -> tuple[int, int]:
    """A position and the hash of its line. Both are numbers, as every value in Redis's positions hash is."""
    return position, int(line_hash(state.log.line_at(position))[:15], 16)


def _has(state: ReadModel, mark: tuple[int, int]) -> bool:
    is_there = not mark[0] or (mark[0] <= state.log.position and _mark(state, mark[0]) == mark)
    return is_there or Erasures(state.log).has_changed(mark[0])
