"""A time limit on work that never looks at the clock. Unlike a signal, it serves a caller on any thread."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock, Thread
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T], too_slow: Exception) -> T:
    """Do the work on a thread of its own. After `seconds`, stop it and raise `too_slow`.

    The work may be stopped between any two instructions, so it must change nothing that outlives it. A call into C
    cannot be stopped: it is left to end by itself, and delays the caller only if it holds the GIL.
    """
    outcome: Future[T] = Future()
    ending = Lock()

    def run() -> None:
        with suppress(SystemExit):
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            with ending:  # Once a thread has ended, another may be given its id.
                pass

    (thread := Thread(target=run, daemon=True)).start()
    try:
        thread.join(seconds)
    finally:
        with ending:
            if is_late := not outcome.done():
                _stop(thread)
    if is_late:
        raise too_slow
    return outcome.result()


def _stop(thread: Thread) -> None:
    import ctypes  # Here, since few processes ever need it.

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
