"""Checks on the routes that need more than the route itself."""

from collections.abc import Sequence
from pathlib import Path

from watchline.consumers.classifier.rules import Rules
from watchline.consumers.delivery.routes import Route
from watchline.events.errors import suggest
from watchline.events.item_events import SKIP
from watchline.events.sources import Source
from watchline.system.typed_files import TomlFile


def check_routes(path: Path, routes: Sequence[Route], rules: Rules, sources: Sequence[Source]) -> None:
    """A mistyped class or source would make a route that is silent for ever."""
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
