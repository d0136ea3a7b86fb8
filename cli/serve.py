"""`serve`."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from watchline.app import serve as serving
from watchline.app.config.schedule import report_period
from watchline.app.init import start_empty_whitelist
from watchline.cli.console import send_logs_to_stderr
from watchline.cli.context import LogFormat, RedisOption, application_of
from watchline.cli.signals import until_stopped
from watchline.cli.web_options import AllowHost, Host, Port
from watchline.events.errors import UsageError
from watchline.events.times import seconds_in


def serve(
    context: typer.Context,
    web: Annotated[bool, typer.Option("--web", help="Also serve the web app, as `watchline web` does.")] = False,
    host: Host = None,
    port: Port = None,
    allow_host: AllowHost = None,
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
    # WATCHLINE_WEB_PORT may be set for another process of the Procfile.
    is_port_typed = port is not None and str(port) != os.environ.get("WATCHLINE_WEB_PORT")
    if not web and (host or allow_host or is_port_typed):
        raise UsageError("--host, --port and --allow-host are for the web app; add --web")
    send_logs_to_stderr(log_format)
    given = {
        "interval": _read("--interval", interval, seconds_in),
        "report": _read("--schedule", schedule, report_period),
    }
    overrides = {name: value for name, value in given.items() if value}
    with until_stopped() as stop:
        app = application_of(context, redis)
        beside: AbstractContextManager[object] = nullcontext()
        if web:
            from watchline.cli.web import web_app  # Imported here, to spare a plain `serve` its time and memory.

            start_empty_whitelist(app)
            # The web app gets its own application object, since it reloads the settings differently from `serve`.
            beside = web_app(application_of(context, redis), host, port, allow_host or (), stop)
        serving.serve(app, overrides, stop, beside)


def _read(option: str, written: str | None, reader: Callable[[str], object]) -> object:
    try:
        return None if written is None else reader(written)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
