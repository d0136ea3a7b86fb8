"""The events about routes, deliveries, parked work and subscriptions."""

from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import to_json

from watchline.events import times
from watchline.events.payloads import Boundary, Part, Payload, Position, Role, Text, Timestamp

ANSWERED = "consumer-answered"

_REACHED = "Of a mail: a hash of each recipient who got it at this attempt, and is not sent it again."


def message_id(*parts: object) -> str:
    return "msg_" + sha256(repr(parts).encode()).hexdigest()[:24]


class RouteFilter(Part):
    events: tuple[str, ...]
    classes: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    failures: int = 1
    routed: tuple[str, ...] = Field(default=(), description="Events that reach it only by items-routed or digest-made.")
    query: str = ""
    has_digests: bool = False


class RouteOpened(Payload):
    """From here on, each event that passes the filter is to be sent to the route. Its receiver is never recorded."""

    type = "route-opened"
    gist = "{route}"
    route: Text
    filter: RouteFilter
    start: Boundary | None = Field(default=None, description="The router also gives it the items from here on.")


class RouteClosed(Payload):
    """The route left the settings. Its unsent events are parked until it comes back."""

    type = "route-closed"
    gist = "{route}"
    route: Text
    renamed_to: Text | None = Field(default=None, description="The route that has taken over its undecided items.")


class DeliveryMade(Payload):
    """A receiver accepted an event, or a plug-in's consumer has handled it."""

    type = "delivery-made"
    gist = "{route} took event {cause}"
    route_names = (ANSWERED,)
    route: Text
    cause: Position
    delivery_id: Text
    attempt: int
    answer: dict[str, Any] | None = Field(default=None, description="What a plug-in's consumer made of the event.")

    def is_of(self, log_id: str | None, line_hash: str) -> bool:
        """Whether the id shows that the line with this hash was sent, and was at the position `cause` at the time."""
        return self.delivery_id == message_id(log_id, self.route, self.cause, line_hash)

    def pushed_down_by(self, log_id: str | None, line_hashes: Iterable[str]) -> int:
        """How far below `cause` the line that was sent now stands. `line_hashes` are of the lines from `cause` on.

        It is 0 also if no line fits the id, as after an erasure or a repair, which change lines and positions.
        """
        return next((shift for shift, one in enumerate(line_hashes) if self.is_of(log_id, one)), 0)

    def routed_as(self) -> list[str]:
        return [] if self.answer is None else [ANSWERED]

    def message_lines(self) -> list[str]:
        details = (f"{key}: {to_json(value).decode()}" for key, value in (self.answer or {}).items())
        return [f"{self.route} answered event {self.cause}", *details]


class DeliveryFailed(Payload):
    """One attempt failed, and there will be another."""

    type = "delivery-failed"
    gist = "{route}, event {cause}, attempt {attempt}: {error}"
    route: Text
    cause: Position
    attempt: int
    error: str
    retry_at: Timestamp
    paused_until: Timestamp = Field(description="Nothing else is sent on the route before this.")
    reached: tuple[str, ...] = Field(default=(), description=_REACHED)


class WorkParked(Payload):
    """A consumer or a route (`route:NAME`) gave up on an event. It waits for a person and blocks nothing."""

    type = "work-parked"
    gist = "{consumer}, event {cause}: {error}"
    consumer: Text
    cause: Position
    error: str
    paused_until: Timestamp | None = None
    reached: tuple[str, ...] = Field(default=(), description=_REACHED)


def on_our_clock(payload: Payload, behind: timedelta) -> Payload:
    """Shift the waits in a result from a host whose clock is `behind` this host's, so that they keep their length."""
    if not isinstance(payload, DeliveryFailed | WorkParked):
        return payload
    waits = {name: until for name in ("retry_at", "paused_until") if (until := getattr(payload, name, None))}
    return payload.model_copy(update={name: times.stamp(times.parse(until) + behind) for name, until in waits.items()})


class WorkReleased(Payload):
    """A person had parked or waiting work tried again, or dropped."""

    type = "work-released"
    gist = "{consumer}, event {cause}: {action}"
    consumer: Text
    cause: Position
    action: Literal["retry", "discard"]


class SubscriptionMoved(Payload):
    """A group of subscribers is done with everything up to a position. No subscriber is given this event."""

    type = "subscription-moved"
    gist = "{group} has {event_type} up to {position}"
    event_type: Text
    group: Text
    position: Annotated[int, Field(ge=0, lt=2**63), Role.BOUNDARY]
