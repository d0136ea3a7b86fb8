"""A time limit for work that never checks the clock itself. Unlike a signal, it works on any thread."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from threading import Lock, Thread
from typing import Generic, TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T], too_slow: Exception) -> T:
    """Do the work on a thread of its own. After `seconds`, stop it and raise `too_slow`.

    The work may be stopped between any two instructions, so it must change nothing that outlives it. A call into C
    cannot be stopped: it is left to end by itself, and delays the caller only if it holds the GIL.
    """
    worker = _Worker(work)
    try:
        worker.join(seconds)
    finally:
        is_late = worker.stop()
    if is_late:
        raise too_slow
    return worker.outcome.result()


async def awaited_within(seconds: float, work: Callable[[], T], too_slow: Exception) -> T:
    """Like `within`, but without blocking the event loop, and timed by the loop's clock."""
    import asyncio  # Here, so that commands which fetch nothing start faster.

    loop, ended, worker = asyncio.get_running_loop(), asyncio.Event(), _Worker(work)

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(ended.set)

    worker.outcome.add_done_callback(wake)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), seconds)
    finally:
        is_late = worker.stop()
    if is_late:
        raise too_slow
    return worker.outcome.result()


def on_daemon_thread(work: Callable[[], T], name: str) -> Future[T]:
    """Run work that must not be interrupted on a daemon thread. Unlike a pool's thread, it never delays the exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, name=name, daemon=True).start()
    return outcome


class _Worker(Thread, Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._ending = Lock()
        self.outcome: Future[T] = Future()
        self.start()

    def run(self) -> None:
        with suppress(SystemExit):
            try:
                self.outcome.set_result(self._work())
            except BaseException as error:
                self.outcome.set_exception(error)
            with self._ending:  # Once a thread has ended, another may be given its id.
                pass

    def stop(self) -> bool:
        """Stop the work, and return whether it was still running."""
        if is_late := not self.outcome.done():
            _hide_swallowed_stops()
            Thread(target=self._interrupt_until_ended, daemon=True).start()
        return is_late

    def _interrupt_until_ended(self) -> None:
        """Raise in the worker until it ends. Python swallows an exception that lands in a finalizer or GC callback."""
        import ctypes  # Here, since few processes ever need it.

        while self.is_alive():
            with self._ending:
                if self.outcome.done():
                    return
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), ctypes.py_object(_Stopped))
            self.join(0.1)


class _Stopped(SystemExit):
    pass


@cache
def _hide_swallowed_stops() -> None:
    """Keep Python from printing a traceback for each `_Stopped` that it swallows."""
    usual = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is _Stopped else usual(lost)
