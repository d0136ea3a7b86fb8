"""Restoring a damaged line from its checksum."""

import re
from zlib import crc32

from watchline.events.envelope import Event, decode

_EFFECTS = [crc32(bytes([byte])) ^ crc32(b"\0") for byte in range(256)]
"""What flipping these bits of the last byte does to a CRC-32."""
_BITS = {effect: bits for bits, effect in enumerate(_EFFECTS)}
_BY_TOP_BYTE = {effect >> 24: bits for bits, effect in enumerate(_EFFECTS)}


def restored(line: bytes, position: int, checksum: int) -> bytes | None:
    """The original line with this CRC-32, if only one byte or a report's `to` was changed. Otherwise None."""
    guesses = (_with_one_byte_changed(line, checksum), re.sub(rb'"to":\d+', b'"to":%d' % (position - 1), line, count=1))
    return next((one for one in guesses if crc32(one) == checksum and isinstance(decode(position, one), Event)), None)


def _with_one_byte_changed(line: bytes, checksum: int) -> bytes:
    """Undo a change to one byte. A CRC is linear, so the difference is run backwards until one byte explains it."""
    difference = crc32(line) ^ checksum
    for at in reversed(range(len(line))):
        if bits := _BITS.get(difference):
            return line[:at] + bytes([line[at] ^ bits]) + line[at + 1 :]
        low = _BY_TOP_BYTE[difference >> 24]
        difference = (difference ^ _EFFECTS[low]) << 8 | low
    return line
