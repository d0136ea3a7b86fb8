"""What the events about routes, parked work and subscriptions do to the index."""

import sqlite3
from collections.abc import Callable
from typing import Any

from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.events.routing import chosen_as, route_consumer
from watchline.events.skimming import Classed, Seen
from watchline.events.work import (
    DeliveryFailed,
    DeliveryMade,
    RouteClosed,
    RouteFilter,
    RouteOpened,
    SubscriptionMoved,
    WorkParked,
    WorkReleased,
)

_WORK = "consumer, position, key"
_ROUTE_LEFT = "its route left the settings; put the route back, or discard this"
_NOT_FAILING = "streak = 0, paused_until = NULL, failing_since = NULL, failed_at = NULL"
_ONE = "WHERE consumer = ? AND position = ?"


class WorkFold:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._run = db.cursor().execute
        rows = db.execute("SELECT name, filter FROM routes")
        self.routes = {name: RouteFilter.model_validate_json(kept) for name, kept in rows}
        self.steps: dict[type[Payload], Callable[[int, Any], None]] = {
            RouteOpened: self._route_opened,
            RouteClosed: self._route_closed,
            DeliveryMade: self._delivery_made,
            DeliveryFailed: self._delivery_failed,
            WorkParked: self._work_parked,
            WorkReleased: self._work_released,
            SubscriptionMoved: self._subscription_moved,
        }

    def route(self, position: int, payload: Payload | Seen | Classed) -> None:
        for name, chosen in self.routes.items():
            if chosen_as(chosen, payload):
                self._run("INSERT INTO pending (consumer, position) VALUES (?, ?)", (route_consumer(name), position))

    def count_attempt(self, event: Event[Payload]) -> None:
        """What depends on when an attempt was recorded."""
        if not isinstance(one := event.payload, DeliveryMade | DeliveryFailed | WorkParked):
            return
        consumer = one.consumer if isinstance(one, WorkParked) else route_consumer(one.route)
        self._run("INSERT INTO attempts VALUES (?, ?, ?)", (consumer, event.timestamp, event.position))
        if not isinstance(one, DeliveryMade) and one.paused_until:
            self._run(f"UPDATE pending SET failed_at = ? {_ONE}", (event.timestamp, consumer, one.cause))
            # A parked message has left the queue, so it must not lengthen the wait of the next that fails.
            self._run(
                "UPDATE routes SET streak = streak + 1, paused_until = iif(:until > :at, :until, NULL),"
                " failed_at = :at, failing_since = iif(:parked, NULL, min(coalesce(failing_since, :at), :at))"
                " WHERE 'route:' || name = :consumer",
                {
                    "at": event.timestamp,
                    "until": one.paused_until,
                    "parked": isinstance(one, WorkParked),
                    "consumer": consumer,
                },
            )

    def _route_opened(self, position: int, opened: RouteOpened) -> None:
        self.routes[opened.route] = opened.filter
        self._run(
            "INSERT INTO routes (name, filter) VALUES (?, ?) ON CONFLICT DO UPDATE SET filter = excluded.filter",
            (opened.route, opened.filter.model_dump_json()),
        )
        left = (route_consumer(opened.route), _ROUTE_LEFT)
        self._run(f"INSERT INTO pending ({_WORK}) SELECT {_WORK} FROM parked WHERE consumer = ? AND error = ?", left)
        self._run("DELETE FROM parked WHERE consumer = ? AND error = ?", left)

    def _route_closed(self, position: int, closed: RouteClosed) -> None:
        self.routes.pop(closed.route, None)
        self._run("DELETE FROM routes WHERE name = ?", (closed.route,))
        consumer = route_consumer(closed.route)
        self._run(f"INSERT INTO parked SELECT {_WORK}, ? FROM pending WHERE consumer = ?", (_ROUTE_LEFT, consumer))
        self._run("DELETE FROM pending WHERE consumer = ?", (consumer,))

    def _delivery_made(self, position: int, made: DeliveryMade) -> None:
        one = (route_consumer(made.route), made.cause)
        self._run(f"DELETE FROM pending {_ONE}", one)
        if made.attempt > 1 and self._run("SELECT 1 FROM routes WHERE name = ? AND streak", (made.route,)).fetchall():
            # The receiver is back, so the later messages follow in order, whatever their own back-offs.
            self._run("UPDATE pending SET retry_at = NULL WHERE consumer = ? AND position > ? AND attempts", one)
        self._run(f"UPDATE routes SET {_NOT_FAILING}, delivered = delivered + 1 WHERE name = ?", (made.route,))

    def _delivery_failed(self, position: int, failed: DeliveryFailed) -> None:
        self._run(
            f"UPDATE pending SET attempts = ?, retry_at = ?, error = ? {_ONE}",
            (failed.attempt, failed.retry_at, failed.error, route_consumer(failed.route), failed.cause),
        )

    def _work_parked(self, position: int, parked: WorkParked) -> None:
        one = (parked.consumer, parked.cause)
        self._run(f"INSERT OR IGNORE INTO parked SELECT {_WORK}, ? FROM pending {_ONE}", (parked.error, *one))
        self._run(f"DELETE FROM pending {_ONE}", one)

    def _work_released(self, position: int, released: WorkReleased) -> None:
        one = (released.consumer, released.cause)
        if released.action == "retry":
            self._run(f"UPDATE pending SET retry_at = NULL {_ONE}", one)
            self._run(f"INSERT OR IGNORE INTO pending ({_WORK}) SELECT {_WORK} FROM parked {_ONE}", one)
            self._run(f"UPDATE routes SET {_NOT_FAILING} WHERE 'route:' || name = ?", one[:1])
        else:
            self._run(f"DELETE FROM pending {_ONE}", one)
        self._run(f"DELETE FROM parked {_ONE}", one)

    def _subscription_moved(self, position: int, moved: SubscriptionMoved) -> None:
        self._run(
            "INSERT OR REPLACE INTO subscriptions VALUES (?, ?, ?)", (moved.event_type, moved.group, moved.position)
        )
