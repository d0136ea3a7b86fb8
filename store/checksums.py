"""Making `log-checksum` lines, and checking a log against them. No I/O; lines here have no BOM and no line ending.

A checksum covers the lines that Watchline wrote since the previous checksum. Lines are matched by their CRC-32 and not
by position, so other tools' lines may come between them.
"""

import re
import struct
from array import array
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from enum import IntEnum
from hashlib import sha256
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import orjson

from watchline.events.payloads import LogChecksum
from watchline.events.registry import payload_of

_START = b'{"type":"%s"' % LogChecksum.type.encode()
_OWN = b',"own":"%08x"}}'
_OWN_SIZE = len(_OWN % 0)
_ENDS_AS_CHECKSUM = re.compile(rb'"own": ?"[0-9a-f]{8}"\}\}$')
_SESSION = b'"sessionId":"watchline-'
_ENVELOPE_SIZE = 160
_HELD_AT_MOST = 2000
_CONFLICT_MARKER = re.compile(rb"(<{7}|>{7}|\|{7})( .*)?|={7}")


class Verdict(IntEnum):
    SOUND = 0
    """The line matches a checksum, or is itself an intact checksum."""
    UNCOVERED = 1
    """No checksum covers the line: it is another tool's or an earlier release's, or follows the last checksum."""
    TORN = 2
    """The start of a line whose write was cut short by a crash or a full disk. It does not count as damage."""
    DAMAGED = 3
    """The line differs from the one that was written here."""
    STRAY = 4
    """A line of Watchline's that was not written here: it was moved, doubled or merged in."""
    MARKER = 5
    """A git conflict marker."""


class Audit(NamedTuple):
    first: int
    verdicts: bytearray
    """One `Verdict` for each line, starting at position `first`."""
    missing: list[int]
    """Positions before which a covered line or a whole append is gone, or out of order."""
    forks: dict[int, int]
    """Maps a checksum that follows the same parent as an earlier one (a merge) to the parent's position, or to 0."""
    sums: "array[int]"
    """The CRC-32 of each line as it is now."""

    def verdict(self, position: int) -> Verdict:
        return Verdict(self.verdicts[position - self.first])

    def positions(self, *verdicts: Verdict) -> list[int]:
        return [self.first + found.start() for found in re.finditer(b"[%s]" % bytes(verdicts), self.verdicts)]


def seal(lines: Iterable[bytes], after: str, timestamp: str, session: str, own_id: str = "") -> bytes:
    """Return the checksum line that covers these lines. `after` is the id of the previous checksum, or ""."""
    sums = "".join([f"{crc32(line):08x}" for line in lines])
    own_id = own_id or sha256(f"{after} {timestamp} {session} {sums}".encode()).hexdigest()[:16]
    payload = {"id": own_id, **({"after": after} if after else {}), "lines": sums}
    return _signed({"type": LogChecksum.type, "timestamp": timestamp, "sessionId": session, "payload": payload})


def reseal(checksum: bytes, replaced: Mapping[bytes, bytes]) -> bytes:
    """Return the checksum line, updated for lines that were replaced on purpose. `replaced` maps old to new.

    The checksum keeps its id, so later checksums stay valid. One that is not intact, or does not cover those lines, is
    returned unchanged, so that damage is not hidden.
    """
    if not id_of(checksum):
        return checksum
    envelope, new = orjson.loads(checksum), {crc32(old): crc32(line) for old, line in replaced.items()}
    payload = envelope["payload"]
    payload["lines"] = "".join(f"{new.get(one, one):08x}" for one in _sums(payload["lines"]))
    del payload["own"]
    return _signed(envelope)


def id_of(line: bytes) -> str:
    """Return the id of an intact checksum line, or "" for any other line."""
    return _payload(line).get("id", "")


def is_ours(line: bytes) -> bool:
    """Whether the line is a Watchline event, which the next checksum must cover if none does yet."""
    return _kind(line) in (_OURS, _BUILT_IN)


def was_whole_and_ours(line: bytes) -> bool:
    """Whether an unreadable line was written by Watchline, and was not merely cut short."""
    return _SESSION in line[:_ENVELOPE_SIZE] and _kind(line) != _TORN and not _is_run_on(line)


def audit(
    lines: Iterable[bytes], first: int = 1, last_checksum: bytes = b"", earlier: Callable[[], Iterable[int]] = tuple
) -> Audit:
    """Check a log against its checksums: all of it, or the lines from position `first`, which follow `last_checksum`.

    `earlier` returns the CRC-32 of each line before `first`. It is seldom called.
    """
    after = id_of(last_checksum)
    found = Audit(first, bytearray(), [], {}, array("I"))
    known, followed = {after: first - 1}, set[str]()
    sums, kinds, unsorted = array("I"), bytearray(), list[bytes]()
    for position, line in enumerate(lines, first):
        if not (payload := line.startswith(_START) and _payload(line)):
            sums.append(crc32(line))
            unsorted.append(line)  # Its kind matters only if it does not match the next checksum.
            if len(unsorted) == _HELD_AT_MOST:
                kinds.extend(map(_kind, unsorted))
                unsorted.clear()
            continue
        follows, claimed = payload.get("after", ""), _sums(payload["lines"])
        found.sums.extend(sums)
        found.sums.append(crc32(line))
        is_sound = follows == after and sums == claimed and payload["id"] not in known
        kinds.extend(() if is_sound else map(_kind, unsorted))
        unsorted.clear()
        if payload["id"] in known:
            _doubled(found, sums, kinds, claimed)
            del sums[:], kinds[:]
            continue
        if is_sound:
            found.verdicts.extend(bytes(len(sums)))
        else:
            is_fork = follows in followed
            if is_fork:
                found.forks[position] = known.get(follows, 0)
            elif follows != after and _BROKEN_CHECKSUM not in kinds:
                found.missing.append(position - len(sums))
            _compare(found, sums, kinds, claimed, is_linked=bool(after) and follows == after, is_fork=is_fork)
        found.verdicts.append(Verdict.SOUND)
        followed.add(follows)
        after, last_checksum = payload["id"], line
        known[after] = position
        del sums[:], kinds[:]
    kinds.extend(map(_kind, unsorted))
    verdicts = kinds.translate(_UNCLAIMED)
    # Lines left by a crash are dated after the last checksum. An older line that appears twice was pasted at the end.
    tail = enumerate(unsorted, len(sums) - len(unsorted))
    if old := [at for at, line in tail if kinds[at] == _OURS and b"" < _stamp(line) <= _stamp(last_checksum)]:
        repeated = {sums[at] for at in old}.intersection(chain(earlier(), found.sums))
        for at in old:
            verdicts[at] = Verdict.STRAY if sums[at] in repeated else verdicts[at]
    found.verdicts.extend(verdicts)
    found.sums.extend(sums)
    return found


_OURS, _BUILT_IN, _FOREIGN, _GARBLED, _TORN, _BROKEN_CHECKSUM, _MARKER = range(7)
_UNCLAIMED = bytes([*[Verdict.UNCOVERED] * 4, Verdict.TORN, Verdict.DAMAGED, Verdict.MARKER]).ljust(256)
"""A `bytes.translate` table from a line's kind to its verdict, for lines that no checksum covers."""


def _kind(line: bytes) -> int:
    """Classify a line that is not an intact checksum."""
    is_signed = _SESSION in line[:_ENVELOPE_SIZE]
    may_be_checksum = b'-checksum"' in line[:30] or b'"own":' in line[-20:]
    is_closed = line.endswith(b"}}") and line.count(b"{") <= line.count(b"}")
    if is_signed and not may_be_checksum and is_closed and line.find(b'{"type"', 1) < 0:
        return _OURS
    try:
        envelope = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        if not line.strip():
            return _FOREIGN
        if _CONFLICT_MARKER.fullmatch(line):
            return _MARKER
        if line.endswith(b"\0") or _is_torn(line, error):  # After a power cut, a file may end in zeros.
            return _TORN
        is_checksum = _ENDS_AS_CHECKSUM.search(line) or (line.startswith(_START) and not _is_run_on(line))
        return _BROKEN_CHECKSUM if is_checksum else _GARBLED
    if not isinstance(envelope, dict):
        return _FOREIGN
    kind = envelope.get("type")
    if kind == LogChecksum.type or (is_signed and _ENDS_AS_CHECKSUM.search(line)):
        return _BROKEN_CHECKSUM
    if is_signed:
        return _OURS
    is_built_in = (isinstance(kind, str) and payload_of(kind)) or envelope.get("sessionId") == "authority-watcher"
    return _BUILT_IN if is_built_in else _FOREIGN


def _stamp(line: bytes) -> bytes:
    return line[:_ENVELOPE_SIZE].partition(b'"timestamp":"')[2].partition(b'"')[0]


def _is_run_on(line: bytes) -> bool:
    """Whether another tool appended its event to a line that had no newline, so that the two share a line."""
    second = line.rfind(b'{"type"')
    return second > 0 and _SESSION not in line[second:] and line[second - 3 : second - 1] != b"}}"


def _is_torn(line: bytes, error: orjson.JSONDecodeError) -> bool:
    if not line.startswith(b'{"type":"'[: len(line)]):
        return False
    # The cut may be inside a character, a number, a word or an escape. The parser gives other errors there, so trim it.
    whole = re.sub(rb"(?:[\x80-\xff]+|\\u?[0-9a-f]{0,3}|(?<=[:,\[])(?:[a-z]{1,4}|[-\d.e]+))$", b"", line[-40:])
    # A line that ends in `}}` is torn only if those close inner objects. If they are inside a string, it has lost a
    # quote, and the added newline makes the parser fail with another error.
    end = b"\n" if line.endswith(b"}}") else b""
    try:
        orjson.loads(line[:-40] + whole + end)
    except orjson.JSONDecodeError as shorter:
        error = shorter
    return error.msg.startswith("unexpected end of data")


def _doubled(found: Audit, sums: "array[int]", kinds: bytearray, claimed: "array[int]") -> None:
    """Add the verdicts for a second copy of a checksum, and for the lines before it."""
    wanted = set(claimed)
    pairs = zip(sums, kinds.translate(_UNCLAIMED), strict=True)
    found.verdicts.extend([*(Verdict.STRAY if one in wanted else verdict for one, verdict in pairs), Verdict.STRAY])


def _compare(
    found: Audit, sums: "array[int]", kinds: bytearray, claimed: "array[int]", *, is_linked: bool, is_fork: bool
) -> None:
    """Add the verdicts for the lines since the previous checksum, by comparing their `sums` with the `claimed` ones.

    `is_linked` means that this checksum names the previous one. Only then must it cover all of Watchline's lines.
    """
    start, verdicts, wanted = found.first + len(found.verdicts), kinds.translate(_UNCLAIMED), set(claimed)
    places = [at for at, one in enumerate(sums) if one in wanted]
    blocks = SequenceMatcher(None, [sums[at] for at in places], claimed, autojunk=False).get_matching_blocks()
    pairs = [(places[a + step], b + step) for a, b, size in blocks for step in range(size)]
    last_line = last_claim = -1
    for line, claim in [*pairs, (len(sums), len(claimed))]:
        between = [at for at in range(last_line + 1, line) if kinds[at] not in (_FOREIGN, _MARKER)]
        lost = claim - last_claim - 1
        if is_fork and last_claim < 0:
            # Both sides of a merge may cover the lines that had no checksum yet when the copies diverged.
            lost = min(lost, len(between))
        for at in between:
            if sums[at] in wanted or (kinds[at] == _OURS and (is_linked or last_claim >= 0)):
                verdicts[at] = Verdict.STRAY
            elif lost and kinds[at] != _BUILT_IN and (is_linked or last_claim >= 0):
                verdicts[at] = Verdict.STRAY  # A piece of a line that was split.
        for at in between[::-1][:lost]:
            verdicts[at] = Verdict.DAMAGED
        if lost > len(between):
            found.missing.append(start + line)
        if line < len(sums):
            verdicts[line] = Verdict.SOUND
        last_line, last_claim = line, claim
    found.verdicts.extend(verdicts)


def _signed(envelope: Mapping[str, object]) -> bytes:
    body = orjson.dumps(envelope)[:-2]
    return body + _OWN % crc32(body)


def _payload(line: bytes) -> dict[str, str]:
    """Return the payload of an intact checksum line, or `{}` for any other line."""
    if line.startswith(_START) and line[-_OWN_SIZE:] == _OWN % crc32(line[:-_OWN_SIZE]):
        with suppress(orjson.JSONDecodeError):
            payload: dict[str, str] = orjson.loads(line)["payload"]
            return payload
    return {}


def _sums(digits: str) -> "array[int]":
    return array("I", struct.unpack(f">{len(digits) // 8}I", bytes.fromhex(digits)))
