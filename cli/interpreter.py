"""The interpreter's settings, for the command only: a program that imports Watchline keeps its own."""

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
    # Entries and events come by the thousand and form no cycles, so most collections would find nothing.
    # The first waits longer still, because all that a short command makes is its modules.
    gc.set_threshold(200_000)
    gc.callbacks.append(_after_imports)
    atexit.register(gc.freeze)  # Nor is there any need to collect on the way out.
    # httpx would load its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    allow_process_pool()


def tune_for_long_run() -> None:
    """For a command that runs until it is stopped. Connections do form cycles, and hold buffers until collected."""
    if _after_imports in gc.callbacks:
        gc.callbacks.remove(_after_imports)
        gc.callbacks.append(_freeze_once)
        gc.set_threshold(5000)
        with suppress(ImportError, AttributeError, OSError):  # Only glibc has it.
            from ctypes import CDLL  # Short commands have no use for it.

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
    """Most of what outlives the first full collection is modules and sources, which later ones need not walk."""
    if phase == "stop" and details["generation"] == 2:
        gc.freeze()
        gc.callbacks.remove(_freeze_once)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For a command that keeps nearly all that it makes until it ends, so that collections would find little."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
