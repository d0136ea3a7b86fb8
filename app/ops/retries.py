"""Retrying or discarding the work that is parked or has failed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from watchline.events.errors import UsageError, suggest
from watchline.events.payloads import Payload
from watchline.events.routing import route_consumer
from watchline.events.work import WorkReleased
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.work.queries import consumer_names

if TYPE_CHECKING:
    from watchline.broker.streams import Streams


def release(
    streams: "Streams | None",
    store: Store | None,
    ids: Sequence[str],
    group: str | None,
    action: Literal["retry", "discard"],
) -> list[str]:
    """Retry or discard the work with these ids, or all of it. A retry also ends a delivery's back-off.

    Returns the ids that were released.
    """

    def is_chosen(name: str, consumer: str) -> bool:
        return (not ids or name in ids) and (group is None or consumer in (group, route_consumer(group)))

    def decide(state: ReadModel) -> tuple[list[Payload], list[str]]:
        parked, live = state.work.parked(), [*consumer_names(), *map(route_consumer, state.work.routes())]
        names = {
            name.removeprefix(route_consumer("")) for name in (*live, *(work.consumer for work in parked), "recorder")
        }
        if group and group.removeprefix(route_consumer("")) not in names:
            raise UsageError(f'there is no consumer or route "{group}"; {suggest(group, sorted(names))}')
        # Discard failed messages only by id: a whole queue of them may just be waiting for its receiver to recover.
        candidates = [*parked, *(state.work.waiting(failed=True) if action == "retry" or ids else ())]
        chosen = [work for work in candidates if is_chosen(str(work.position), work.consumer)]
        if action == "retry" and (gone := next((work for work in chosen if work.consumer not in live), None)):
            raise UsageError(
                f"{gone.consumer} is not in the settings; put it back, or use --discard --group {gone.consumer}"
            )
        events: list[Payload] = [
            WorkReleased(consumer=one.consumer, cause=one.position, action=action) for one in chosen
        ]
        return events, [str(work.position) for work in chosen]

    released = store.write(decide) if store else []
    for entry_id, fields in streams.redis.xrange(streams.parked) if streams else ():
        if streams and is_chosen(entry_id.decode(), "recorder"):
            pipeline = streams.redis.pipeline().xdel(streams.parked, entry_id)
            (pipeline.xadd(streams.inbox, fields) if action == "retry" else pipeline).execute()
            released.append(entry_id.decode())
    return released
