"""Checking sources through the application."""

from collections.abc import Sequence

from watchline.app.application import Watchline
from watchline.app.engine import run
from watchline.events.checks import CheckResult
from watchline.events.sources import Source


def check_whole(app: Watchline, sources: Sequence[Source]) -> list[CheckResult]:
    """Fetch each source's whole document, and write no report: what is new waits for the next one."""
    return run.check_whole(app.workspace, app.configuration, app.writable_store, sources, app.redis_url)
