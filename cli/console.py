"""What all commands share: the global options, and how they print. Results go to stdout, all else to stderr.

`watchline --help` loads this module, so the application and `rich`, which are slow to import, are put off until used.
"""

import _thread
import getpass
import json
import logging
import os
import shlex
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from watchline.cli.interpreter import tune_for_long_run
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.plugins import DOWNLOADS
from watchline.text.escaping import json_escaped, one_line
from watchline.text.headings import clipped
from watchline.text.masking import tokens_masked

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
    """For a command that cannot do without Redis. It has not connected yet."""
    if not (streams := application_of(context, after_command).streams):
        raise UsageError("this command needs Redis; give --redis URL or set WATCHLINE_REDIS_URL")
    with streams.errors():
        yield streams


def say(message: str) -> None:
    sys.stderr.write(one_line(tokens_masked(message)) + "\n")


def print_text(line: str) -> None:
    """Print one line that may hold fetched or typed text, and flush it."""
    print(one_line(line), flush=True)


def print_json(document: object) -> None:
    # ASCII only, so that no character of fetched text can act on a terminal.
    print(json.dumps(document, indent=2))


def print_line(line: bytes) -> None:
    """Print a line of JSON unchanged. On a terminal, control characters are escaped."""
    text = line.decode(errors="replace")
    sys.stdout.write(f"{json_escaped(text) if sys.stdout.isatty() else text}\n")
    sys.stdout.flush()


def short_cell(text: str) -> str:
    """Shorten prose to fit a table's cell."""
    return clipped(text, 60)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain and never cut, so that it reads the same in a terminal, a pipe and an e-mail from cron."""
    from rich.cells import cell_len

    rows = list(rows)
    numeric = [any(isinstance(row[column], int) for row in rows) for column in range(len(headers))]
    lines = [[one_line("-" if cell in (None, "") else str(cell)) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())


def print_rows(
    rows: Sequence[Mapping[str, object]],
    as_json: bool,
    headers: Sequence[str],
    cells: Iterable[Sequence[object]] | None = None,
    *,
    if_empty: str = "",
) -> None:
    """Print the rows as JSON or as a table. The table shows `cells`, or else each row's values."""
    if as_json:
        print_json(rows)
    elif if_empty and not rows:
        print(if_empty)
    else:
        print_table(headers, (tuple(row.values()) for row in rows) if cells is None else cells)


class _Stderr(logging.Handler):
    def __init__(self, form: str | None) -> None:
        super().__init__()
        self._form = form

    def emit(self, record: logging.LogRecord) -> None:
        now, level, message = times.stamp(times.now()), record.levelname.lower(), record.getMessage()
        if self._form == "json":
            sys.stderr.write(json.dumps({"time": now, "level": level, "message": tokens_masked(message)}) + "\n")
        else:
            say(f"{now} {level}: {message}" if self._form else f"{level}: {message}")


def send_logs_to_stderr(form: str | None = None) -> None:
    """A long-running process gives a form, `plain` or `json`, and gets timestamps and INFO messages."""
    logger = logging.getLogger("watchline")
    logger.handlers = [_Stderr(form)]
    logger.setLevel(logging.INFO if form else logging.WARNING)


@contextmanager
def until_stopped() -> Iterator[threading.Event]:
    """SIGTERM or Ctrl-C sets the event, and a second Ctrl-C ends the process."""
    stop, signals = threading.Event(), (signal.SIGINT, signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    tune_for_long_run()

    def on_signal(number: int, _: object) -> None:
        if number == signal.SIGINT:  # Process managers repeat a SIGTERM, and mean it once.
            signal.signal(number, signal.SIG_DFL)
        _thread.start_new_thread(stop.set, ())  # This thread may have been interrupted holding the event's lock.

    before = [signal.signal(number, on_signal) for number in signals]
    try:
        yield stop
    finally:
        if not stop.is_set():
            for number, handler in zip(signals, before, strict=True):
                signal.signal(number, handler)


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Drawn only on a terminal, and wiped when done."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), doing, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def indexing_progress(command: str) -> Iterator[Callable[[int, int], None]]:
    """Silent unless the index has much to catch up."""
    with ExitStack() as stack:
        bars: list[Callable[[int, int], None]] = []

        def advance(done: int, total: int) -> None:
            if not bars:
                say(f"Indexing the log for {command}. If this is interrupted, the next {command} carries on.")
                bars.append(stack.enter_context(progress_bar("Indexing")))
            bars[0](done, total)

        yield advance
