"""Reading a stream's entries without joining a consumer group."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime

import orjson

from watchline.app.ops.log_filter import Event, EventFilter, event_of
from watchline.app.ops.queues import stream_rows
from watchline.broker.groups import position_of
from watchline.broker.outages import Outages
from watchline.broker.streams import Streams
from watchline.events import times
from watchline.events.errors import UsageError, suggest

_BATCH = 500


def tail_stream(
    streams: Streams, name: str, chosen: EventFilter, count: int, follow: threading.Event | None
) -> Iterator[Event]:
    prefix = streams.key("")
    standard = {streams.events, streams.candidates, streams.inbox, streams.parked}
    known = standard | {row["stream"] for row in stream_rows(streams)}
    if (key := prefix + name.strip().removeprefix(prefix)) not in known:
        raise UsageError(
            f'there is no stream "{name}"; {suggest(name, sorted(one.removeprefix(prefix) for one in known))}'
        )

    def passing(entries: list[tuple[bytes, dict[bytes, bytes]]]) -> list[Event]:
        return [
            event for entry in entries if (event := _event(key.removeprefix(prefix), *entry)) and chosen.passes(event)
        ]

    newest = streams.redis.xrevrange(key, count=1)
    last = before = newest[0][0] if newest else b"0-0"
    found: list[Event] = []
    while len(found) < count and (entries := streams.redis.xrevrange(key, before, count=_BATCH)):
        found += passing(entries)
        before = b"(" + entries[-1][0]
    yield from reversed(found[:count])
    outages = Outages(streams, follow or threading.Event())
    while follow and not follow.is_set():
        with outages.waiting_out():
            for _, entries in streams.redis.xread({key: last}, _BATCH, block=200):
                yield from passing(entries)
                last = entries[-1][0]


def _event(stream: str, entry_id: bytes, fields: dict[bytes, bytes]) -> Event | None:
    """An entry that is not a log line is returned as an event at position 0, with the stream's name as its type."""
    if b"event" in fields:
        return event_of(position_of(fields.get(b"position", entry_id)), fields[b"event"])
    payload = {"id": entry_id.decode()} | {
        key.decode(errors="replace"): value.decode(errors="replace") for key, value in fields.items()
    }
    added = times.stamp(datetime.fromtimestamp(position_of(entry_id) / 1000, UTC))
    return event_of(0, orjson.dumps({"type": stream, "timestamp": added, "payload": payload}))
