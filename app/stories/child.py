"""In a large run, a child process joins the new items into stories while this one classifies them.

The child only saves time: the router judges any items that the child has not.
"""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager, suppress

from watchline.app.config.stories import StorySettings
from watchline.app.stories.finder import StoryFinder
from watchline.app.workspace import Workspace
from watchline.projections.read_model import Store
from watchline.system.processes import start_process_pool

_MANY_ITEMS = 5000
"""Fewer items than this are judged in less time than a child takes to start."""


@contextmanager
def stories_in_a_child(workspace: Workspace, store: Store, settings: StorySettings) -> Iterator[None]:
    """Run the block while a child process finds stories, if many items wait. Leaving the block waits for the child."""
    if StoryFinder(store, settings).backlog() < _MANY_ITEMS or not (started := start_process_pool()):
        yield
        return
    pool, process_id = started
    with pool:
        judging = []
        with suppress(BrokenExecutor):
            judging.append(pool.submit(_catch_up, workspace, settings))
        try:
            yield
            wait(judging)
        finally:
            if not all(one.done() for one in judging):  # After Ctrl-C, which the child ignores.
                with suppress(BrokenExecutor, ProcessLookupError):
                    os.kill(process_id.result(), signal.SIGKILL)


def _catch_up(workspace: Workspace, settings: StorySettings) -> None:
    with workspace.store() as store:
        StoryFinder(store, settings).catch_up()
