"""Makes the router's decisions on a snapshot, and records them unless another process has decided first."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial

from watchline.app.config.settings import Configuration
from watchline.app.ops.health import Watched
from watchline.app.people.roles import ME
from watchline.app.queries.names import checked
from watchline.app.routing.arrivals import Arrival, Choice, arrivals_between
from watchline.app.routing.decisions import Decisions
from watchline.app.routing.digests import SourceStanding, due_digests
from watchline.app.stories.finder import StoryFinder
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.routes import ITEM, Route
from watchline.events import times
from watchline.events.alerts import Alerts, DigestMade, ItemsRouted, Occasion
from watchline.events.errors import suggest
from watchline.events.item_events import ItemClassified
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.routing import Stretch

logger = logging.getLogger(__name__)

Decision = ItemsRouted | DigestMade

_MARKS_COUNT_FOR = timedelta(days=30)
"""A digest that asks for starred or done items looks back this far, since a mark may come long after its item."""


class Router:
    def __init__(self, workspace: Workspace, store: Store, config: Configuration) -> None:
        self._workspace = workspace
        self._store = store
        self._config = config
        self._stories = StoryFinder(store, config.settings.stories)

    def configure(self, config: Configuration) -> None:
        self._config, self._stories.settings = config, config.settings.stories

    def route_alerts(self, already_sent: Callable[[Route], int | None] = lambda route: 0) -> list[Decision]:
        """Join new items into stories, and route them for the routes that take alerts rather than digests.

        `already_sent` returns how many alerts a route has just had, or None if the route must wait.
        """
        through = self._judged_position()
        routes = [route for route in self._config.settings.route if _takes_alerts(route)]
        sent = {route.name: count for route in routes if (count := already_sent(route)) is not None}
        return self._record(partial(self._alerts, sent, through)) if sent else []

    def due_digests(self) -> dict[str, Occasion]:
        routes = [route for route in self._config.settings.route if route.has_digests]
        return self._store.read(lambda state: due_digests(state, routes, self._store.clock())) if routes else {}

    def make_digests(self, asked_for: str | None = None, *, is_quiet: bool = False) -> list[Decision]:
        """Make the due digests, or the named route's. After a quiet run, a digest with nothing to say stays due."""
        digests = partial(self._digests, asked_for, self._judged_position())
        return self._record(lambda state: (one for one in digests(state) if not (is_quiet and _says_nothing(one))))

    def _judged_position(self) -> int:
        """Catch the stories up, and return the position up to which items have their story and so may be routed."""
        position = self._store.read(lambda state: state.log.position)
        self._stories.catch_up()
        return position

    def _record(self, decide: Callable[[ReadModel], Iterator[Decision]]) -> list[Decision]:
        def on_snapshot(state: ReadModel) -> tuple[list[Decision], int, object]:
            events = list(decide(state))
            return events, state.log.position, _basis(state, state.log.position) if events else None

        def confirm(state: ReadModel) -> tuple[list[Decision], bool]:
            return (events, True) if _basis(state, position) == basis else ([], False)

        while True:
            events, position, basis = self._store.read(on_snapshot)
            if not events or self._store.write(confirm):
                return events

    def _alerts(self, already_sent: Mapping[str, int], through: int, state: ReadModel) -> Iterator[Decision]:
        undecided, through = state.routing.undecided(), min(through, state.log.position)
        latest = min(state.log.last_of(ItemClassified), through)
        routes = [route for route in self._config.settings.route if route.name in already_sent]
        spans = {route.name: stretches for route in routes if (stretches := undecided.get(route.name))}
        routes = [route for route in routes if route.name in spans and spans[route.name][0].first <= latest]
        if not routes:
            return
        alerts: dict[str, Alerts] = {}
        for route, decisions, choice in self._choices(state, routes, spans, through):
            made = decisions.alerts(route, choice, decisions.told_before(route, choice), already_sent[route.name])
            if isinstance(made, DigestMade):
                yield made.model_copy(update={"through": through})
            else:
                alerts[route.name] = made
        if alerts:
            yield ItemsRouted(through=through, routes=alerts)

    def _digests(self, asked_for: str | None, through: int, state: ReadModel) -> Iterator[Decision]:
        routes, through = self._config.settings.route, min(through, state.log.position)
        due: Mapping[str, Occasion] = (
            {asked_for: "request"} if asked_for else due_digests(state, routes, self._store.clock())
        )
        lasts, undecided = state.routing.last_digests(), state.routing.undecided()
        if not (routes := tuple(route for route in routes if route.name in due and route.name in undecided)):
            return
        # A route that is sent each item as it arrives has none left for its digest, which then reports only coverage.
        spans = {route.name: [] if route.has_alerts else undecided[route.name] for route in routes}
        marked = {route.name for route in routes if spans[route.name] and self._uses_marks(route)}
        if personal := [route for route in routes if route.name in marked or route.order == "interest"]:
            self._warn_of_strangers(personal)
        if marked:
            lately = state.news.first_classified_from(times.stamp(self._store.clock() - _MARKS_COUNT_FOR))
            for name in marked:
                spans[name] = [Stretch(min(spans[name][0].first, max(lately, lasts[name].opened)), through)]
        standing = SourceStanding(state, self._config, Watched(self._workspace, self._config))
        for route, decisions, choice in self._choices(state, routes, spans, through):
            last = lasts[route.name]
            made = decisions.digest(route, choice, decisions.told_before(route, choice), due[route.name], last.at)
            yield made.model_copy(update=standing.of(route, last) | {"through": None if route.has_alerts else through})

    def _uses_marks(self, route: Route) -> bool:
        return bool(route.query) and checked(route.query, self._config.sources, self._config.rules).uses_marks

    def _warn_of_strangers(self, routes: Iterable[Route]) -> None:
        from watchline.app.people.accounts import Accounts  # It loads argon2, which a run does not otherwise need.

        people = [person.name for person in Accounts(self._workspace).people() or [ME]]
        for route in routes:
            if route.person not in people:
                fix = f"set its person; {suggest(route.person, people)}"
                logger.warning(
                    "route %s asks for the marks of %s, who is not in the team; %s", route.name, route.person, fix
                )

    def _choices(
        self, state: ReadModel, routes: Sequence[Route], spans: Mapping[str, Sequence[Stretch]], through: int
    ) -> Iterator[tuple[Route, Decisions, Choice]]:
        """Yield each route's choice. The items are read once for all routes, though their positions may differ."""
        found: list[Arrival] = []
        read_until = 0
        for first, last in sorted(stretch for route in routes for stretch in spans[route.name]):
            if (last := min(last, through)) > read_until:
                found += arrivals_between(state, max(first, read_until + 1), last)
                read_until = last
        decisions = Decisions(state, self._workspace.root, self._config, found, times.stamp(self._store.clock()))
        for route, choice in zip(routes, decisions.choices(routes, spans), strict=True):
            # Drop decided items. A digest that asks for marks looks back, as does any route after a merge is repaired.
            decided = state.routing.decided_from(route.name, choice.arrivals[0].position) if choice.arrivals else ()
            undecided = [one for one in choice.arrivals if one.position not in decided]
            yield route, decisions, choice._replace(arrivals=undecided)


def _says_nothing(digest: Decision) -> bool:
    if not isinstance(digest, DigestMade) or digest.occasion != "report":
        return False
    return not (digest.is_sent or digest.held or digest.skipped or digest.muted or digest.damped)


def _takes_alerts(route: Route) -> bool:
    """Whether the route takes single items, even if it no longer uses the router: it may have items left."""
    return ITEM in route.events and not route.digest


def _basis(state: ReadModel, position: int) -> object:
    """A value that changes if the log is restored, a route is opened or closed, or the router records a decision."""
    firsts = {route: [one.first for one in stretches] for route, stretches in state.routing.undecided().items()}
    return state.log.line_at(position), firsts, state.routing.last_digests(), state.work.routes().keys()
