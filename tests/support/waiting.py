import os
import time

import pytest


def until(condition, what="the condition", seconds=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def missing(reason):
    """A missing part skips the test on a laptop, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
