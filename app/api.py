"""The public Python API. `watchline` imports this module when one of its names is first used."""

import asyncio
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from os import PathLike
from typing import Any, TypeVar

from watchline.app import replay as replaying
from watchline.app import run as running
from watchline.app.application import Watchline
from watchline.app.ops.log_filter import Event, EventFilter, forwards
from watchline.app.push import emitting
from watchline.app.push.emitting import EmitResult
from watchline.app.push.items import from_mappings
from watchline.app.replay import ReplayResult
from watchline.app.subscribe import start_position, subscribed_events
from watchline.app.subscriptions.subscription import Subscription

__all__ = ["EmitResult", "Event", "ReplayResult", "RunResult", "emit", "read_events", "replay", "run", "subscribe"]

Folder = str | PathLike[str]
T = TypeVar("T")


@dataclass(frozen=True)
class RunResult:
    report_id: str
    summary: str
    markdown: str
    items: list[dict[str, Any]]
    """The `item-classified` payloads that the report lists."""
    failures: dict[str, str]
    """The reason for each source that could not be read, by its id."""
    paused: list[str] = field(default_factory=list)
    """The ids of the sources that were not checked. They are in `failures` too if no source was read."""


def run(
    workspace: Folder = ".",
    *,
    feed: str | None = None,
    since: str | date | None = None,
    refresh: bool = False,
    redis: str | None = None,
) -> RunResult:
    """Check every source now, and write the report. A failed source raises nothing: it is listed in `failures`."""
    options = running.run_options(refresh, since.isoformat() if isinstance(since, date) else since)

    def check() -> running.Run:
        with Watchline.open(workspace, redis=redis) as app:
            return running.run(app, options, [] if feed is None else [feed])

    done = _outside_event_loop(check)
    report = done.report.document()
    failures = {result.source_id: result.reason for result in done.failures}
    return RunResult(report["id"], report["summary"], done.report.markdown(), report["items"], failures, done.paused)


def emit(
    source: str, items: Iterable[Mapping[str, Any]], *, workspace: Folder = ".", redis: str | None = None
) -> EmitResult:
    """Record items for a push source, and have them classified and delivered. If any is bad, none is recorded."""
    with Watchline.open(workspace, redis=redis) as app:
        return emitting.emit(app, source, from_mappings(items))


def read_events(workspace: Folder = ".", *, type: str | None = None, after: int = 0) -> Iterator[Event]:
    """The events that the log holds now, oldest first."""
    with Watchline.open(workspace) as app:
        yield from forwards(app.existing_store(), EventFilter(types=(type,) if type else ()), after + 1)


def subscribe(
    type: str,
    *,
    group: str,
    workspace: Folder = ".",
    follow: bool = True,
    start: int | None = None,
    redis: str | None = None,
    stop: threading.Event | None = None,
) -> Generator[Event, None, None]:
    """Yield each event of a type, at least once per group. An event counts as handled when the next is requested."""
    # Mistakes in the arguments are raised by this call, and not by the first `next`.
    subscription, first = Subscription.checked(type, group), start_position(start)
    app = Watchline.open(workspace, redis=redis)

    def events() -> Generator[Event, None, None]:
        with app:
            yield from subscribed_events(app, subscription, follow=follow, start=first, stop=stop or threading.Event())

    return events()


def replay(workspace: Folder = ".") -> ReplayResult:
    """Rebuild the snapshot, the reports and the index from the log."""
    with Watchline.open(workspace) as app:
        return replaying.replay(app)


def _outside_event_loop(work: Callable[[], T]) -> T:
    """Run `work`, on another thread if this one already has a running event loop, as it does in Jupyter."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    return work()
