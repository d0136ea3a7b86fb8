"""`secrets`."""

import typer

from watchline.app.engine.fleet.grants import is_unclear, name_in, route_grants, source_grants
from watchline.cli.console import print_json, say
from watchline.cli.context import JsonOption, application_of


def secrets(context: typer.Context, as_json: JsonOption = False) -> None:
    """Print where each secret may go, for a host with no workspace."""
    config = application_of(context).configuration
    needs = {
        **{source.id: source_grants(source) for source in config.sources if not source.is_local},
        **{f"route {route.name}": route_grants(route) for route in config.settings.route if not route.is_local},
    }
    grants = set()
    for user, needed in needs.items():
        if unclear := sorted(name_in(grant) for grant in needed if is_unclear(grant)):
            say(f"note: {user} is left out, as its address does not say where {unclear[0]} goes; correct it")
        else:
            grants |= needed
    if as_json:
        print_json(sorted(grants))
    else:
        print(*sorted(grants))
