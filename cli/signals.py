"""Stopping a command that keeps running."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from watchline.cli.interpreter import tune_for_long_run


@contextmanager
def until_stopped() -> Iterator[threading.Event]:
    """Yield an event that SIGTERM or Ctrl-C sets. A second Ctrl-C ends the process."""
    stop, signals = threading.Event(), (signal.SIGINT, signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    tune_for_long_run()

    def on_signal(number: int, _: object) -> None:
        if number == signal.SIGINT:  # A repeated SIGTERM must not kill: process managers may send it twice.
            signal.signal(number, signal.SIG_DFL)
        _thread.start_new_thread(stop.set, ())  # This thread may have been interrupted holding the event's lock.

    before = [signal.signal(number, on_signal) for number in signals]
    try:
        yield stop
    finally:
        if not stop.is_set():
            for number, handler in zip(signals, before, strict=True):
                signal.signal(number, handler)
