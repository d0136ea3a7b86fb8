"""What all commands share: the global options, and how they speak. Results go to stdout, all else to stderr."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchline.events.errors import UsageError

if TYPE_CHECKING:
    from watchline.workspace import Workspace

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RedisOption = Annotated[
    str | None,
    typer.Option("--redis", metavar="URL", help="Work through Redis.  [env: WATCHLINE_REDIS_URL]", show_default=False),
]


def group(about: str) -> typer.Typer:
    return typer.Typer(
        help=about,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


@dataclass(frozen=True)
class Globals:
    directory: Path
    redis: str | None


def workspace_of(context: typer.Context, *, must_exist: bool = True) -> "Workspace":
    from watchline.workspace import Workspace

    directory: Path = context.obj.directory
    if not directory.is_dir() and (must_exist or directory.exists()):
        raise UsageError(f"-C {directory}: there is no such folder; `watchline -C DIR init` makes a workspace")
    return Workspace(directory)


def redis_url_of(context: typer.Context, after_command: str | None = None) -> str | None:
    """An empty `--redis ""` turns the variable off."""
    given = (after_command, context.obj.redis, os.environ.get("WATCHLINE_REDIS_URL"))
    return next((url for url in given if url is not None), None) or None


def say(message: str) -> None:
    from watchline.events.escaping import one_line
    from watchline.events.sources import masked

    print(one_line(masked(message)), file=sys.stderr)


def print_json(document: object) -> None:
    import json

    # ASCII only, so that no character of fetched text can act on a terminal.
    print(json.dumps(document, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain and never cut, so that it reads the same in a terminal, a pipe and an e-mail from cron."""
    from rich.cells import cell_len

    from watchline.events.escaping import one_line

    rows = list(rows)
    numeric = [any(isinstance(row[column], int) for row in rows) for column in range(len(headers))]
    lines = [[one_line("-" if cell in (None, "") else str(cell)) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"{record.levelname.lower()}: {record.getMessage()}")


def send_logs_to_stderr() -> None:
    logging.getLogger("watchline").handlers = [_Stderr()]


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
