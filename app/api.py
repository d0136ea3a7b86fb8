"""The public Python API. Each function imports what it needs, so that `import watchline` costs nothing."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from os import PathLike
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Any

from watchline.events.errors import UsageError

if TYPE_CHECKING:
    from watchline.app.workspace import Workspace

Folder = str | PathLike[str]


@dataclass(frozen=True)
class Event:
    """One line of the log."""

    position: int
    type: str
    timestamp: str
    payload: dict[str, Any]
    line: bytes = field(repr=False)


@dataclass(frozen=True)
class RunResult:
    report_id: str
    summary: str
    markdown: str
    items: list[dict[str, Any]]
    """The `item-classified` payloads that the report lists."""
    failures: dict[str, str]
    """Why each source that was not read was not, by its id."""


@dataclass(frozen=True)
class ReplayResult:
    lines: int
    reports: int
    snapshot: bool


def run(
    workspace: Folder = ".",
    *,
    feed: str | None = None,
    since: str | date | None = None,
    refresh: bool = False,
    redis: str | None = None,
) -> RunResult:
    """Check every source now, and write the report. A source that fails is in `failures`, and raises nothing."""
    from watchline.app.engine import run as running
    from watchline.app.workspace import redis_url

    ask = running.asked_for(refresh, since.isoformat() if isinstance(since, date) else since)
    done = running.run(_workspace(workspace), ask, [] if feed is None else [feed], redis_url(redis))
    report = done.report.document()
    failures = {receipt.source_id: receipt.reason for receipt in done.failures}
    return RunResult(report["id"], report["summary"], done.report.markdown(), report["items"], failures)


def read_events(workspace: Folder = ".", *, type: str | None = None, after: int = 0) -> Iterator[Event]:
    """The events that the log holds now, oldest first."""
    from watchline.app.ops.log_filter import Filter, forwards

    with _workspace(workspace).existing_store() as store:
        yield from forwards(store, Filter(types=(type,) if type else ()), after + 1)


def subscribe(
    type: str,
    *,
    group: str,
    workspace: Folder = ".",
    follow: bool = True,
    start: int | None = None,
    redis: str | None = None,
    stop: Flag | None = None,
) -> Generator[Event, None, None]:
    """Each event of a type, at least once for the group. One counts as handled when the next is asked for."""
    from watchline.app.ops.log_filter import event_of
    from watchline.app.subscriptions.lines import subscription_lines
    from watchline.app.subscriptions.subscription import Subscription
    from watchline.app.workspace import redis_url

    if start is not None and not 0 <= start < 2**62:
        raise UsageError(f"{start} is not a position to start from; they count from 1")
    lines = subscription_lines(
        _workspace(workspace),
        redis_url(redis),
        Subscription.checked(type, group),
        follow=follow,
        start=None if start is None else max(start, 1),
        stop=stop or Flag(),
    )

    def events() -> Generator[Event, None, None]:
        with closing(lines):
            yield from filter(None, (event_of(position, line) for position, line in lines))

    return events()


def replay(workspace: Folder = ".") -> ReplayResult:
    """Rebuild the snapshot, the reports and the index from the log."""
    from watchline.app import replay as replaying

    return replaying.replay(_workspace(workspace))


def _workspace(folder: Folder) -> "Workspace":
    from watchline.app.workspace import Workspace

    if not Path(folder).is_dir():
        raise UsageError(f"there is no folder {folder}; `watchline -C DIR init` makes a workspace")
    return Workspace(Path(folder))
