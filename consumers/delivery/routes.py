"""A `[[route]]` of `watchline.toml`: what it is sent, and where."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from watchline.consumers.classifier.rules import Name, Names
from watchline.consumers.delivery.receivers.plugin import PLUGIN_ROUTES, PluginConsumer
from watchline.consumers.delivery.receivers.receiver import Receiver
from watchline.consumers.delivery.receivers.registry import RECEIVERS, receiver_class
from watchline.events.custom import ANY_CUSTOM, is_custom, not_seen
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.lists import ONE_OR_MANY
from watchline.events.payloads import Payload
from watchline.events.report_events import ReportPublished
from watchline.events.routing import own_type, route_consumer, route_names
from watchline.events.source_events import FIRED
from watchline.events.triage import PersonName
from watchline.events.work import ANSWERED, RouteClosed, RouteFilter, RouteOpened
from watchline.projections.read_model import ReadModel
from watchline.system.cron import Cron, Zone
from watchline.system.typed_files import SharedTable, keys_of
from watchline.text.masking import tokens_masked
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

ITEM, REPORT = ItemClassified.type, ReportPublished.type
MOST_STORIES = 1000
"""The most stories in the text of any digest."""
_CHARS_FOR_A_STORY = 400
_DISPATCHES_AN_HOUR = 25


class Route(SharedTable, frozen=True, extra="forbid"):
    """In the settings and in Redis, a route is one flat table: its own keys and its receiver's options."""

    name: Name
    events: Annotated[tuple[str, ...], ONE_OR_MANY] = (ITEM,)
    classes: Names = ()
    sources: Names = ()
    query: str = ""
    """Once the settings are loaded, this includes the query of `view`."""
    view: Name = ""
    person: PersonName = "me"
    """The person whose marks the query refers to, and whose interests order the route's digests."""
    failures: int = Field(default=1, gt=0)

    digest: Cron = ""
    tz: Zone = ""
    order: Literal["importance", "interest"] = "importance"
    once_per_story: bool = True
    burst: int = Field(default=10, ge=0)
    """More alerts than this at once are sent as one summary. 0 means never."""

    withheld: tuple[str, ...] = Field(default=(), exclude=True)
    """The watches' credential variables, which a command gets only if `credential` names them."""

    attempts: int | None = Field(default=None, gt=0, le=1000)
    retry_seconds: float = Field(default=1, gt=0, le=3600)
    timeout_seconds: float = Field(default=15, gt=0, le=3600)
    per_hour: int | None = Field(default=None, gt=0)
    max_chars: int | None = Field(default=None, ge=200)

    _to: Receiver

    @classmethod
    def other_models(cls) -> Sequence[type[Receiver]]:
        return [receiver_class(name) for name in RECEIVERS]

    @field_validator("events")
    @classmethod
    def _are_routable(cls, events: tuple[str, ...]) -> tuple[str, ...]:
        known = route_names()
        return tuple(
            name
            if (name := typed.strip().lower().replace("_", "-")) in known
            else own_type(typed, known, f'a route cannot be sent "{typed}"')
            for typed in events or ("",)
        )

    @field_validator("order", mode="before")
    @classmethod
    def _in_any_case(cls, typed: object) -> object:
        return typed.strip().lower() if isinstance(typed, str) else typed

    @model_validator(mode="wrap")
    @classmethod
    def _read_receiver(cls, table: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(table, dict):
            return validate(table)
        if plugin := next((kind for name, kind in PLUGIN_ROUTES.items() if name in table), None):
            route = validate({key: value for key, value in table.items() if key in cls.model_fields})
            route._to = plugin.read(table, cls.model_fields)
            route._check_events()
            return route
        kinds = [receiver_class(name) for name in RECEIVERS if name in table]
        if table.keys() - keys_of(cls, *kinds):
            # Only then are the other receivers imported: the key may be an option of theirs, and not a typo.
            kinds = list(cls.other_models())
        options = keys_of(*kinds)
        route = validate({key: value for key, value in table.items() if key not in options})
        named = [one for one in (kind.model_validate(table) for kind in kinds) if getattr(one, one.name)]
        if len(named) != 1:
            *others, last = RECEIVERS
            raise ValueError(f"give it exactly one of {', '.join(others)} and {last}")
        [route._to] = named
        route.to.check_options()
        route._check_events()
        return route

    def _check_events(self) -> None:
        """Reject keys that do not fit the events. A filter that narrows nothing would send more than was asked for."""
        if ANSWERED in self.events and isinstance(self.to, PluginConsumer):
            raise ValueError(f'a consumer cannot take "{ANSWERED}", as it would answer itself for ever; remove that')
        if self.classes and not {ITEM, REPORT} & set(self.events):
            raise ValueError(f'classes narrow "{ITEM}" and "{REPORT}"; add one of them to events')
        if self.digest and ITEM not in self.events:
            raise ValueError(f'a digest is made of "{ITEM}" events; add that to events, or leave events out')
        if self.order == "interest" and not self.has_digests:
            raise ValueError('only a digest is ordered by interest; add digest = "0 8 * * *", or leave order out')
        if self.query.strip() or self.view:
            if whole := {ItemSeen.type, FIRED, REPORT}.intersection(self.events).difference(self.routed_events):
                fix = 'write digest = "0 8 * * *" in its place' if REPORT in whole else f'use "{ITEM}"'
                raise ValueError(f'a query does not narrow "{min(whole)}"; {fix}')
            if not self.routed_events:
                raise ValueError(f'a query narrows "{ITEM}"; add that to events, or leave events out')

    @model_serializer(mode="wrap")
    def _write_receiver(self, serialize: SerializerFunctionWrapHandler, how: SerializationInfo) -> dict[str, Any]:
        return {**serialize(self), **self.to.model_dump(mode=how.mode, exclude_defaults=how.exclude_defaults)}

    @property
    def to(self) -> Receiver:
        return self._to

    @property
    def receiver(self) -> str:
        """The name of its receiver's kind."""
        return self.to.label

    @property
    def filter(self) -> RouteFilter:
        return RouteFilter(
            events=tuple(name for name in self.events if name not in self.routed_events),
            routed=self.routed_events,
            query=self.shown_query,
            **{key: getattr(self, key) for key in ("classes", "sources", "failures", "has_digests")},
        )

    @property
    def shown_query(self) -> str:
        """The query for the log and for people, with tokens masked, since it may name a source by its address."""
        return tokens_masked(self.query)

    @property
    def routed_events(self) -> tuple[str, ...]:
        """The route's event types on which the router decides. The others are sent as they are recorded."""
        chosen = (ITEM,) if self.query.strip() or self.view or self.digest else ()
        return tuple(name for name in ((ITEM, REPORT) if self.to.is_for_people else chosen) if name in self.events)

    @property
    def has_alerts(self) -> bool:
        """Whether the router sends it each item as it comes."""
        return ITEM in self.routed_events and not self.digest

    @property
    def has_digests(self) -> bool:
        return bool(self.digest) or REPORT in self.routed_events

    def with_options(self, **options: object) -> Self:
        """A copy whose receiver has these options."""
        route = self.model_copy()
        route._to = self.to.model_copy(update=options)
        return route

    @property
    def limit(self) -> int:
        return self.max_chars or self.to.longest_text

    @property
    def stories_named(self) -> int:
        """How many stories a burst's summary names. A digest names at least about as many."""
        return min(self.limit // _CHARS_FOR_A_STORY, MOST_STORIES)

    @property
    def hourly_cap(self) -> int | None:
        """The most attempts in an hour. A route for fired watches has a default cap: its effects may cost money."""
        return self.per_hour or (_DISPATCHES_AN_HOUR if FIRED in self.events else None)

    @property
    def is_local(self) -> bool:
        """Whether the route must stay out of Redis."""
        return self.to.is_local


def route_named(routes: Sequence[Route], typed: str, settings: Path) -> Route:
    by_name = {route.name: route for route in routes}
    if not (route := by_name.get(typed.strip().lower().replace("_", "-"))):
        fix = suggest(typed, by_name) if routes else f"add a [[route]] to {settings}"
        raise UsageError(f'there is no route "{typed}"; {fix}')
    return route


def are_listed(routes: Sequence[Route], state: ReadModel) -> bool:
    """Whether the log has exactly these routes open, with these filters."""
    return {name: one.filter for name, one in state.work.routes().items()} == {one.name: one.filter for one in routes}


def route_changes(state: ReadModel, routes: Sequence[Route]) -> list[Payload]:
    """The events that bring the log's routes into line with the settings."""
    known = {name: one.filter for name, one in state.work.routes().items()}
    closed = {name: known[name] for name in sorted(known.keys() - {route.name for route in routes})}
    renamed = _renamed(closed, [route for route in routes if route.name not in known])
    events: list[Payload] = []
    for route in routes:
        if route.to.problem:
            logger.warning("route %s: %s. Its messages wait", route.name, route.to.problem)
        if (before := known.get(route.name)) != route.filter:
            if before is None and isinstance(route.to, PluginConsumer) and (last := state.log.position):
                logger.warning("route %s: its consumer gets only the events after position %d", route.name, last)
            for name in route.events:
                if is_custom(name) and name != ANY_CUSTOM and not state.log.count_after(0, name, 1):
                    logger.warning("route %s: %s", route.name, not_seen(name, route_names()))
            start = None
            if former := [old for old, new in renamed.items() if new == route.name]:
                start = _first_undecided(state, former)
            elif route.has_digests and not route.has_alerts:
                start = _first_for_digests(state, before, [name for name in closed if known[name].has_digests])
            events.append(RouteOpened(route=route.name, filter=route.filter, start=start))
    # Closings come last, so that a log cut between an opening and a closing leaves no items without a route.
    for name, chosen in closed.items():
        if unsent := state.work.pending_counts().get(route_consumer(name)):
            parked = counted(unsent, "unsent event is", "unsent events are")
            logger.warning("route %s has left the settings; its %s parked", name, parked)
        if name not in renamed and state.routing.waiting_from(name):
            waiting = "next digest waits" if chosen.has_digests else "latest items wait"
            logger.warning("route %s has left the settings; its %s until it is back", name, waiting)
        events.append(RouteClosed(route=name, renamed_to=renamed.get(name)))
    return events


def _renamed(closed: Mapping[str, RouteFilter], added: Sequence[Route]) -> dict[str, str]:
    """Map old names to new for the router's renamed routes. The log has no receivers, so they are matched by filter."""
    renamed, filters = {}, list(closed.values())
    for old, chosen in closed.items():
        alike = [route.name for route in added if route.filter == chosen]
        if chosen.routed and len(alike) == filters.count(chosen) == 1:
            renamed[old] = alike[0]
    return renamed


def _first_for_digests(state: ReadModel, before: RouteFilter | None, closed: Sequence[str]) -> int | None:
    """Where a route's first digest starts. One that replaces reports or other digests starts where they left off."""
    if before:
        return state.reports.reported_until() + 1 if REPORT in before.events and ITEM not in before.events else None
    return _first_undecided(state, closed)


def _first_undecided(state: ReadModel, names: Sequence[str]) -> int | None:
    undecided = state.routing.undecided()
    firsts = (state.routing.waiting_from(name) or undecided[name][-1].first for name in names if name in undecided)
    return min(firsts, default=None)
