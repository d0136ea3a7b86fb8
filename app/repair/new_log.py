"""The new log while it is written, with its checksums, and a read model of what it holds so far."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from os import devnull
from pathlib import Path
from typing import TypeVar

from watchline.events.positions import GoneError
from watchline.projections.read_model import ReadModel, Store
from watchline.store import checksums
from watchline.store.draft import DraftLog
from watchline.store.log import Log

T = TypeVar("T")


class RepeatError(GoneError):
    """The event's fact is in the new log already, at `position`. That is 0 if no single line holds the fact."""

    def __init__(self, position: int = 0) -> None:
        self.position = position


@contextmanager
def in_memory(lines: Iterable[bytes] = ()) -> Iterator[Store]:
    with closing(DraftLog(Log(Path(devnull)))) as log, Store(log, None) as store:
        log.append(list(lines))
        yield store


class NewLog:
    def __init__(self, store: Store) -> None:
        self.lines: list[bytes] = []
        self.unsealed: list[bytes] = []
        self._after = ""
        self._store = store
        self._indexed = 0

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, line: bytes, *, is_old: bool = False) -> int:
        """Append a line and return its position. An earlier release's unchanged lines at the start get no checksum."""
        self.lines.append(line)
        if (self._after or self.unsealed or not is_old) and checksums.is_ours(line):
            self.unsealed.append(line)
        return len(self.lines)

    def seal(self, timestamp: str, session: str, own_id: str = "") -> None:
        """Append a checksum of the unsealed lines. With its old id and unchanged lines, it comes out as it was."""
        self.lines.append(checksums.seal(self.unsealed, self._after, timestamp, session, own_id))
        self._after, self.unsealed = checksums.id_of(self.lines[-1]), []

    def read(self, query: Callable[[ReadModel], T]) -> T:
        self._store.log.append(self.lines[self._indexed :])
        self._indexed = len(self.lines)
        return self._store.read(query)
