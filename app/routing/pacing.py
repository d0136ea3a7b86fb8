"""When `serve` sends alerts to people. It waits a moment for more items, so that a burst is handled as a whole."""

from collections import defaultdict, deque
from collections.abc import Iterable

from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import DigestMade, ItemsRouted

QUIET_SECONDS = 2
"""Items are routed once no new item has arrived for this long."""
LONGEST_WAIT_SECONDS = 30
"""Items are routed anyway once the first of them has waited this long."""
BURST_SECONDS = 60
"""A route that has had `burst` alerts within this time gets no more until they are older than this."""


class Pacing:
    """Tracks when items arrived and alerts were sent. Times are in monotonic seconds."""

    def __init__(self) -> None:
        self._latest: int | None = None
        self._first_at: float | None = None
        self._latest_at = self._now = 0.0
        self._is_settled = False
        self._sent: defaultdict[str, deque[tuple[float, int]]] = defaultdict(deque)

    def observe(self, latest: int, now: float) -> None:
        """`latest` is the position of the latest classification."""
        self._now = now
        if latest != self._latest:
            self._latest, self._latest_at = latest, now
            self._first_at = now if self._first_at is None else self._first_at
        waited = 0 if self._first_at is None else now - self._first_at
        self._is_settled = now - self._latest_at >= QUIET_SECONDS or waited >= LONGEST_WAIT_SECONDS
        if self._is_settled:
            self._first_at = None

    def already_sent(self, route: Route) -> int | None:
        """How many alerts the route has had in the last `BURST_SECONDS`, or None if it must wait."""
        if not (route.to.is_for_people and route.burst):
            return 0
        sent = self._sent[route.name]
        while sent and self._now - sent[0][0] >= BURST_SECONDS:
            sent.popleft()
        count = sum(count for _, count in sent)
        return count if self._is_settled and count < route.burst else None

    def note(self, decisions: Iterable[ItemsRouted | DigestMade]) -> None:
        for made in decisions:
            if isinstance(made, DigestMade):
                counts = {made.route: sum(map(len, made.stories))}
            else:
                counts = {name: sum(map(len, alerts.by_reason.values())) for name, alerts in made.routes.items()}
            for name, count in counts.items():
                if count and name in self._sent:
                    self._sent[name].append((self._now, count))
