"""`routes`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from watchline.app.config.settings import checked_routes
from watchline.app.ops import Row
from watchline.app.ops.queues import route_rows
from watchline.app.routing.drafts import RouteDraft, add_route, remove_route
from watchline.app.routing.preview import in_words
from watchline.app.routing.requests import send_digest
from watchline.cli.console import print_json, print_rows
from watchline.cli.context import JsonOption, application_of, group
from watchline.cli.prompts import confirm_or_exit
from watchline.cli.watches import fields_of
from watchline.consumers.delivery.digest_content import digest_text
from watchline.consumers.delivery.messages import trial_message
from watchline.consumers.delivery.routes import route_named
from watchline.consumers.delivery.sending import send
from watchline.events.alerts import DigestMade
from watchline.events.errors import DeliveryError, WatchlineError
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import one_line
from watchline.text.plurals import counted

app = group("Where events are sent.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The route.")]
Query = Annotated[str | None, typer.Option("--query", metavar="QUERY", help="Only items that match.")]
View = Annotated[str | None, typer.Option("--view", metavar="VIEW", help="Only the items of this saved view.")]
Digest = Annotated[str | None, typer.Option(metavar="CRON", help='Collect them until these times: "0 8 * * MON-FRI".')]
Zone = Annotated[str | None, typer.Option("--tz", metavar="ZONE", help="Of the digest's times.  [default: UTC]")]
Count = Annotated[int, typer.Option("-n", metavar="N", min=0, max=10**9, help="How many messages to list.")]

_TEXTS = dict.fromkeys(("name", "query", "view", "template"), "")


@app.command("list")
def list_routes(context: typer.Context, as_json: JsonOption = False) -> None:
    """Each route, and how its deliveries stand."""
    application = application_of(context)
    routes = checked_routes(application.workspace, application.settings)
    rows = application.read(lambda state: route_rows(routes, state))
    names = ("name", "receiver", "events", "delivered", "waiting", "parked", "state")
    cells = ([_asks_for(row) if name == "events" else row[name] for name in names] for row in rows)
    hint = f"There are no routes. Add a [[route]] to {application.workspace.settings}, or use `watchline routes add`."
    print_rows(
        rows, as_json, ("ROUTE", "TO", "EVENTS", "DELIVERED", "PENDING", "PARKED", "STATE"), cells, if_empty=hint
    )


def _asks_for(row: Row) -> str:
    details = (row["query"], row["digest"] and f"digest at {row['digest']} {row['tz']}")
    return "; ".join(filter(None, (", ".join(row["events"]), *details)))


@app.command()
def preview(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME] [KEY=VALUE...]", help="A saved route, and keys to change.")
    ] = None,
    query: Query = None,
    view: View = None,
    digest: Digest = None,
    tz: Zone = None,
    count: Count = 20,
    as_json: JsonOption = False,
) -> None:
    """Show what a route would have been sent in the last 30 days. Saves and sends nothing."""
    application, pairs = application_of(context), list(words or ())
    name = pairs.pop(0) if pairs and "=" not in pairs[0] else ""
    draft = RouteDraft.to_try(application.workspace, name, _table(pairs, query=query, view=view, digest=digest, tz=tz))
    found = draft.preview(application.store, count)
    print_json(found) if as_json else print(*map(one_line, _preview_lines(found)), sep="\n")


@app.command()
def add(
    context: typer.Context,
    name: Name,
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="Its receiver, as in 'slack=${SLACK_URL}'.")
    ] = None,
    query: Query = None,
    view: View = None,
    digest: Digest = None,
    tz: Zone = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Save it without asking.")] = False,
) -> None:
    """Show what a new route would have been sent in the last 30 days, then add it to watchline.toml."""
    application = application_of(context)
    table = {"name": name, **_table(pairs or [], query=query, view=view, digest=digest, tz=tz)}
    draft = RouteDraft(application.workspace, table)
    print(*map(one_line, _preview_lines(draft.preview(application.store, 10))), sep="\n")
    if not yes:
        confirm_or_exit("Save the route?", "the route is not saved")
    add_route(application.workspace, table)
    print(f"Saved the route {draft.route.name}. To try its receiver: watchline routes test {draft.route.name}")


def _table(pairs: list[str], **options: str | None) -> dict[str, Any]:
    given = {key: value.encode(errors="replace").decode() for key, value in options.items() if value is not None}
    return given | fields_of(pairs, _TEXTS)


def _preview_lines(found: Row) -> Iterator[str]:
    for message in reversed(found["messages"]):
        when, items = (message["at"] or "not due yet")[:16].replace("T", " "), message["items"]
        titles = [f"{'Edited: ' * (one['change'] == 'edited')}{one['heading']} ({one['source_id']})" for one in items]
        if message["kind"] == "alert":
            yield f"{when:<16}  {titles[0]}"
        elif items:
            yield f"{when:<16}  A {message['kind']} of {counted(message['stories'], 'story', 'stories', commas=True)}:"
            yield from (f"{'':<18}- {title}" for title in titles + ["…"] * (message["stories"] > len(items)))
        else:
            yield f"{when:<16}  {message['kind']} {message['reason']}".rstrip()
    yield from [""] * bool(found["messages"])
    yield from in_words(found)


@app.command()
def remove(context: typer.Context, name: Name) -> None:
    """Take a route out of watchline.toml. What it has not been sent waits until it is back."""
    print(f"Removed the route {remove_route(application_of(context).workspace, name)}.")


@app.command("send")
def send_now(context: typer.Context, name: Name) -> None:
    """Send a route's digest now."""
    application = application_of(context)
    route = route_named(application.configuration.settings.route, name, application.workspace.settings)
    made, taken = send_digest(application, route)
    items, took = counted(sum(map(len, made.stories)), "item", commas=True), f"its {route.receiver} receiver took"
    if earlier := max(0, taken - made.is_sent):
        print(f"Route {route.name}: {took} {counted(earlier, 'message')} that had been waiting.")
    if not made.is_sent:
        print(f"Route {route.name} has nothing to send: no item is new to it, and its sources are covered.")
    elif taken:
        print(f"Route {route.name}: {took} its digest of {items}.")
    else:
        print(f"Route {route.name}: `serve` is sending its digest of {items}.")


@app.command()
def show(
    context: typer.Context,
    position: Annotated[int, typer.Argument(metavar="EVENT", min=1, max=2**62, help="As the message gives it.")],
) -> None:
    """Print the whole of a digest, or of the summary of a burst."""
    application = application_of(context)
    zones = {route.name: route.tz for route in application.settings_or_defaults().route}

    def read(state: ReadModel) -> str:
        made = state.log.event_of(DigestMade, position)
        return digest_text(state, position, zones.get(made.payload.route, "") if made else "")

    print(application.existing_store().read(read))


@app.command()
def test(context: typer.Context, name: Name) -> None:
    """Send one test message from this host. Records nothing."""
    application = application_of(context)
    workspace = application.workspace
    route = route_named(checked_routes(workspace, application.settings), name, workspace.settings)
    try:
        answer = send(route, message := trial_message(route), workspace.root)
    except DeliveryError as error:
        raise WatchlineError(f"route {route.name}: {error}") from None
    print(f"Route {route.name}: its {route.receiver} receiver took the test message {message.id}.")
    if answer is not None:
        print_json(answer)
