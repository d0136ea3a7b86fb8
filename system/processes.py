"""Child processes: a user's program, which must not outlive its time, and a pool that uses a second core."""

import gc
import multiprocessing
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

_POOL_ALLOWED = Event()


def run_program(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float, given: bytes = b""
) -> str | None:
    """Run a program, and return what went wrong, if anything. After `seconds`, kill it and raise TimeoutError."""
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return f"{command[0]} cannot be started ({getattr(error, 'strerror', error)})"
    with process:
        try:
            process.communicate(given, seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{command[0]} was stopped after {seconds:g} s") from None
        finally:
            if process.returncode is None:  # The child has its own session, so Ctrl-C does not reach it.
                kill_group(process.pid)
    return f"{command[0]} exited with {process.returncode}" if process.returncode else None


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def allow_process_pool() -> None:
    """Let `start_process_pool` start a child. Only the `watchline` command calls this.

    A spawned child runs its parent's main module again, which a program that imports Watchline does not expect.
    A fork would not, but is unsafe beside threads.
    """
    _POOL_ALLOWED.set()


def start_process_pool() -> tuple[Executor, Future[int]] | None:
    """A pool of one child, and a future of its process id. None where it is not allowed, or cannot help or start."""
    if not _POOL_ALLOWED.is_set() or (os.cpu_count() or 1) < 2:
        return None
    try:
        with _safe_path():
            pool = futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_child)
            # The child inherits the mask, so Ctrl-C stops the parent alone, which then shuts the pool down.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                started = pool.submit(os.getpid)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    except (OSError, NotImplementedError):
        return None
    # While this end is open, the pool waits for ever on a child that was killed halfway through an answer.
    pool._result_queue._writer.close()  # type: ignore[attr-defined]
    return pool, started


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keeps a Python started meanwhile from importing a `signal.py` or the like out of the current folder."""
    before = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = before


def _prepare_child() -> None:
    gc.set_threshold(50_000)  # Entries form no cycles, so most collections would find nothing.
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit when the parent process ends, since a parent that is killed cannot shut its pool down."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
