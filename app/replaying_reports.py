"""A child process that writes the reports of a long log while its parent builds the index. It is only a short cut.

Whatever it does not say that it has written, the parent writes itself.
"""

import os
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from watchline.app.reports import write_report
from watchline.app.workspace import Workspace
from watchline.events.envelope import Event
from watchline.events.payloads import ReportPublished
from watchline.events.skimming import Classed, skim_log
from watchline.projections.report import Report
from watchline.store import redaction
from watchline.store.log import Log
from watchline.system.processes import on_second_core

_LONG_LOG = 1 << 25
_HELD_AT_MOST = 200_000


@contextmanager
def reports_aside(workspace: Workspace) -> Iterator[Callable[[], set[int]]]:
    """For the holder of the log's lock. What it yields waits, and gives the positions of the reports that are done."""
    is_long = Log(workspace.log).size() >= _LONG_LOG
    if not (child := on_second_core(__name__, os.fspath(workspace.root)) if is_long else None):
        yield set
        return

    def finish() -> set[int]:
        said, _ = child.communicate()
        return set() if child.returncode else set(map(int, said.split()))

    with child:  # It closes the pipes before it waits.
        try:
            yield finish
        finally:
            child.send_signal(signal.SIGINT)  # Unlike a kill, it leaves no half-written draft.


def serve() -> None:
    """The child's side."""
    workspace, parent, written = Workspace(Path(sys.argv[1])), os.getppid(), {}
    db = sqlite3.connect(":memory:")
    db.executescript(redaction.TABLES)
    log = redaction.RedactedLog(Log(workspace.log), db)
    log.survey(0)
    for position, report in _reports(log):
        if log.has_redacted and not report.published.redacted:
            continue  # An earlier release wrote it from the lines as they are.
        if os.getppid() != parent:
            sys.exit(1)  # The lock has gone with it.
        write_report(workspace, report, latest=False)
        written[report.published.report_id] = position
    print(*written.values())


def _reports(log: Log) -> Iterator[tuple[int, Report]]:
    """Those whose items are in hand when they come, as they are when each follows the one before."""
    held: dict[int, Classed] = {}
    held_from = 1
    for block in skim_log(log, 0, 0, unsealed=False):
        for position, event in zip(block.positions, block.events, strict=True):
            if type(event) is Classed:
                held[position] = event
            elif isinstance(event, Event) and isinstance(published := event.payload, ReportPublished):
                first, last = published.start, published.end
                if held_from <= first <= last < position:
                    yield position, Report.holding(published, (one for at, one in held.items() if first <= at <= last))
                    held, held_from = {at: one for at, one in held.items() if at > last}, last + 1
        if len(held) > _HELD_AT_MOST:
            held, held_from = {}, block.positions.stop
