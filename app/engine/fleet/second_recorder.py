"""While the inbox is long, a child process of `serve` records it too, on another core.

The child decodes and compares checks while the parent appends. Both write through the same recorder and lock, so
each fact is still recorded once.
"""

import logging
import signal
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler
from threading import Event, Thread

from redis import RedisError

from watchline.app.engine.fleet.inbox_consumer import INBOX_BATCH, InboxConsumer
from watchline.app.workspace import Workspace
from watchline.broker.streams import Streams
from watchline.consumers.recorder.recorder import Recorder
from watchline.events.errors import WatchlineError
from watchline.system.processes import start_process_pool

logger = logging.getLogger(__name__)

LONG_INBOX = 500
_TURN_SECONDS = 2.0
"""The child reports back this often, and can then be stopped."""
_IDLE_TURNS = 30
_PAUSE_SECONDS = 60


@contextmanager
def second_recorder(workspace: Workspace, streams: Streams) -> Iterator[None]:
    ending = Event()
    thread = Thread(target=_watch_inbox, args=(workspace, streams, ending), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


def _watch_inbox(workspace: Workspace, streams: Streams, ending: Event) -> None:
    """Run the child process whenever the inbox is long. Redis and disk errors are left for `serve` to report."""
    while not ending.wait(1):
        with suppress(RedisError, WatchlineError):
            if streams.length(streams.inbox) >= LONG_INBOX and (started := start_process_pool()):
                with started[0] as pool:
                    _keep_recording(pool, workspace, streams, ending)


def _keep_recording(pool: Executor, workspace: Workspace, streams: Streams, ending: Event) -> None:
    idle_turns = 0
    while idle_turns < _IDLE_TURNS and not ending.is_set():
        try:
            worked, warnings = pool.submit(_take_turn, workspace, streams.url, streams.namespace).result()
        except BrokenExecutor:
            logger.warning("the second recorder has died; serve records what it held, and starts another if needed")
            ending.wait(_PAUSE_SECONDS)
            return
        idle_turns = 0 if worked else idle_turns + 1
        for warning in warnings:
            logger.warning("%s", warning)


def _take_turn(workspace: Workspace, url: str, namespace: str) -> tuple[bool, list[str]]:
    """Record the inbox for a while, in the child process. Returns whether it recorded anything, and its warnings."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A process manager may signal every process; `serve` ends the child.
    warnings = BufferingHandler(10_000)
    logging.getLogger("watchline").handlers = [warnings]
    worked, end = False, time.monotonic() + _TURN_SECONDS
    with (
        workspace.store() as store,
        Streams.at(url, namespace) as streams,
        streams.errors(),
        streams.heartbeat("recorder") as heartbeat,
    ):
        streams.bind(store.read(lambda state: state.log.log_id))
        consumer = InboxConsumer(streams, Recorder(store), None, heartbeat.name)
        while time.monotonic() < end:
            # Leave a short inbox to `serve`, which is quicker because it publishes the events at once.
            if streams.length(streams.inbox) > INBOX_BATCH and consumer.record_batch():
                worked = True
            else:
                time.sleep(0.02)
        consumer.leave()
    return worked, [record.getMessage() for record in warnings.buffer]
