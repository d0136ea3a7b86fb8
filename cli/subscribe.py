"""`subscribe`."""

from contextlib import closing
from typing import Annotated

import typer

from watchline.app.subscribe import start_position, subscribed_events
from watchline.app.subscriptions.subscription import Subscription
from watchline.cli.console import print_line
from watchline.cli.context import RedisOption, application_of
from watchline.cli.signals import until_stopped


def subscribe(
    context: typer.Context,
    event_type: Annotated[
        str,
        typer.Argument(
            metavar="TYPE",
            help="An event type, such as kfm-candidate or one of your own; 'custom:*' for all of your own; "
            "or all. Put commas between several.",
        ),
    ],
    group: Annotated[
        str, typer.Option(metavar="NAME", help="A new group starts at the beginning; a known one resumes.")
    ],
    follow: Annotated[bool, typer.Option(help="Wait for more, or stop when there is none.")] = True,
    start: Annotated[
        int | None,
        typer.Option("--from", metavar="POSITION", help="Move the group to this position, which it is given."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    redis: RedisOption = None,
) -> None:
    """Print each event of a type, at least once for a group."""
    app, subscription = application_of(context, redis), Subscription.checked(event_type, group)
    with until_stopped() as stop:
        events = subscribed_events(app, subscription, follow=follow, start=start_position(start), stop=stop)
        with closing(events):
            for event in events:
                print_line(event.line)
