"""`serve`, `worker`, `consume` and `subscribe`: the commands that keep running."""

from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Literal

import typer

from watchline.app import api
from watchline.cli.console import (
    RedisOption,
    print_line,
    redis_url_of,
    send_logs_to_stderr,
    streams_of,
    until_stopped,
    workspace_of,
)
from watchline.events.errors import UsageError
from watchline.projections.work.queries import consumer_names

LogFormat = Annotated[
    Literal["plain", "json"],
    typer.Option(envvar="WATCHLINE_LOG_FORMAT", case_sensitive=False, help="Of the log on stderr."),
]


def serve(
    context: typer.Context,
    interval: Annotated[
        str | None, typer.Option(metavar="TIME", help="Check every source this often, such as 1s, 5m or 2h.")
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Publish reports daily, weekly, monthly, never, or every TIME.")
    ] = None,
    log_format: LogFormat = "plain",
    redis: RedisOption = None,
) -> None:
    """Keep checking the sources, each on its schedule."""
    send_logs_to_stderr(log_format)
    with until_stopped() as stop:
        from watchline.app.config.schedule import report_period
        from watchline.app.engine import serve
        from watchline.events.times import seconds_in

        given = {
            "interval": _read("--interval", interval, seconds_in),
            "report": _read("--schedule", schedule, report_period),
        }
        overrides = {name: value for name, value in given.items() if value}
        serve.serve(workspace_of(context), redis_url_of(context, redis), overrides, stop)


def _read(option: str, written: str | None, reader: Callable[[str], object]) -> object:
    try:
        return None if written is None else reader(written)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None


def worker(
    context: typer.Context,
    jobs: Annotated[
        int, typer.Option(metavar="N", min=1, max=64, help="Jobs in hand at most, when some are slow.")
    ] = 4,
    log_format: LogFormat = "plain",
    redis: RedisOption = None,
) -> None:
    """Fetch for a fleet, on any host."""
    send_logs_to_stderr(log_format)
    with until_stopped() as stop, streams_of(context, redis) as streams:
        from watchline.app.engine.fleet import processes

        processes.work(streams, stop, jobs, workspace_of(context))


def consume(
    context: typer.Context,
    name: Annotated[
        Literal[(*consumer_names(), "delivery")],  # type: ignore[valid-type]
        typer.Argument(metavar="NAME", case_sensitive=False, help="Which consumer."),
    ],
    log_format: LogFormat = "plain",
    redis: RedisOption = None,
) -> None:
    """Be one of a fleet's consumers, on any host."""
    send_logs_to_stderr(log_format)
    with until_stopped() as stop, streams_of(context, redis) as streams:
        from watchline.app.engine.fleet import processes

        processes.consume(streams, stop, name, workspace_of(context))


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
