"""Watchline: never loses an item silently, never records one twice, and can show why."""

from watchline.app.api import Event, ReplayResult, RunResult, read_events, replay, run, subscribe
from watchline.events.errors import WatchlineError

__version__ = "0.1.0"

__all__ = [
    "Event",
    "ReplayResult",
    "RunResult",
    "WatchlineError",
    "__version__",
    "read_events",
    "replay",
    "run",
    "subscribe",
]
