"""`serve`."""

from collections.abc import Callable
from typing import Annotated

import typer

from watchline.app import serve as serving
from watchline.app.config.schedule import report_period
from watchline.cli.console import (
    LogFormat,
    RedisOption,
    application_of,
    send_logs_to_stderr,
    until_stopped,
)
from watchline.events.errors import UsageError
from watchline.events.times import seconds_in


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
    given = {
        "interval": _read("--interval", interval, seconds_in),
        "report": _read("--schedule", schedule, report_period),
    }
    overrides = {name: value for name, value in given.items() if value}
    with until_stopped() as stop:
        serving.serve(application_of(context, redis), overrides, stop)


def _read(option: str, written: str | None, reader: Callable[[str], object]) -> object:
    try:
        return None if written is None else reader(written)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
