"""When a route's digest is due, and what it says about the state of the route's sources."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

from watchline.app.config.settings import Configuration
from watchline.app.ops import Row
from watchline.app.ops.coverage import not_covered, only_pushed
from watchline.app.ops.health import Watched
from watchline.app.ops.troubles import reasons_in_words
from watchline.app.queries.names import checked
from watchline.consumers.delivery.routes import REPORT, Route
from watchline.events import times
from watchline.events.alerts import DigestCoverage, Occasion, Uncovered
from watchline.projections.read_model import ReadModel
from watchline.projections.routing import LastDigest
from watchline.system.cron import fire_times, zone_named
from watchline.text.headings import cut

_CLOCK_SLACK = timedelta(minutes=1)
_REASON_CHARS = 200
_UNCLASSIFIED_READ = 10_000
_UNCLASSIFIED = "its items wait for the classifier"


def due_digests(state: ReadModel, routes: Sequence[Route], now: datetime) -> dict[str, Occasion]:
    """The digests that are due, by route. A route gets one digest, however many of its scheduled times have passed."""
    lasts, due = state.routing.last_digests(), dict[str, Occasion]()
    for route in routes:
        if last := lasts.get(route.name):
            if REPORT in route.routed_events and state.reports.after(last.position, 1):
                due[route.name] = "report"
            if route.digest and _has_fired(route.digest, route.tz, last.at, now.replace(second=0, microsecond=0)):
                due[route.name] = "schedule"
    return due


@lru_cache(maxsize=1024)
def _has_fired(cron: str, zone: str, last: str, minute: datetime) -> bool:
    # A digest that a fast clock dated in the future would otherwise hold back all others until that day.
    if times.parse(last) > minute + 2 * _CLOCK_SLACK:
        return True
    return bool(fire_times(cron, zone_named(zone), times.micros(last), times.micros(times.stamp(minute)), 0))


class SourceStanding:
    """What digests say of their sources: coverage and damped changes. Digests made together share one instance."""

    def __init__(self, state: ReadModel, config: Configuration, watched: Watched) -> None:
        self._state = state
        self._config = config
        self._rows = watched.rows(state)

    def of(self, route: Route, last: LastDigest) -> dict[str, object]:
        """The fields of a digest that are about its sources."""
        rows, state = self._rows_of(route), self._state
        left_out = reasons_in_words(rows, not_covered(state, rows, min(last.at, times.stamp(times.now()))))
        pushed = only_pushed(left_out).difference(self._unclassified)
        for row in rows:
            if row["id"] in left_out and row["reason"] and not row["paused_at"]:
                left_out[row["id"]].append(cut(row["reason"], _REASON_CHARS))
            if row["id"] in self._unclassified:
                left_out.setdefault(row["id"], []).append(_UNCLASSIFIED)
        damped = state.versions.damped_by_source(last.position + 1, state.log.position)
        until = min((row["last_success"] for row in rows if row["id"] not in left_out), default=None)
        uncovered = (
            Uncovered(source_id=row["id"], title=row["title"], reasons=(*left_out[row["id"]],))
            for row in sorted(rows, key=lambda row: bool(row["paused_at"]))
            if row["id"] in left_out and row["id"] not in pushed
        )
        return {
            "damped": sum(damped.get(row["id"], 0) for row in rows),
            "coverage": DigestCoverage(
                sources=len(rows) - len(pushed),
                until=until,
                not_covered=(*uncovered,),
                pushed=tuple(row["title"] for row in rows if row["id"] in pushed),
            ),
        }

    def _rows_of(self, route: Route) -> list[Row]:
        sources = self._config.sources
        if route.query:
            sources = checked(route.query, sources, self._config.rules).possible_sources(sources)
        ids = {source.id for source in sources if not route.sources or source.id in route.sources}
        return [row for row in self._rows if row["id"] in ids]

    @cached_property
    def _unclassified(self) -> set[str | None]:
        return {event.payload.about_source() for event in self._state.work.pending("classifier", _UNCLASSIFIED_READ)}
