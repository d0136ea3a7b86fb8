"""Subscribing with no server. Members of a group take turns, a batch each, under the group's lock."""

import logging
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from watchline.app.subscriptions.subscription import REWOUND, Subscription
from watchline.events.payloads import Payload
from watchline.projections.erasures import Erasures
from watchline.projections.read_model import ReadModel, Store
from watchline.system.files import storage

logger = logging.getLogger(__name__)

_BATCH = 100
_POLL = 0.05


def lock_name(subscription: Subscription) -> str:
    return f"group-{sha256(str(subscription).encode()).hexdigest()[:16]}"


def from_log(
    lock_path: Path, store: Store, subscription: Subscription, *, follow: bool, start: int | None, stop: Event
) -> Generator[tuple[int, bytes], None, None]:
    """Yield each event's position and line. An event counts as handled once the next is requested."""
    latest: tuple[int, bytes] | None = None
    while not stop.is_set():
        with _try_lock(lock_path) as is_locked:
            if is_locked:
                saved, lines, rewound = store.read(partial(_next_batch, subscription, start, latest))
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
                        store.write(partial(_checkpoint, subscription, done, latest))
                if not lines and not follow:
                    return
        # Pause even if there is more to do, so that other members can take the lock.
        stop.wait(0.002 if is_locked and lines else _POLL)


@contextmanager
def _try_lock(path: Path) -> Iterator[bool]:
    lock = FileLock(path, thread_local=False)
    with storage("write", path), suppress(Timeout):
        lock.acquire(timeout=_POLL, poll_interval=0.001)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _checkpoint(
    subscription: Subscription, done: int, latest: tuple[int, bytes] | None, state: ReadModel
) -> tuple[list[Payload], None]:
    """Save the group's position, unless the log was restored meanwhile: the position would then skip unseen events."""
    return [] if _is_gone(latest, state) else [subscription.moved_to(done)], None


def _is_gone(line: tuple[int, bytes] | None, state: ReadModel) -> bool:
    return line is not None and state.log.line_at(line[0]) != line[1] and not Erasures(state.log).has_changed(line[0])


def _next_batch(
    subscription: Subscription, start: int | None, latest: tuple[int, bytes] | None, state: ReadModel
) -> tuple[int | None, list[tuple[int, bytes]], bool]:
    saved = state.work.subscriptions().get(subscription)
    lines = state.log.lines_after((saved or 0) if start is None else start - 1, _BATCH, subscription.kind)
    return saved, lines, _is_gone(latest, state)
