"""`worker` and `consume`: the processes of a fleet."""

from typing import Annotated, Literal

import typer

from watchline.app.engine.fleet import processes
from watchline.cli.console import send_logs_to_stderr
from watchline.cli.context import LogFormat, RedisOption, streams_of, workspace_of
from watchline.cli.signals import until_stopped
from watchline.projections.work.queries import consumer_names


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
        processes.consume(streams, stop, name, workspace_of(context))
