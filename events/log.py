"""`events.jsonl` as bytes. It is opened by path each time, so a replaced file is never missed."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from watchline.events.files import append_lines, storage, sync_folders, sync_path


class Line(NamedTuple):
    start: int
    """Its offset in the file."""
    text: bytes
    whole: bool
    """False for a last line that has no newline yet."""


def _text(raw: bytes) -> bytes:
    return raw.rstrip(b"\r\n").removeprefix(BOM_UTF8)


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, lines: list[bytes]) -> None:
        append_lines(self.path, lines)

    def size(self) -> int:
        with storage("read", self.path):
            return self.path.stat().st_size if self.path.exists() else 0

    def is_sealed(self) -> bool:
        """Whether it ends with a whole line."""
        return all(line.whole for line in self.lines(max(0, self.size() - 1)))

    def lines(self, start: int = 0) -> Iterator[Line]:
        """Durable lines from an offset. A writer may have died before its sync, so the reader syncs too."""
        end = self.size()
        if start >= end:
            return
        with storage("read", self.path), self.path.open("rb", buffering=1 << 18) as file:
            sync_path(self.path)
            if not start:
                sync_folders(self.path)
            file.seek(start)
            while start < end and (raw := file.readline(end - start)):
                yield Line(start, _text(raw), raw.endswith(b"\n"))
                start += len(raw)

    def read_at(self, starts: Iterable[int]) -> Iterator[tuple[bytes, int]]:
        """The line at each offset, and the offset after it."""
        with storage("read", self.path), self.path.open("rb") as file:
            for start in starts:
                file.seek(start)
                raw = file.readline()
                yield _text(raw), start + len(raw)
