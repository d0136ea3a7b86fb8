"""`events.jsonl` as bytes. It is opened by path each time, so a replaced file is never missed."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

from watchline.system.files import append_lines, storage, sync_folders, sync_path


class Line(NamedTuple):
    start: int
    """The line's byte offset in the file."""
    text: bytes
    whole: bool
    """False for a last line that has no newline yet."""


def line_text(raw: bytes) -> bytes:
    return raw.rstrip(b"\r\n").removeprefix(BOM_UTF8)


class Log:
    _needs_sync = True

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, lines: list[bytes]) -> None:
        append_lines(self.path, lines)

    def size(self) -> int:
        with storage("read", self.path):
            try:
                return self.path.stat().st_size
            except (FileNotFoundError, NotADirectoryError):
                return 0

    def is_sealed(self) -> bool:
        """Whether the log ends with a whole line."""
        return all(line.whole for line in self.lines(max(0, self.size() - 1)))

    def lines(self, start: int = 0) -> Iterator[Line]:
        for starts, lines in self.blocks(start, 1 << 16):
            for at, raw in zip(starts, lines, strict=True):
                yield Line(at, line_text(raw), raw.endswith(b"\n"))

    def peek(self, start: int) -> Iterator[Line]:
        """Like `lines`, but without a sync, so the lines may not be durable yet."""
        if start < self.size():
            with storage("read", self.path), self._open() as file:
                file.seek(start)
                while raw := file.readline():
                    yield Line(start, line_text(raw), raw.endswith(b"\n"))
                    start += len(raw)

    def texts(self, start: int, takes_unfinished: Callable[[bytes], object]) -> Iterator[bytes]:
        """Yield the texts that `peek` would, but faster. A last line with no newline needs `takes_unfinished(line)`."""
        rest = b""
        if start < self.size():
            with storage("read", self.path), self._open() as file:
                file.seek(start)
                while block := file.read(1 << 18) + file.readline():
                    *lines, rest = (rest + block).split(b"\n")
                    yield from map(line_text, lines) if b"\r" in block or BOM_UTF8 in block else lines
        if rest and takes_unfinished(last := line_text(rest)):
            yield last

    def blocks(self, start: int, size: int) -> Iterator[tuple[list[int], list[bytes]]]:
        """Durable lines from an offset, about `size` bytes at a time: their offsets, and their raw bytes.

        A writer may have died before its sync, so the reader syncs too.
        """
        end = self.size()
        if start >= end:
            return
        with storage("read", self.path), self._open() as file:
            if self._needs_sync:
                sync_path(self.path)
                if not start:
                    sync_folders(self.path)
            file.seek(start)
            while lines := BytesIO(file.read(min(size, end - start))).readlines():
                if not lines[-1].endswith(b"\n"):
                    lines[-1] += file.readline(end - file.tell())
                *starts, start = accumulate(map(len, lines), initial=start)
                yield starts, lines

    def lines_with(self, mark: bytes, start: int) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and raw bytes of each line from `start` that contains `mark`. Far faster than `lines`."""
        with storage("read", self.path), self._open() as file:
            file.seek(start)
            while block := file.read(1 << 20) + file.readline():
                end = 0
                while (found := block.find(mark, end)) >= 0:
                    first, end = block.rfind(b"\n", 0, found) + 1, block.find(b"\n", found) + 1 or len(block)
                    yield start + first, block[first:end]
                start += len(block)

    def read_at(self, starts: Iterable[int]) -> Iterator[tuple[bytes, int]]:
        """Yield the line at each offset, with the offset of the next line."""
        with storage("read", self.path), self._open() as file:
            for start in starts:
                file.seek(start)
                raw = file.readline()
                yield line_text(raw), start + len(raw)

    def _open(self) -> BinaryIO:
        return self.path.open("rb")
