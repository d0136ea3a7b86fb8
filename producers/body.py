"""A response body, limited and decompressed as it arrives."""

import zlib
from tempfile import SpooledTemporaryFile

from watchline.events.errors import SourceError
from watchline.events.limits import Limits

ACCEPT_ENCODING = "gzip, deflate"

_GZIP_MARK = b"\x1f\x8b"
_STEP = 1 << 18


class Body:
    """Past a quarter of a megabyte it waits on disk, so many large bodies at once take little memory."""

    def __init__(self, encoding: str, limits: Limits) -> None:
        self._encoding = ", ".join(
            name for name in encoding.lower().replace(",", " ").split() if name not in ("identity", "none")
        )
        if self._encoding in ("br", "zstd", "compress") or "," in self._encoding:
            raise SourceError(f'the server sent the body in the "{self._encoding[:40]}" encoding, unasked')
        self._limits = limits
        self._file = SpooledTemporaryFile(_STEP)  # noqa: SIM115 - closed by `take` or `close`
        self._received = 0
        self._first: bytes | None = b""
        self._window = 0
        self._inflater: zlib._Decompress | None = None

    def add(self, chunk: bytes) -> None:
        self._received += len(chunk)
        self._within_limit(self._received)
        if self._first is not None:
            self._first += chunk
            if len(self._first) < len(_GZIP_MARK):
                return
            chunk, self._first = self._first, None
            if window := self._window_for(chunk):
                self._window, self._inflater = window, zlib.decompressobj(window)
        if self._inflater is None:
            self._file.write(chunk)
            return
        try:
            self._inflate(self._inflater, chunk)
        except zlib.error:
            raise SourceError("the compressed body is damaged") from None

    @property
    def is_on_disk(self) -> bool:
        return self._file.tell() > _STEP

    def take(self) -> bytes:
        with self._file:
            if self._inflater and not self._inflater.eof:
                raise SourceError("the compressed body is cut off")
            self._file.seek(0)
            return self._first or self._file.read()

    def close(self) -> None:
        self._file.close()

    def _window_for(self, start: bytes) -> int:
        """The bytes decide, since servers both omit the header and send it untruly."""
        if start.startswith(_GZIP_MARK):
            return zlib.MAX_WBITS | 16
        if self._encoding != "deflate":
            return 0
        wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
        return zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS

    def _inflate(self, inflater: "zlib._Decompress", chunk: bytes) -> None:
        while True:
            if inflater.eof:
                if not chunk.startswith(_GZIP_MARK):
                    return
                self._inflater = inflater = zlib.decompressobj(self._window)
            written = self._file.write(inflater.decompress(chunk, _STEP))
            self._within_limit(self._file.tell())
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if not chunk and written < _STEP:
                return

    def _within_limit(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise SourceError(
                f"the body is over the limit of {self._limits.body_mb:g} MB; raise limits.body-mb in watchline.toml"
            )
