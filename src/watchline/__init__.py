"""Watchline: never loses an item silently, never records one twice, and can show why."""

from importlib import import_module
from typing import TYPE_CHECKING

from watchline.events.errors import WatchlineError

if TYPE_CHECKING:
    from watchline.app.api import EmitResult, Event, ReplayResult, RunResult, emit, read_events, replay, run, subscribe

__version__ = "0.1.0"

__all__ = [
    "EmitResult",
    "Event",
    "ReplayResult",
    "RunResult",
    "WatchlineError",
    "__version__",
    "emit",
    "read_events",
    "replay",
    "run",
    "subscribe",
]


def __getattr__(name: str) -> object:
    """Load the API on first use, so that `import watchline` and `watchline --help` stay quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("watchline.app.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
