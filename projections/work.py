"""What consumers, routes and subscribers are still owed."""

from typing import NamedTuple, cast

from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.events.work import RouteFilter
from watchline.projections.lines import Lines

CONSUMERS = ("classifier", "kfm")


class Work(NamedTuple):
    consumer: str
    position: int
    error: str | None
    attempts: int = 0
    retry_at: str | None = None


class RouteState(NamedTuple):
    filter: RouteFilter
    streak: int
    paused_until: str | None
    delivered: int


class WorkState(Lines):
    def pending(self, consumer: str, limit: int, last: int | None = None) -> list[Event[Payload]]:
        """The oldest causes, up to a position, that this consumer still owes a result."""
        owed = "SELECT position FROM pending WHERE consumer = ? AND position <= ? ORDER BY position LIMIT ?"
        return list(self._events(f"position IN ({owed})", consumer, self.position if last is None else last, limit))

    def pending_counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT consumer, count(*) FROM pending GROUP BY consumer"))

    def consumers_owing(self) -> list[str]:
        """Routes aside."""
        owing = "SELECT 1 FROM pending WHERE consumer = ? LIMIT 1"
        return [name for name in CONSUMERS if self._value(owing, name)]

    def attempts(self, consumer: str, position: int) -> int | None:
        """How often a pending cause has failed. None if it is not pending."""
        query = "SELECT attempts FROM pending WHERE consumer = ? AND position = ?"
        return cast(int | None, self._value(query, consumer, position))

    def attempts_since(self, consumer: str, since: str) -> int:
        return int(self._value("SELECT count(*) FROM attempts WHERE consumer = ? AND at > ?", consumer, since))

    def due(self, consumer: str, now: str, limit: int) -> list[tuple[int, int]]:
        """A route's positions and attempts, the least tried first, so that one bad event holds up no other."""
        query = (
            "SELECT position, attempts FROM pending WHERE consumer = ? AND consumer LIKE 'route:%'"
            " AND coalesce(retry_at, '') <= ? ORDER BY attempts, position LIMIT ?"
        )
        return self._db.execute(query, (consumer, now, limit)).fetchall()

    def waiting(self, limit: int = -1, *, failed: bool = False) -> list[Work]:
        """Pending work, or only that which has failed before."""
        query = "SELECT consumer, position, error, attempts, retry_at FROM pending WHERE attempts >= ? ORDER BY 2, 1"
        return [Work(*row) for row in self._db.execute(f"{query} LIMIT ?", (failed, limit))]

    def parked(self) -> list[Work]:
        return [Work(*row) for row in self._db.execute("SELECT consumer, position, error FROM parked ORDER BY 2, 1")]

    def routes(self) -> dict[str, RouteState]:
        rows = self._db.execute("SELECT name, filter, streak, paused_until, delivered FROM routes")
        return {name: RouteState(RouteFilter.model_validate_json(kept), *rest) for name, kept, *rest in rows}

    def subscriptions(self) -> dict[tuple[str, str], int]:
        """By event type and group: the position up to which it is done."""
        return {(kind, name): position for kind, name, position in self._db.execute("SELECT * FROM subscriptions")}
