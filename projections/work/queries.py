"""What consumers, routes and subscribers still have to handle."""

from functools import cache, lru_cache
from typing import NamedTuple, cast

from watchline import plugins
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified
from watchline.events.payloads import Payload
from watchline.events.work import RouteFilter
from watchline.projections.work.consumer_queue import ConsumerQueue
from watchline.store.queries import Queries

_PENDING = "SELECT position, attempts FROM pending WHERE consumer = ?"

_IS_DUE = "(coalesce(retry_at, '') <= ? OR failed_at > ?)"


@cache
def consumer_names() -> tuple[str, ...]:
    """The core's consumers, and those of the features. Routes are not among them."""
    return "classifier", *(queue.consumer for queue in plugins.subclasses("projection", ConsumerQueue))


class PendingWork(NamedTuple):
    consumer: str
    position: int
    error: str | None
    attempts: int = 0
    retry_at: str | None = None


class Due(NamedTuple):
    position: int
    attempts: int


class RouteState(NamedTuple):
    filter: RouteFilter
    streak: int
    paused_until: str | None
    delivered: int
    failing_since: str | None
    failed_at: str | None


_ROUTES = f"SELECT name, {', '.join(RouteState._fields)} FROM routes"


@lru_cache(maxsize=4096)
def filter_in(kept: str) -> RouteFilter:
    """Parse a stored filter. This is cached, since every write reads every route's filter."""
    return RouteFilter.model_validate_json(kept)


class WorkQueue(Queries):
    def pending(self, consumer: str, limit: int, last: int | None = None) -> list[Event[Payload]]:
        """The oldest events, up to the position `last`, for which this consumer has recorded no result yet."""
        positions = "SELECT position FROM pending WHERE consumer = ? AND position <= ? ORDER BY position LIMIT ?"
        return list(
            self._log.where(f"position IN ({positions})", consumer, self._log.position if last is None else last, limit)
        )

    def pending_counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT consumer, count(*) FROM pending GROUP BY consumer"))

    def consumers_behind(self) -> list[str]:
        """The consumers that have pending work. Routes are not counted."""
        query = "SELECT 1 FROM pending WHERE consumer = ? LIMIT 1"
        return [name for name in consumer_names() if self._value(query, name)]

    def attempts(self, consumer: str, position: int) -> int | None:
        """How often the consumer has failed on the event at this position. None if that is not pending."""
        query = "SELECT attempts FROM pending WHERE consumer = ? AND position = ?"
        return cast(int | None, self._value(query, consumer, position))

    def routes_behind(self) -> set[str]:
        """The names of the routes that have something pending."""
        query = "SELECT name FROM routes WHERE EXISTS (SELECT 1 FROM pending WHERE consumer = 'route:' || name)"
        return {name for (name,) in self._db.execute(query)}

    def routes_waiting_for(self, position: int) -> list[str]:
        """The consumer names of the routes to which the event at this position is still to be sent."""
        query = "SELECT consumer FROM routes CROSS JOIN pending ON consumer = 'route:' || name AND position = ?"
        return [consumer for (consumer,) in self._db.execute(query, (position,))]

    def attempts_between(self, consumer: str, since: str, until: str) -> int:
        query = "SELECT count(*) FROM attempts WHERE consumer = ? AND at > ? AND at <= ?"
        return int(self._value(query, consumer, since, until))

    def due(self, consumer: str, now: str, latest: str, limit: int) -> list[Due]:
        """A route's messages whose back-off is over, oldest first. A failure dated after `latest` has no back-off."""
        query = f"{_PENDING} AND {_IS_DUE} ORDER BY position LIMIT ?"
        return list(map(Due._make, self._db.execute(query, (consumer, now, latest, limit))))

    def least_tried(self, consumer: str, now: str, latest: str) -> Due | None:
        """Of a route's messages that are `due`, the one with the fewest attempts."""
        query = f"{_PENDING} AND consumer LIKE 'route:%' AND {_IS_DUE} ORDER BY attempts, position LIMIT 1"
        return next(map(Due._make, self._db.execute(query, (consumer, now, latest)).fetchall()), None)

    def oldest(self, consumer: str) -> Due:
        """A route's oldest message, whether it is due or not. The route must have one."""
        [row] = self._db.execute(f"{_PENDING} ORDER BY position LIMIT 1", (consumer,))
        return Due._make(row)

    def most_tried(self, consumer: str) -> PendingWork | None:
        """The message of this route that has had the most attempts."""
        query = (
            "SELECT consumer, position, error, attempts, retry_at FROM pending"
            " WHERE consumer = ? AND consumer LIKE 'route:%' ORDER BY attempts DESC LIMIT 1"
        )
        return next(map(PendingWork._make, self._db.execute(query, (consumer,)).fetchall()), None)

    def waiting(self, limit: int = -1, *, failed: bool = False) -> list[PendingWork]:
        """The pending work. With `failed`, only the work that has failed before."""
        query = "SELECT consumer, position, error, attempts, retry_at FROM pending WHERE attempts >= ? ORDER BY 2, 1"
        return [PendingWork(*row) for row in self._db.execute(f"{query} LIMIT ?", (failed, limit))]

    def parked(self) -> list[PendingWork]:
        return [
            PendingWork(*row) for row in self._db.execute("SELECT consumer, position, error FROM parked ORDER BY 2, 1")
        ]

    def routes(self) -> dict[str, RouteState]:
        return {name: RouteState(filter_in(kept), *rest) for name, kept, *rest in self._db.execute(_ROUTES)}

    def route(self, name: str) -> RouteState | None:
        rows = self._db.execute(f"{_ROUTES} WHERE name = ?", (name,)).fetchall()
        return next((RouteState(filter_in(kept), *rest) for _, kept, *rest in rows), None)

    def subscriptions(self) -> dict[tuple[str, str], int]:
        """The position up to which each group has read, by event type and group name."""
        return {(kind, name): position for kind, name, position in self._db.execute("SELECT * FROM subscriptions")}

    def results(self, cause: int) -> list[Event[Payload]]:
        return list(self._log.where("position IN (SELECT position FROM results WHERE cause = ?)", cause))

    def candidate(self, key: str) -> int | None:
        return cast(int | None, self._value("SELECT position FROM candidates WHERE key = ?", key))

    def candidates_after(self, position: int) -> int:
        return int(self._value("SELECT count(*) FROM candidates WHERE position > ? AND cause", position))

    def candidate_cause(self, key: str) -> int:
        """The position of the item that a `kfm-candidate` is for. 0 if another tool wrote the candidate."""
        cause = int(self._value("SELECT cause FROM candidates WHERE key = ?", key) or 0)
        classified = self._log.event_of(ItemClassified, cause)
        return classified.payload.cause if classified else cause
