"""Undoing one layer of compression, in steps of bounded size. httpx's decoders have no bound."""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Protocol

import brotli

from watchline.events.errors import SourceError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STEP = 1 << 18

_MARK_BYTES = 4
_GZIP_MARK = b"\x1f\x8b"
_ZSTD_MARK = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_ZSTD_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}
"""8 MB, the most that RFC 9659 allows in HTTP."""
_MOST_MEMBERS = 10_000
"""The limit on size does not bound the number of compressed streams in a body, since a stream may be empty."""


class _Member(Protocol):
    """One compressed stream. gzip and zstd allow several in a row."""

    def unpack(self, data: bytes) -> Iterator[bytes]: ...

    @property
    def rest(self) -> bytes | None:
        """The bytes after the end of the stream, or None if it has not ended."""


class _Zlib:
    def __init__(self, window: int) -> None:
        self._stream = zlib.decompressobj(window)

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while not self._stream.eof and (piece := self._stream.decompress(data, STEP)):
            yield piece
            data = self._stream.unconsumed_tail

    @property
    def rest(self) -> bytes | None:
        return self._stream.unused_data if self._stream.eof else None


class _Zstd:
    def __init__(self) -> None:
        self._stream = zstd.ZstdDecompressor(options=_ZSTD_WINDOW)

    def unpack(self, data: bytes) -> Iterator[bytes]:
        yield self._stream.decompress(data, STEP)
        while not (self._stream.eof or self._stream.needs_input):
            yield self._stream.decompress(b"", STEP)

    @property
    def rest(self) -> bytes | None:
        return self._stream.unused_data if self._stream.eof else None


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while (
            piece := self._stream.process(data, output_buffer_limit=STEP)
        ) or not self._stream.can_accept_more_data():
            yield piece
            data = b""

    @property
    def rest(self) -> bytes | None:
        return b"" if self._stream.is_finished() else None


def _marked(start: bytes) -> _Member | None:
    if start.startswith(_GZIP_MARK):
        return _Zlib(zlib.MAX_WBITS | 16)
    return _Zstd() if _ZSTD_MARK.match(start) else None


def _first_member(label: str, start: bytes) -> _Member | None:
    """Choose a decompressor by the first bytes if possible, since `Content-Encoding` may be missing or wrong."""
    if label == "br":
        return None if start.startswith((b"<", b"{")) else _Brotli()  # No brotli stream starts with either.
    if (member := _marked(start)) or label != "deflate":
        return member
    is_wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return _Zlib(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS)


class Layer:
    """Decompresses a body and passes it to `write`, piece by piece. An uncompressed body passes unchanged."""

    def __init__(self, label: str, write: Callable[[bytes], None]) -> None:
        self._label = label
        self._write = write
        self._start = b""
        self._member: _Member | None = None
        self._members = 0
        self._is_plain = False
        self._has_ended = False

    def add(self, data: bytes, *, is_last: bool = False) -> None:
        data, self._start = self._start + data, b""
        while data and not self._has_ended:
            if self._is_plain:
                self._write(data)
                return
            if self._member:
                data = self._unpack(self._member, data)
            elif len(data) < _MARK_BYTES and not is_last:
                self._start = data
                return
            else:
                self._begin(data)
        if is_last and self._member:
            raise SourceError("the compressed body is cut off")

    def _begin(self, start: bytes) -> None:
        if self._members == _MOST_MEMBERS:
            raise SourceError(f"the compressed body has over {_MOST_MEMBERS:,} parts")
        if self._members:
            self._member = _marked(start)
            self._has_ended = not self._member  # Some servers pad a body.
        else:
            self._member = _first_member(self._label, start)
            self._is_plain = not self._member
        self._members += 1

    def _unpack(self, member: _Member, data: bytes) -> bytes:
        try:
            for piece in member.unpack(data):
                self._write(piece)
        except (zlib.error, zstd.ZstdError, brotli.error):
            raise SourceError("the compressed body is damaged") from None
        if member.rest is not None:
            self._member = None
        return member.rest or b""
