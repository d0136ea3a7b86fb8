"""What a route sends next, and how long it waits after a failure.

While a route is failing, only two of its messages are tried at a time. That is called a probe. One is the oldest, so a
receiver that has recovered gets them in order. The other keeps a message that is always refused from blocking the rest.
"""

from datetime import datetime, timedelta

from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.errors import DeliveryError
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, WorkParked
from watchline.projections.read_model import ReadModel
from watchline.projections.work.queries import Due, RouteState

_BATCH = 20
_MOST_PAUSE_STEPS = 3
"""Each step after the first makes a route's pause four times as long, so it grows to sixteen times the first wait."""
_LONGEST_BACK_OFF = timedelta(hours=1)
_LONGEST_RETRY_AFTER = times.DAY
_CLOCK_SLACK = timedelta(minutes=1)
"""An attempt dated further ahead than this was made on a wrong clock, so its back-off is ignored."""


def due(route: Route, now: str, state: ReadModel, limit: int = _BATCH) -> list[Due]:
    """The messages that the route may send now, within its hourly cap: the oldest or, while it is failing, a probe."""
    consumer, moment = route_consumer(route.name), times.parse(now)
    latest = times.stamp(moment + _CLOCK_SLACK)
    if (known := state.work.route(route.name)) is None:
        return []
    if (damage := state.log.damage()) and damage.moves_lines:
        return []  # Deliveries name their events by position, so what was sent would be sent again.
    is_clock_right = (known.failed_at or "") <= latest
    if is_clock_right and (known.paused_until or "") > now:
        return []
    if route.hourly_cap:
        hour_ago = times.stamp(moment - timedelta(hours=1))
        limit = min(limit, route.hourly_cap - state.work.attempts_between(consumer, hour_ago, latest))
    if limit <= 0:
        return []
    if not known.streak:
        return state.work.due(consumer, now, latest, limit)
    if not (other := state.work.least_tried(consumer, now, latest)):
        return []
    if route.attempts:
        # Each attempt brings a message nearer to being parked, so none is tried before its back-off ends.
        [oldest] = state.work.due(consumer, now, latest, 1)
    elif other.attempts and is_clock_right and moment < _next_probe(known, moment):
        return []
    else:
        oldest = state.work.oldest(consumer)
    return [oldest, other] if other != oldest and limit > 1 else [other]


def _next_probe(known: RouteState, now: datetime) -> datetime:
    """A probe waits as long as the route has been failing so far, up to an hour."""
    if not (known.failing_since and known.failed_at):
        return now
    first, last = times.parse(known.failing_since), times.parse(known.failed_at)
    return last + min(last - first, _LONGEST_BACK_OFF)


def after_failure(
    route: Route, cause: int, attempt: int, streak: int, error: DeliveryError, now: datetime, *, pause: bool = True
) -> DeliveryFailed | WorkParked:
    """The event for a failed attempt. The message backs off, and the route pauses if other messages failed too."""

    def after(failures: int) -> str:
        back_off = min(route.retry_seconds * 4 ** min(failures - 1, 20), _LONGEST_BACK_OFF.total_seconds())
        return times.stamp(now + timedelta(seconds=max(back_off, min(error.retry_after or 0, _LONGEST_RETRY_AFTER))))

    steps = 1 if error.final else min(max(1, streak - attempt + 1), _MOST_PAUSE_STEPS)
    paused_until = after(steps) if pause else times.stamp(now)
    if error.final or (route.attempts and attempt >= route.attempts):
        return WorkParked(
            consumer=route_consumer(route.name),
            cause=cause,
            error=f"{error} (attempt {attempt})",
            paused_until=paused_until,
            reached=error.reached,
        )
    return DeliveryFailed(
        route=route.name,
        cause=cause,
        attempt=attempt,
        error=str(error),
        retry_at=after(attempt),
        paused_until=paused_until,
        reached=error.reached,
    )
