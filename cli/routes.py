"""`routes`."""

from typing import Annotated

import typer

from watchline.app.config.settings import checked_routes
from watchline.app.ops.queues import route_rows
from watchline.cli.console import JsonOption, application_of, group, print_rows
from watchline.consumers.delivery.messages import trial_message
from watchline.consumers.delivery.sending import send
from watchline.events.errors import DeliveryError, UsageError, WatchlineError, suggest

app = group("Where events are sent.")


@app.command("list")
def list_routes(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each route, and how its deliveries stand."""
    application = application_of(context)
    routes = checked_routes(application.workspace, application.settings)
    rows = application.read(lambda state: route_rows(routes, state))
    names = ("name", "receiver", "events", "delivered", "waiting", "parked", "state")
    cells = ([", ".join(row[name]) if name == "events" else row[name] for name in names] for row in rows)
    hint = f"There are no routes. Add a [[route]] to {application.workspace.settings}."
    print_rows(
        rows, as_json, ("ROUTE", "TO", "EVENTS", "DELIVERED", "PENDING", "PARKED", "STATE"), cells, if_empty=hint
    )


@app.command()
def test(context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME", help="The route.")]) -> None:
    """Send one test message from this host. Records nothing."""
    application = application_of(context)
    workspace = application.workspace
    routes = {route.name: route for route in checked_routes(workspace, application.settings)}
    if not (route := routes.get(name.strip().lower().replace("_", "-"))):
        fix = suggest(name, routes) if routes else f"add a [[route]] to {workspace.settings}"
        raise UsageError(f'there is no route "{name}"; {fix}')
    try:
        send(route, message := trial_message(route), workspace.root)
    except DeliveryError as error:
        raise WatchlineError(f"route {route.name}: {error}") from None
    print(f"Route {route.name}: its {route.receiver} receiver took the test message {message.id}.")
