"""Child processes: a user's program, which must not outlive its time, and a second Watchline on another core."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


def run_program(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float, given: bytes = b""
) -> str | None:
    """What went wrong, in words, if anything did. Raises TimeoutError once it has been stopped with its children."""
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
            if process.returncode is None:  # In a session of its own, it does not hear our Ctrl-C either.
                kill_group(process.pid)
    return f"{command[0]} exited with {process.returncode}" if process.returncode else None


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def on_second_core(module: str, *arguments: str) -> subprocess.Popen[bytes] | None:
    """Runs the module's `serve`, with pipes both ways. None where there is one core, or it cannot start."""
    if (os.cpu_count() or 1) < 2:
        return None
    # Not multiprocessing: a fork is unsafe beside threads, and a spawn runs the caller's main module again.
    program = f"import gc; gc.set_threshold(50_000); from {module} import serve; serve()"
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
