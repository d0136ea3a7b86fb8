"""Tuning the interpreter. Only the command does this: a program that imports Watchline keeps its own settings."""

import atexit
import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from watchline.system.processes import allow_process_pool

_TRIM_SECONDS = 30
_M_ARENA_MAX = -8


def tune_interpreter() -> None:
    # Entries and events are created by the thousand and form no cycles, so most garbage collections would find nothing.
    # The first collection waits longer still, because a short command creates little but its modules.
    gc.set_threshold(200_000)
    gc.callbacks.append(_after_imports)
    atexit.register(gc.freeze)  # Skip the collection at exit too.
    # Stop httpx from importing its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    allow_process_pool()


def tune_for_long_run() -> None:
    """Collect more often in a long-running command: connections form cycles, and hold buffers until collected."""
    if _after_imports in gc.callbacks:
        gc.callbacks.remove(_after_imports)
        gc.callbacks.append(_freeze_once)
        gc.set_threshold(5000)
        with suppress(ImportError, AttributeError, OSError):  # Only glibc has `malloc_trim`.
            from ctypes import CDLL  # Short commands do not need this import.

            libc = CDLL(None)
            gc.callbacks.append(_Trimming(libc.malloc_trim))
            libc.mallopt(_M_ARENA_MAX, 1)  # By default threads get heaps of their own, whose ends are never trimmed.


class _Trimming:
    """Gives free pages back to the system now and then. Otherwise the heap stays as large as it ever was."""

    def __init__(self, trim: Callable[[int], object]) -> None:
        self._trim = trim
        self._due = 0.0

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and (now := time.monotonic()) >= self._due:
            self._due = now + _TRIM_SECONDS
            self._trim(0)


def _after_imports(phase: str, details: dict[str, int]) -> None:
    gc.set_threshold(20_000)


def _freeze_once(phase: str, details: dict[str, int]) -> None:
    """Freeze what survives the first full collection, mostly modules and sources, so that later ones skip it."""
    if phase == "stop" and details["generation"] == 2:
        gc.freeze()
        gc.callbacks.remove(_freeze_once)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn off garbage collection, for a command that keeps nearly all of its objects until it ends."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
