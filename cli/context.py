"""What a command starts from: the options that commands share, and the workspace and application that they name.

`watchline --help` loads this module, so the application, which is slow to import, is put off until used.
"""

import getpass
import logging
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from watchline.cli.console import say
from watchline.events.errors import UsageError
from watchline.plugins import DOWNLOADS

if TYPE_CHECKING:
    from typer.core import TyperGroup

    from watchline.app.application import Watchline
    from watchline.app.workspace import Workspace
    from watchline.broker.streams import Streams


def _silence_downloads(as_json: bool) -> bool:
    logging.getLogger(DOWNLOADS).setLevel(logging.ERROR if as_json else logging.NOTSET)
    return as_json


JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.", callback=_silence_downloads)]
RedisOption = Annotated[
    str | None,
    typer.Option("--redis", metavar="URL", help="Work through Redis.  [env: WATCHLINE_REDIS_URL]", show_default=False),
]
LogFormat = Annotated[
    Literal["plain", "json"],
    typer.Option(envvar="WATCHLINE_LOG_FORMAT", case_sensitive=False, help="Of the log on stderr."),
]


def group(about: str, *, cls: "type[TyperGroup] | None" = None, completes: bool = False) -> typer.Typer:
    return typer.Typer(
        help=about,
        cls=cls,
        add_completion=completes,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


@dataclass(frozen=True)
class GlobalOptions:
    directory: Path
    redis: str | None


def workspace_of(context: typer.Context, *, must_exist: bool = True) -> "Workspace":
    from watchline.app.workspace import Workspace

    directory: Path = context.obj.directory
    if not directory.is_dir() and (must_exist or directory.exists()):
        raise UsageError(f"-C {directory}: there is no such folder; `watchline -C DIR init` makes a workspace")
    return Workspace(directory)


def application_of(context: typer.Context, redis: str | None = None, *, warns: bool = True) -> "Watchline":
    """The command's application, closed when the command ends. `redis` is a --redis given after the command."""
    from watchline.app.application import Watchline
    from watchline.app.erase import unfinished

    if warns and os.path.exists(unfinished.note_of(workspace_of(context))):  # noqa: PTH110 - it never raises.
        say(f"warning: {unfinished.WARNING}")
    url = context.obj.redis if redis is None else redis
    return context.with_resource(Watchline.open(workspace_of(context).root, redis=url))


def command_for(directory: Path = Path()) -> str:
    """The program's name as the user must type it: after `make demo`, `watchline` is not on the PATH."""
    program, on_path = Path(sys.argv[0]), shutil.which("watchline")
    if program.name == "__main__.py":
        words = [sys.executable, "-m", "watchline"]
    elif not program.exists() or (on_path and Path(on_path).samefile(program)):
        words = ["watchline"]
    else:
        here = program.absolute().is_relative_to(Path.cwd())
        words = [str(program.absolute().relative_to(Path.cwd()) if here else program)]
    return shlex.join([*words, *(["-C", str(directory)] if directory != Path() else [])])


def login_name(if_unknown: str) -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return if_unknown


def named_file(context: typer.Context, name: str) -> str:
    """A file argument: relative to the current folder, or to the -C folder if it exists only there."""
    inside = context.obj.directory / name
    return str(inside) if not Path(name).exists() and inside.exists() else name


@contextmanager
def streams_of(context: typer.Context, after_command: str | None) -> Iterator["Streams"]:
    """Yield the streams, not yet connected, for a command that requires Redis."""
    if not (streams := application_of(context, after_command).streams):
        raise UsageError("this command needs Redis; give --redis URL or set WATCHLINE_REDIS_URL")
    with streams.errors():
        yield streams
