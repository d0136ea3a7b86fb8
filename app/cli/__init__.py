"""The `watchline` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from watchline import __version__
from watchline.cli import (
    agents,
    checkers,
    claims,
    claims_review,
    dashboard,
    edition,
    explaining,
    fleet,
    kfm,
    log,
    reports,
    review,
    routes,
    rules,
    search,
    setup,
    sources,
    status,
    streams,
    watches,
    watching,
)
from watchline.cli.console import Globals, RedisOption, group, say, send_logs_to_stderr
from watchline.cli.helping import ByJob, add_help
from watchline.events.errors import WatchlineError

app = group(
    "Watch a whitelist of sources. Never lose an item silently, never record one twice.", cls=ByJob, completes=True
)
for command in (
    *(setup.init, setup.demo, watching.run, reports.report, status.status, watching.replay),
    *(review.review, explaining.explain, explaining.coverage, watches.approve),
    *(dashboard.web, agents.mcp),
    *(fleet.serve, fleet.worker, fleet.consume, fleet.subscribe),
):
    app.command()(command)
app.command(cls=search.WordsWithDashes)(search.search)
app.add_typer(sources.app, name="sources")
app.add_typer(watches.app, name="watch")
app.add_typer(checkers.app, name="checkers")
app.add_typer(rules.app, name="rules")
app.add_typer(routes.app, name="routes")
app.add_typer(log.app, name="log")
app.add_typer(streams.app, name="streams")
app.add_typer(kfm.app, name="kfm")
claims.app.command()(claims_review.review)
app.add_typer(claims.app, name="claims")
app.add_typer(edition.app, name="edition")
add_help(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"watchline {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    directory: Annotated[
        Path, typer.Option("-C", metavar="DIR", help="The workspace.  [default: here]", show_default=False)
    ] = Path(),
    redis: RedisOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = Globals(directory, redis)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    _tune_interpreter()
    sys.exit(invoke(sys.argv[1:] or ["--help"]))


def _tune_interpreter() -> None:
    """For the command only: a program that imports Watchline keeps its own settings."""
    # Entries and events come by the thousand and form no cycles, so most collections would find nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Nor is there any need to collect on the way out.
    # httpx would load its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def invoke(arguments: list[str]) -> int:
    send_logs_to_stderr()
    try:
        code = app(arguments, prog_name="watchline", standalone_mode=False)
        sys.stdout.flush()
    except WatchlineError as error:
        logging.getLogger(__name__).error("%s", error)
        return error.exit_code
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = "; it goes before the command" if error.format_message().startswith("No such option: -C") else ""
        say(f"error: {error.format_message()}{hint} (see `{context.command_path if context else 'watchline'} --help`)")
        return error.exit_code
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        return 1
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    if code == 130:
        say("interrupted; nothing is lost, and the next run carries on from here")
    return code if isinstance(code, int) else 0
