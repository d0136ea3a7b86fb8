"""Pending and parked work in words for people: which event each row stands for, and when it is tried next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from watchline.app.ops import Row
from watchline.app.ops.log_filter import event_of, gist
from watchline.events import times
from watchline.events.routing import route_consumer
from watchline.projections.read_model import ReadModel

if TYPE_CHECKING:
    from watchline.broker.streams import Streams


def with_events(state: ReadModel, streams: "Streams | None", rows: Sequence[Row]) -> list[Row]:
    """Rows of `pending_rows` or `parked_rows`, each with its `event` in words, and its `position` if it has one."""
    found = []
    for row in rows:
        position, what = _place(row, streams)
        found.append(row | {"position": position, "event": (position and described(state, position)) or what})
    return found


def _place(row: Row, streams: "Streams | None") -> tuple[int | None, str]:
    """Return the row's log position, if any, and a fallback description.

    In the streams that copy the log, an entry's id starts with its event's position.
    """
    number, _, sequence = row["id"].partition("-")
    stream = row.get("stream") or ""
    is_copy = streams and (
        stream in (streams.events, streams.candidates) or stream.startswith(streams.key("subscription:"))
    )
    if not sequence or is_copy:
        return int(number), f"event {number}"
    if row["group"] == "recorder":
        return None, "a worker's result, not in the log yet"
    return None, "a batch of messages" if row["group"] == "delivery" else f"an entry of {stream}"


def described(state: ReadModel, position: int) -> str:
    """The event's type and its line in `watchline log`. Empty if the log has no event at this position."""
    event = event_of(position, state.log.line_at(position))
    return f"{event.type}: {gist(event)}" if event else ""


def with_next_tries(state: ReadModel, rows: Sequence[Row], *, serving: bool) -> list[Row]:
    """Add `next_try`, in words, to each row of `pending_rows`. The time of an expired back-off is not shown."""
    routes, now = {route_consumer(name): route for name, route in state.work.routes().items()}, times.stamp(times.now())

    def next_try(row: Row) -> str:
        route = routes.get(row["group"])
        if row["held_by"]:
            return "under way"
        if (at := max(row["retry_at"] or "", (route and route.paused_until) or "")) > now:
            return times.from_now(at) + " at the earliest" * (not serving)
        if not serving:
            return "at the next run"
        return "when the route answers again" if route and route.streak else "in its turn"

    return [row | {"next_try": next_try(row)} for row in rows]
