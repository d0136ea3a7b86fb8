"""The wait for checks that run on threads."""

import subprocess
import sys

import pytest

INTERRUPTED_WAIT = """
import signal, sys, time
from pathlib import Path
from threading import Event
from types import SimpleNamespace
from watchline.app.engine.local_checks import ThreadedChecks

def outlast_the_wait(*_):
    while time.monotonic() < started + 0.3:
        pass

checks = ThreadedChecks(SimpleNamespace(root=Path(sys.argv[1]), checkers={}), None, None, Event())
signal.signal(signal.SIGALRM, outlast_the_wait)
started = time.monotonic()
signal.setitimer(signal.ITIMER_REAL, 0.1)
print(list(checks.collect(wait=0.2)))
"""


@pytest.mark.slow
def test_a_wait_whose_time_runs_out_while_a_signal_is_handled_ends(tmp_path):
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_WAIT, tmp_path], capture_output=True, text=True, timeout=20, check=True
    )
    assert ended.stdout == "[]\n"
