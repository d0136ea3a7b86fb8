"""What each event does to the work that is pending or parked."""

import sqlite3
from functools import lru_cache

from watchline.events.custom import CustomEvent
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.routing import chosen_as, route_consumer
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
from watchline.projections.work.queries import filter_in
from watchline.store.projection import Projection
from watchline.store.rows import Rows

_WORK = "consumer, position, key"
_ROUTE_LEFT = "its route left the settings; put the route back, or discard this"
_NOT_FAILING = "streak = 0, paused_until = NULL, failing_since = NULL, failed_at = NULL"
_ONE = "WHERE consumer = ? AND position = ?"

_TABLES = """
-- Classifications, deliveries and parkings, by the event that each answers.
CREATE TABLE results (cause INTEGER, position INTEGER, PRIMARY KEY (cause, position)) WITHOUT ROWID;
-- Causes that have no result yet.
CREATE TABLE pending (
    consumer TEXT, position INTEGER, key TEXT, attempts INTEGER DEFAULT 0, retry_at TEXT, error TEXT, failed_at TEXT,
    PRIMARY KEY (consumer, position)
) WITHOUT ROWID;
CREATE INDEX pending_by_key ON pending (key) WHERE key IS NOT NULL;
CREATE INDEX pending_by_attempts ON pending (consumer, attempts, position) WHERE consumer LIKE 'route:%';
CREATE TABLE parked (
    consumer TEXT, position INTEGER, key TEXT, error TEXT, PRIMARY KEY (consumer, position)
) WITHOUT ROWID;
-- `streak` counts the route's failures in a row, the first at `failing_since` and the last at `failed_at`.
CREATE TABLE routes (
    name TEXT PRIMARY KEY, filter TEXT, streak INTEGER DEFAULT 0, paused_until TEXT, delivered INTEGER DEFAULT 0,
    failing_since TEXT, failed_at TEXT
) WITHOUT ROWID;
CREATE TABLE attempts (consumer TEXT, at TEXT, position INTEGER, PRIMARY KEY (consumer, at, position)) WITHOUT ROWID;
CREATE TABLE subscriptions (type TEXT, name TEXT, position INTEGER, PRIMARY KEY (type, name)) WITHOUT ROWID;
"""


class WorkProjection(Projection):
    name, version, tables = "work", 3, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        rows = db.execute("SELECT name, filter FROM routes")
        self._routes = {name: filter_in(kept) for name, kept in rows}
        self._routes_for = lru_cache(1024)(self._asking_for)
        self._unclassified: set[int] = set()
        """Items that are not in `pending` yet. In a replay, most are classified before they need a row there."""
        self._results = Rows(db, "INSERT OR FAIL INTO results VALUES {}", "(?, ?)")
        self._answered = Rows(
            db, "DELETE FROM pending WHERE consumer = 'classifier' AND position IN (VALUES {})", "(?)"
        )
        self._pending = Rows(
            db, "INSERT INTO pending (consumer, position) SELECT 'classifier', * FROM (VALUES {})", "(?)"
        )
        # Flush first: the work may be the classifier's, whose row may not be in `pending` yet.
        self.handle(dict.fromkeys((WorkParked, WorkReleased), lambda _: self.flush()))
        self.handle(
            {
                CustomEvent: lambda event: self._offer(event, tuple(event.payload.routed_as())),
                ItemSeen: self._seen,
                ItemClassified: self._classified,
                RouteOpened: self._route_opened,
                RouteClosed: self._route_closed,
                DeliveryMade: self._delivery_made,
                DeliveryFailed: self._delivery_failed,
                WorkParked: self._work_parked,
                WorkReleased: self._work_released,
                SubscriptionMoved: self._subscription_moved,
            }
        )
        self.handle(dict.fromkeys((DeliveryMade, DeliveryFailed, WorkParked, WorkReleased), self._add_result))
        self.handle(dict.fromkeys((DeliveryMade, DeliveryFailed, WorkParked), self._count_attempt))

    def apply(self, event: Event[Payload]) -> None:
        self._offer(event, event.payload.route_names)

    def _offer(self, event: Event[Payload], names: tuple[str, ...]) -> None:
        for name, chosen in self._routes_for(names):
            if chosen_as(chosen, event.payload):
                row = (route_consumer(name), event.position)
                self._run("INSERT INTO pending (consumer, position) VALUES (?, ?)", row)

    def _asking_for(self, names: tuple[str, ...]) -> list[tuple[str, RouteFilter]]:
        return [(route, chosen) for route, chosen in self._routes.items() if not set(names).isdisjoint(chosen.events)]

    def flush(self) -> None:
        for position in sorted(self._unclassified):
            self._pending.add(position)
        self._unclassified.clear()
        for rows in (self._results, self._answered, self._pending):
            rows.flush()

    def _seen(self, event: Event[ItemSeen]) -> None:
        if event.payload.change != "baseline":
            self._unclassified.add(event.position)

    def _classified(self, event: Event[ItemClassified]) -> None:
        if (cause := event.payload.cause) in self._unclassified:
            self._unclassified.remove(cause)
        else:
            self._answered.add(cause)
        self._results.add(cause, event.position)

    def _add_result(self, event: Event[DeliveryMade | DeliveryFailed | WorkParked | WorkReleased]) -> None:
        self._results.add(event.payload.cause, event.position)

    def _count_attempt(self, event: Event[DeliveryMade | DeliveryFailed | WorkParked]) -> None:
        """Record when the attempt was made, and after a failure, how long the route pauses."""
        one = event.payload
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

    def _route_opened(self, event: Event[RouteOpened]) -> None:
        opened = event.payload
        self._routes[opened.route] = opened.filter
        self._routes_for.cache_clear()
        self._run(
            "INSERT INTO routes (name, filter) VALUES (?, ?) ON CONFLICT DO UPDATE SET filter = excluded.filter",
            (opened.route, opened.filter.model_dump_json()),
        )
        left = (route_consumer(opened.route), _ROUTE_LEFT)
        self._run(f"INSERT INTO pending ({_WORK}) SELECT {_WORK} FROM parked WHERE consumer = ? AND error = ?", left)
        self._run("DELETE FROM parked WHERE consumer = ? AND error = ?", left)

    def _route_closed(self, event: Event[RouteClosed]) -> None:
        closed = event.payload
        self._routes.pop(closed.route, None)
        self._routes_for.cache_clear()
        self._run("DELETE FROM routes WHERE name = ?", (closed.route,))
        consumer = route_consumer(closed.route)
        self._run(f"INSERT INTO parked SELECT {_WORK}, ? FROM pending WHERE consumer = ?", (_ROUTE_LEFT, consumer))
        self._run("DELETE FROM pending WHERE consumer = ?", (consumer,))

    def _delivery_made(self, event: Event[DeliveryMade]) -> None:
        made = event.payload
        one = (route_consumer(made.route), made.cause)
        self._run(f"DELETE FROM pending {_ONE}", one)
        if made.attempt > 1 and self._run("SELECT 1 FROM routes WHERE name = ? AND streak", (made.route,)).fetchall():
            # The receiver is back, so the later messages follow in order, whatever their own back-offs.
            self._run("UPDATE pending SET retry_at = NULL WHERE consumer = ? AND position > ? AND attempts", one)
        self._run(f"UPDATE routes SET {_NOT_FAILING}, delivered = delivered + 1 WHERE name = ?", (made.route,))

    def _delivery_failed(self, event: Event[DeliveryFailed]) -> None:
        failed = event.payload
        self._run(
            f"UPDATE pending SET attempts = ?, retry_at = ?, error = ? {_ONE}",
            (failed.attempt, failed.retry_at, failed.error, route_consumer(failed.route), failed.cause),
        )

    def _work_parked(self, event: Event[WorkParked]) -> None:
        parked = event.payload
        one = (parked.consumer, parked.cause)
        self._run(f"INSERT OR IGNORE INTO parked SELECT {_WORK}, ? FROM pending {_ONE}", (parked.error, *one))
        self._run(f"DELETE FROM pending {_ONE}", one)

    def _work_released(self, event: Event[WorkReleased]) -> None:
        released = event.payload
        one = (released.consumer, released.cause)
        if released.action == "retry":
            self._run(f"UPDATE pending SET retry_at = NULL {_ONE}", one)
            self._run(f"INSERT OR IGNORE INTO pending ({_WORK}) SELECT {_WORK} FROM parked {_ONE}", one)
            self._run(f"UPDATE routes SET {_NOT_FAILING} WHERE 'route:' || name = ?", one[:1])
        else:
            self._run(f"DELETE FROM pending {_ONE}", one)
        self._run(f"DELETE FROM parked {_ONE}", one)

    def _subscription_moved(self, event: Event[SubscriptionMoved]) -> None:
        moved = event.payload
        if moved.position >= event.position:
            return  # The position is from a longer log that a restore replaced. It would skip unread events.
        self._run(
            "INSERT OR REPLACE INTO subscriptions VALUES (?, ?, ?)", (moved.event_type, moved.group, moved.position)
        )
