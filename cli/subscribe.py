"""`subscribe`."""

from contextlib import closing
from typing import Annotated

import typer

from watchline.app import api
from watchline.cli.console import (
    RedisOption,
    print_line,
    redis_url_of,
    until_stopped,
    workspace_of,
)


def subscribe(
    context: typer.Context,
    event_type: Annotated[str, typer.Argument(metavar="TYPE", help="An event type, such as kfm-candidate, or all.")],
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
    root, url = workspace_of(context).root, redis_url_of(context, redis) or ""
    with until_stopped() as stop:
        events = api.subscribe(
            event_type, group=group, workspace=root, follow=follow, start=start, redis=url, stop=stop
        )
        with closing(events):
            for event in events:
                print_line(event.line)
