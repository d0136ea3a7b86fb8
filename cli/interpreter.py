"""The interpreter's settings, for the command only: a program that imports Watchline keeps its own."""

import atexit
import gc
import sys

from watchline.system.processes import allow_process_pool


def tune_interpreter() -> None:
    # Entries and events come by the thousand and form no cycles, so most collections would find nothing.
    # The first waits longer still, because all that a short command makes is its modules.
    gc.set_threshold(200_000)
    gc.callbacks.append(lambda phase, counts: gc.set_threshold(20_000))
    atexit.register(gc.freeze)  # Nor is there any need to collect on the way out.
    # httpx would load its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    allow_process_pool()
