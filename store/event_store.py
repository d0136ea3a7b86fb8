"""The event store. A writer locks, updates the index, decides, appends and syncs. A reader takes a snapshot."""

import logging
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from copy import copy
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Generic, Self, TypeVar

from filelock import FileLock

from watchline.events import times
from watchline.events.envelope import encode, line_hash
from watchline.events.errors import StorageError, WatchlineError
from watchline.events.payloads import FORMAT, LogOpened, Payload
from watchline.store.borrowed import copy_index, read_borrowed
from watchline.store.checksums import seal
from watchline.store.damage import Finding
from watchline.store.draft import DraftLog
from watchline.store.index import Index
from watchline.store.lines import Lines
from watchline.store.log import Log
from watchline.store.runner import Projections
from watchline.store.sealing import unsealed_tail
from watchline.system.files import make_folder, storage

logger = logging.getLogger(__name__)

_COPIED_AT_ONCE = 20_000

T = TypeVar("T")
Model = TypeVar("Model")


class EventStore(Generic[Model]):
    """A log and its index. With no index path, the store is private: it takes no lock and leaves no file behind.

    Reads and writes take a function, which is run again if the index proves damaged or the log is replaced.
    """

    def __init__(
        self,
        log: Log,
        index_path: Path | None,
        projections: Projections,
        model: Callable[[Lines], Model],
        clock: times.Clock = times.now,
    ) -> None:
        self.clock = clock
        self._projections = projections
        self._model = model
        self._attach(log, index_path)
        self._borrowed: Path | None = None
        self._warned_of: Finding | None = None
        self._session = f"watchline-{secrets.token_hex(4)}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._threads, ExitStack() as stack:
            if self._index.is_open:
                # Close under the lock: the last connection removes WAL files that another process may be opening.
                with suppress(StorageError):
                    stack.enter_context(self._locked())
            self._index.close()

    @property
    def is_private(self) -> bool:
        return self._lock is None

    def read(self, query: Callable[[Model], T]) -> T:
        """Run `query` on all that the log holds now. However long it takes, it delays no writer.

        The lock is taken only to catch the index up, where another tool has appended or a writer has died.
        """
        if self.is_private:
            with self._threads:
                if self._borrowed and not self._index.is_open:
                    for found in read_borrowed(
                        self._borrowed, self._index, lambda db: query(self._model(self._noticing(Lines(db, self.log))))
                    ):
                        return found
                return self._mending(lambda: query(self._model(self._noticing(self._caught_up()))))
        return self._mending(lambda: self._read_snapshot(query))

    def write(self, decide: Callable[[Model], tuple[Sequence[Payload], T]]) -> T:
        """Append the payloads that `decide` returns, and return its result. The events are durable on return.

        No other Watchline writer can append between the decision and the write. A checksum follows the events in the
        same write. A log that was merged from two copies is refused.
        """

        def decided() -> tuple[Sequence[Payload], T, str, list[bytes]]:
            while True:
                lines = self._noticing(self._caught_up())
                lines.refuse_if_merged()
                payloads, result = decide(self._model(lines))
                if not payloads:
                    return (), result, "", []
                # A restore takes no lock, so decide again if the log was replaced: positions would now be wrong.
                if self._index.can_resume(lines.db):
                    opening = [] if lines.log_id else [LogOpened(log_id=secrets.token_hex(8), format=FORMAT)]
                    return (*opening, *payloads), result, *unsealed_tail(lines, self.log)

        with self.transaction():
            payloads, result, after, tail = self._mending(decided)
            if payloads:
                timestamp = times.stamp(self.clock())
                encoded = [encode(payload, timestamp, self._session) for payload in payloads]
                self.log.append([*encoded, seal([*tail, *encoded], after, timestamp, self._session)])
                # Update the index now, so that readers need no lock. If that fails, the events are still safe, and the
                # next read or write reports the failure.
                with suppress(sqlite3.Error, WatchlineError):
                    self._index.catch_up()
            return result

    def append(self, *payloads: Payload) -> None:
        self.write(lambda _: (payloads, None))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers out across several reads and writes."""
        with self._threads, self._locked():
            yield

    def check_readable(self) -> None:
        """Raise OSError if the log cannot be read. It takes no lock and needs no index."""
        with self.log.path.open("rb") as file:
            file.read(1)

    def size(self) -> int:
        """The log's size in bytes."""
        return self.log.size()

    def is_sealed(self) -> bool:
        """Whether the log ends with a whole line. If not, updating the shared index may append the missing newline."""
        return self.log.is_sealed()

    def borrowing(self, index_path: Path) -> Self:
        """Make this private store read the index at `index_path` while it is current, or else start from a copy."""
        self._borrowed = index_path
        return self

    def private_view(self) -> "EventStore[Model]":
        """Return a store of the same log with its own temporary index, which the first read builds."""
        return EventStore(self.log, None, self._projections, self._model, self.clock)

    @contextmanager
    def draft(self) -> Iterator[Self]:
        """Yield a private copy of the store as it is now. Its appends stay in memory, and no file is changed."""
        draft = copy(self)
        with closing(DraftLog(self.log)) as log:
            draft._attach(log, None)
            draft._borrowed = None
            with draft:
                if index_path := self._index.path or self._borrowed:
                    copy_index(index_path, draft._index)
                yield draft

    def lines(self) -> Iterator[bytes]:
        """Yield every line as it was written, from position 1. This takes no lock and needs no index."""
        return (line.text for line in self.log.lines())

    def bookmark(self, position: int) -> str:
        """Return a token for the line at this position, to give to `still_has`. It needs no index."""
        return self._bookmark_at(next((line.start for line in islice(self.log.peek(0), position - 1, None)), 0))

    def still_has(self, bookmark: str) -> bool:
        """Whether the log is the same file as when the bookmark was made, and has the same line in that place."""
        return bookmark == self._bookmark_at(int(bookmark.partition(" ")[0]))

    def _bookmark_at(self, start: int) -> str:
        [(line, _)] = self.log.read_at([start])
        return f"{start} {self.log.path.stat().st_ino} {line_hash(line)}"

    def copy_to(self, path: Path, last: int) -> None:
        """Write the lines up to a position to a new log, as they were written."""
        lines = islice(self.lines(), last)
        while chunk := list(islice(lines, _COPIED_AT_ONCE)):
            Log(path).append(chunk)

    def discard_index(self) -> None:
        with self.transaction():
            self._index.discard()

    def rebuild_index(self) -> None:
        with self.transaction():
            self._index.discard()
            self._mending(self._index.catch_up)

    def _attach(self, log: Log, index_path: Path | None) -> None:
        self.log = log
        self._index = Index(log, index_path, self._projections)
        self._lock = FileLock(f"{log.path}.lock") if index_path else None
        self._threads = RLock()

    def _caught_up(self) -> Lines:
        return Lines(self._index.catch_up(), self.log)

    def _noticing(self, lines: Lines) -> Lines:
        """Log a warning if the log is damaged, once for each finding, and return `lines`."""
        if (found := lines.damage()) != self._warned_of:
            self._warned_of = found
            if found:
                logger.warning("%s", found.in_words())
        return lines

    def _read_snapshot(self, query: Callable[[Model], T]) -> T:
        with ExitStack() as stack:
            db = stack.enter_context(self._index.snapshot())
            while not db:
                with self.transaction():
                    self._index.catch_up()
                    db = stack.enter_context(self._index.snapshot(is_caught_up=True))
            return query(self._model(self._noticing(Lines(db, self.log))))

    def _mending(self, work: Callable[[], T]) -> T:
        return self._index.mending(work, self.transaction)

    def _locked(self) -> AbstractContextManager[object]:
        if not self._lock:
            return nullcontext()
        with storage("write to", self.log.path.parent):
            make_folder(self.log.path.parent)
            return self._lock.acquire(poll_interval=0.002)
