"""Removing erased text from Redis. The next process that publishes the log does this."""

import orjson

from watchline.app.subscriptions.group_cursor import own_stream_cursors
from watchline.broker.groups import position_of
from watchline.broker.streams import Streams
from watchline.events.erasures import ItemsErased
from watchline.projections.erasures import Erasures
from watchline.projections.read_model import ReadModel, Store

_DONE = "erased"
"""The Redis key that holds the position of the last erasure that was applied to Redis."""


def clean_streams(streams: Streams, store: Store, last_erasure: int) -> None:
    """Apply new erasures to Redis. Call this before comparing Redis with the log, or they will look like a restore."""
    if last_erasure and (done := int(streams.redis.get(streams.key(_DONE)) or 0)) != last_erasure:
        with store.transaction():  # Wait for any erasure that is under way.
            store.read(lambda state: _clean(streams, state, done if done < last_erasure else 0))


def _clean(streams: Streams, state: ReadModel, done: int) -> None:
    from watchline.broker.erasing import drop_work_under_way, rewrite_stream  # It loads `rq`.

    erasures = list(Erasures(state.log).after(done))
    changed = sorted({position for erasure in erasures for position in erasure.lines})
    for stream in (streams.events, streams.candidates, *(cursor.stream for cursor in own_stream_cursors(streams))):
        first = [position_of(entry_id) for entry_id, _ in streams.redis.xrange(stream, count=1)]
        lines = state.log.lines_at(position for position in changed if first and position >= first[0])
        rewrite_stream(streams, stream, {f"{position}-0": line for position, line in lines})
    names = [orjson.dumps(erasure.source_id).strip(b'"') for erasure in erasures]
    parked = [
        entry_id.decode()
        for entry_id, fields in streams.redis.xrange(streams.parked)
        if any(name in value for value in fields.values() for name in set(names))
    ]
    rewrite_stream(streams, streams.parked, dict.fromkeys(parked, b""))
    rewrite_stream(streams, streams.inbox, {})
    drop_work_under_way(streams)
    streams.redis.set(streams.key(_DONE), state.log.last_of(ItemsErased))
