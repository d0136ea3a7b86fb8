"""The `watchline` command. A command's module is imported only when it runs, so `--help` is quick."""

import logging
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from watchline import __version__
from watchline.cli.commands import RootCommand
from watchline.cli.console import say, send_logs_to_stderr
from watchline.cli.context import GlobalOptions, RedisOption, group
from watchline.cli.interpreter import tune_interpreter
from watchline.events.errors import WatchlineError

app = group(
    "Keep up with the sources that you trust. Watchline never loses an item silently, and never records one twice.",
    cls=RootCommand,
    completes=True,
)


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
    context.obj = GlobalOptions(directory, redis)


def main() -> None:
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115 - it is None if it was closed, as by `<&-`.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    tune_interpreter()
    sys.exit(invoke(sys.argv[1:] or ["--help"]))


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
        hint = _hint(error.format_message(), context)
        say(f"error: {error.format_message()}{hint} (see `{context.command_path if context else 'watchline'} --help`)")
        return error.exit_code
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or else the flush at exit fails again.
        return 1
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    if code == 130:
        say("interrupted; nothing is lost, and the next run carries on from here")
    return code if isinstance(code, int) else 0


def _hint(message: str, context: Any) -> str:
    """Return a hint for an unknown option that is probably just in the wrong place, or ""."""
    if not (unknown := re.fullmatch("No such option: (.*)", message, re.DOTALL)):
        return ""
    if unknown[1].startswith("-C"):
        return "; it goes before the command"
    if context and isinstance(context.command, TyperGroup):
        return "; a command's options go after its name"
    return "" if re.match("--?[a-zA-Z]", unknown[1]) else "; put -- before an argument that starts with a dash"
