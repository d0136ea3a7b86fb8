"""The transaction around the log: lock, catch the index up, decide, append, sync."""

import logging
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import RLock
from typing import Self, TypeVar

from filelock import FileLock

from watchline.events import times
from watchline.events.envelope import encode
from watchline.events.errors import StorageError
from watchline.events.payloads import FORMAT, LogOpened, Payload
from watchline.projections.state import State
from watchline.store.index import Index, is_damage
from watchline.store.log import Log
from watchline.system.files import make_folder, storage

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Ledger:
    """With no index path it is a private view: it takes no lock, and leaves nothing beside the log."""

    def __init__(self, log: Log, index_path: Path | None, clock: times.Clock = times.now) -> None:
        self.log = log
        self.clock = clock
        self._index = Index(log, index_path)
        self._lock = FileLock(f"{log.path}.lock") if index_path else None
        self._threads = RLock()
        self._session = f"watchline-{secrets.token_hex(4)}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._threads, ExitStack() as stack:
            if self._index.is_open:
                # The last process to close the index tidies its files, and another may be opening them.
                with suppress(StorageError):
                    stack.enter_context(self._locked())
                self._index.close()

    @property
    def is_private(self) -> bool:
        return self._lock is None

    def read(self, work: Callable[[State], T]) -> T:
        """Run `work` under the lock, on the whole log. It runs again if the index proves damaged."""
        with self.exclusively():
            try:
                try:
                    return work(State(self._index.catch_up(), self.log))
                except sqlite3.Error as error:
                    if not is_damage(error):
                        raise
                    logger.warning("the index is damaged (%s); rebuilding it from the log", error)
                    self._index.discard()
                    return work(State(self._index.catch_up(), self.log))
            except sqlite3.Error as error:
                raise StorageError(
                    f"cannot use the index {self._index.path}: {error}; check the folder's free space and "
                    "permissions and run again (nothing is lost)"
                ) from error

    def write(self, decide: Callable[[State], tuple[Sequence[Payload], T]]) -> T:
        """Append what `decide` returns, with nothing of ours in between. On return it is durable."""
        with self.exclusively():
            opened, (payloads, result) = self.read(lambda state: (state.log_id, decide(state)))
            if payloads:
                opening = [] if opened else [LogOpened(log_id=secrets.token_hex(8), format=FORMAT)]
                timestamp = times.stamp(self.clock())
                self.log.append([encode(payload, timestamp, self._session) for payload in (*opening, *payloads)])
            return result

    def append(self, *payloads: Payload) -> None:
        self.write(lambda _: (payloads, None))

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Hold the lock across several transactions."""
        with self._threads, self._locked():
            yield

    def rebuild_index(self) -> None:
        with self.exclusively():
            self._index.discard()
            self.read(lambda _: None)

    def _locked(self) -> AbstractContextManager[object]:
        if not self._lock:
            return nullcontext()
        with storage("write to", self.log.path.parent):
            make_folder(self.log.path.parent)
            return self._lock.acquire(poll_interval=0.002)
