"""Filling in routes from the rest of the settings, and checking them against the rules and the sources."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from watchline.app.config.views import SavedView
from watchline.app.queries.joining import narrowed
from watchline.app.queries.names import checked
from watchline.consumers.classifier.rules import Rules
from watchline.consumers.delivery.receivers.registry import receiver_class
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import SKIP
from watchline.events.sources import Source
from watchline.system.typed_files import TomlFile


class MailSettings(BaseModel, frozen=True, extra="forbid"):
    """The `[mail]` table: defaults for the e-mail routes."""

    smtp: str = ""
    sender: str = Field(default="", alias="from")

    @field_validator("smtp", "sender")
    @classmethod
    def _suits_a_route(cls, value: str, validation: ValidationInfo) -> str:
        try:
            receiver_class("email").model_validate({"smtp" if validation.field_name == "smtp" else "from": value})
        except ValidationError as error:
            raise error.errors()[0]["ctx"]["error"] from None
        return value


def completed_routes(
    path: Path, routes: Sequence[Route], views: Sequence[SavedView], mail: MailSettings
) -> tuple[Route, ...]:
    """The routes, each with its view's query and the mail server filled in."""
    queries, completed = {view.name: view.query for view in views}, []
    for number, route in enumerate(routes):
        if route.view and route.view not in queries:
            fix = suggest(route.view, queries) if queries else "add a [[view]] with that name and a query"
            raise TomlFile(path).error(("route", number, "view"), f'route.view: there is no "{route.view}"; {fix}')
        route = route.model_copy(update={"query": narrowed(queries.get(route.view, ""), route.query).strip()})
        if route.receiver == "email":
            options = {key: getattr(route.to, key) or default for key, default in mail}
            if not all(options.values()):
                problem = 'an e-mail route needs smtp = "smtp://host:587" and from = "you@example.org"'
                raise TomlFile(path).error(("route", number), f"route: {problem}; add them here, or under [mail]")
            route = route.with_options(**options)
        completed.append(route)
    return tuple(completed)


def check_routes(path: Path, routes: Sequence[Route], rules: Rules, sources: Sequence[Source]) -> None:
    """Refuse duplicate names, and unknown classes or sources, which would leave a route silent for ever."""
    known = {"classes": [*rules.sections, SKIP], "sources": [source.id for source in sources]}
    for number, route in enumerate(routes):
        if any(route.name == earlier.name for earlier in routes[:number]):
            problem = f'there are two routes named "{route.name}"; rename one'
            raise TomlFile(path).error(("route", number, "name"), problem)
        for key, names in known.items():
            for name in getattr(route, key):
                if name not in names:
                    problem = f'route.{key}: there is no "{name}"; {suggest(name, names)}'
                    raise TomlFile(path).error(("route", number, key), problem)
        try:
            _check_query(route, rules, sources)
        except UsageError as error:
            key = "view" if route.view else "query"
            raise TomlFile(path).error(("route", number, key), f"route.{key}: {error}") from None


def _check_query(route: Route, rules: Rules, sources: Sequence[Source]) -> None:
    if not route.query:
        return
    query = checked(route.query, sources, rules)
    if query.asks_for_muted:
        raise UsageError("no route is sent muted items; take is:muted out of the query, and unmute their sources")
    if route.has_alerts and not query.can_match_on_arrival:
        fix = 'give the route a digest, such as digest = "0 8 * * *", or use events = ["items-starred"]'
        raise UsageError(f"no item is starred, done, read or a baseline when it arrives; {fix}")
    chosen = (source for source in sources if not route.sources or source.id in route.sources)
    # A kind may get its first source later, but a source or folder that a query names must exist now.
    if sources and not query.values("kind") and not any(query.possible_sources([source]) for source in chosen):
        raise UsageError("none of the sources can match all of it; put OR between those of which one is enough")
