"""Subscribing with no server. Members of a group take turns, a batch each, under the group's lock."""

import logging
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from threading import Event

from filelock import FileLock, Timeout

from watchline.consumers.ledger import Ledger
from watchline.events.files import storage
from watchline.projections.state import State
from watchline.subscribing.subscription import REWOUND, Subscription
from watchline.workspace import Workspace

logger = logging.getLogger(__name__)

_BATCH = 100
_POLL = 0.05


def from_log(
    workspace: Workspace, ledger: Ledger, subscription: Subscription, *, follow: bool, start: int | None, stop: Event
) -> Generator[tuple[int, bytes], None, None]:
    """An event counts as handled once the next is asked for."""
    latest: tuple[int, bytes] | None = None
    while not stop.is_set():
        with _turn(workspace, subscription) as ours:
            if ours:
                saved, lines, rewound = ledger.read(partial(_next_batch, subscription, start, latest))
                done, start = (saved or 0) if start is None else start - 1, None
                if rewound:
                    logger.warning(REWOUND, subscription.group, done)
                    latest = None
                try:
                    for line in lines:
                        yield line
                        latest, done = line, line[0]
                        if stop.is_set():
                            break
                finally:
                    if done != saved:
                        ledger.append(subscription.moved_to(done))
                if not lines and not follow:
                    return
        # Even with more to do, the others get a moment in which to take their turn.
        stop.wait(0.002 if ours and lines else _POLL)


@contextmanager
def _turn(workspace: Workspace, subscription: Subscription) -> Iterator[bool]:
    path = workspace.lock(f"group-{sha256(str(subscription).encode()).hexdigest()[:16]}")
    lock = FileLock(path, thread_local=False)
    with storage("write", path), suppress(Timeout):
        lock.acquire(timeout=_POLL, poll_interval=0.001)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _next_batch(
    subscription: Subscription, start: int | None, latest: tuple[int, bytes] | None, state: State
) -> tuple[int | None, list[tuple[int, bytes]], bool]:
    saved = state.subscriptions().get(subscription)
    lines = state.lines_after((saved or 0) if start is None else start - 1, _BATCH, subscription.kind)
    return saved, lines, latest is not None and state.line_at(latest[0]) != latest[1]
