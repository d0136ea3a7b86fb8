"""The log of `EventStore.draft`, which keeps appends in memory."""

from io import SEEK_CUR, BufferedReader, BytesIO, RawIOBase
from typing import Any, BinaryIO

from watchline.store.log import Log
from watchline.system.files import storage


class DraftLog(Log):
    """The log as it is now, followed by appended lines that stay in memory. Later writes to the file are not seen."""

    _needs_sync = False  # Nothing that is read from a draft gets recorded.

    def __init__(self, log: Log) -> None:
        super().__init__(log.path)
        with storage("read", self.path):
            # The file stays open, so the draft's offsets still hold if the log is replaced.
            self._file: BinaryIO = self.path.open("rb") if self.path.exists() else BytesIO()
            self._file_size = self._file.seek(0, 2)
        self._appended = bytearray()

    def append(self, lines: list[bytes]) -> None:
        if not self.is_sealed():
            self._appended += b"\n"
        self._appended += b"".join(line + b"\n" for line in lines)

    def size(self) -> int:
        return self._file_size + len(self._appended)

    def close(self) -> None:
        self._file.close()

    def bytes_at(self, start: int, most: int) -> bytes:
        if (offset := start - self._file_size) >= 0:
            return bytes(self._appended[offset : offset + most])
        self._file.seek(start)
        if data := self._file.read(min(most, self._file_size - start)):
            return data
        raise OSError("it was cut while it was being read")

    def _open(self) -> BinaryIO:
        return BufferedReader(_DraftReader(self))


class _DraftReader(RawIOBase):
    def __init__(self, log: DraftLog) -> None:
        self._log = log
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._offset = self._offset + offset if whence == SEEK_CUR else offset
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._log.bytes_at(self._offset, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
