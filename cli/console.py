"""How commands print. Results go to stdout, all else to stderr.

`watchline --help` loads this module, so `rich`, which is slow to import, is put off until used.
"""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from watchline.events import times
from watchline.text.escaping import json_escaped, one_line
from watchline.text.headings import clipped
from watchline.text.masking import tokens_masked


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
    """Print a plain table, never truncated, so that it reads the same in a terminal, a pipe and an e-mail from cron."""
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
    """A long-running process passes `form`, `plain` or `json`, which adds timestamps and INFO messages."""
    logger = logging.getLogger("watchline")
    logger.handlers = [_Stderr(form)]
    logger.setLevel(logging.INFO if form else logging.WARNING)


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a progress callback. The bar is drawn only on a terminal, and is erased when done."""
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
    """Yield a progress callback that shows nothing unless the index is far behind the log."""
    with ExitStack() as stack:
        bars: list[Callable[[int, int], None]] = []

        def advance(done: int, total: int) -> None:
            if not bars:
                say(f"Indexing the log for {command}. If this is interrupted, the next {command} carries on.")
                bars.append(stack.enter_context(progress_bar("Indexing")))
            bars[0](done, total)

        yield advance
