import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.waiting import until
from watchline.system.processes import run_program

HANGS = ["sh", "-c", "sleep 600 & echo $! > pid.part; mv pid.part pid; wait"]


def is_gone(folder):
    try:
        return Path(f"/proc/{(folder / 'pid').read_text().strip()}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (["sh", "-c", 'test "$(cat)" = given'], None),
        (["sh", "-c", "exit 4"], "sh exited with 4"),
        (["./missing"], "./missing cannot be started (No such file or directory)"),
        (["sh", "a\0b"], "sh cannot be started (embedded null byte)"),
    ],
)
def test_a_fault_is_put_into_words(tmp_path, command, fault):
    assert run_program(command, tmp_path, os.environ, 60, b"given") == fault


def test_an_interrupt_stops_the_program_and_its_children(tmp_path):
    caller = "import os, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    caller += f"from watchline.system.processes import *; run_program({HANGS}, '.', os.environ, 600)"
    with subprocess.Popen([sys.executable, "-c", caller], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        until((tmp_path / "pid").exists, "the program to start")
        assert not is_gone(tmp_path)
        process.send_signal(signal.SIGINT)
    until(lambda: is_gone(tmp_path), "its child to end")
