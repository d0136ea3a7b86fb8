"""The log's lines as they were written: parted where they ran together, restored where a checksum allows, and with a
hole for each that is missing."""

import json
import re
import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any, NamedTuple
from zlib import crc32

import orjson

from watchline.app.ops.log_check import run_on_at
from watchline.app.repair.restoring import restored
from watchline.events.envelope import Event, Unreadable, decode
from watchline.events.payloads import LogChecksum
from watchline.events.registry import payload_of
from watchline.store import checksums
from watchline.store.checksums import Verdict

Body = dict[str, Any]
"""A payload as JSON, so that it keeps the fields that this release does not know."""

_EVENT_START = re.compile(rb'(?=\{"type": ?"[^"]+", ?"timestamp")')
_ENVELOPE = re.compile(rb'\{"type":"([^"]*)"(?:,"timestamp":"([^"]*)","sessionId":"([^"]*)")?')
_OUR_SESSION = re.compile(rb'"(watchline-|authority-watcher)')
_MOST_GUESSES = 16


class RepairNote(NamedTuple):
    """What became of a line of the original."""

    line: int
    text: str


@dataclass(slots=True, eq=False)
class Piece:
    text: bytes
    line: int
    """Its line in the file. For a hole, the line that follows it."""
    verdict: Verdict = Verdict.UNCOVERED
    type: str = ""
    """The event's type. Empty for another tool's line. For a lost line, the type that it seems to have had."""
    timestamp: str = ""
    session: str = ""
    loss: str = ""
    """Why it cannot be used, if it cannot."""
    is_fragment: bool = False
    is_restored: bool = False
    fork: "Fork | None" = None
    own: int = 0
    """Its position in the copy of the log that it was written to."""
    cause: "Piece | None" = None
    """For a classification, its item. For a lost item, its classification. For a delivery, its event, if that moved."""
    has_true_range: bool = False
    """For a report: whether its range ends at the report's own place in the log."""
    new: int = 0
    """The position of its fact in the new log, or 0 if the fact is not there."""
    reach: int = 0
    """The new log's length just after this piece was handled."""

    @property
    def body(self) -> Body:
        body: Body = orjson.loads(self.text)["payload"]
        return body

    @property
    def is_event(self) -> bool:
        """Whether it is a usable Watchline event."""
        return bool(self.type) and not self.loss

    @property
    def is_checksum(self) -> bool:
        return self.type == LogChecksum.type and not self.loss

    @property
    def is_foreign(self) -> bool:
        """Whether it is another tool's line. An unreadable one must be whole JSON, but for `NaN` or Latin-1."""
        if self.type or self.verdict is not Verdict.UNCOVERED:
            return False
        try:
            return not self.loss or (
                not _OUR_SESSION.search(self.text) and isinstance(json.loads(self.text.decode("latin-1")), dict)
            )
        except (ValueError, RecursionError):
            return False

    def is_with(self, other: "Piece") -> bool:
        """Whether both pieces were written by the same append."""
        return bool(self.timestamp) and (self.timestamp, self.session) == (other.timestamp, other.session)


class Fork(NamedTuple):
    """Marks a piece that begins an append whose writer had not seen the append above it in the file."""

    follows: Piece | None
    """The last checksum that its writer saw."""
    sums: set[int]


@dataclass
class Pieces:
    all: list[Piece] = field(default_factory=list)
    by_line: list[Piece] = field(default_factory=list)
    """The piece at each line of the file as it is now, which is what a later writer's positions refer to."""
    notes: list[RepairNote] = field(default_factory=list)


def hole(line: int, kind: str = "") -> Piece:
    return Piece(b"", line, Verdict.DAMAGED, kind, loss="is missing")


def read_pieces(lines: Iterable[bytes]) -> Pieces:
    found = Pieces()
    is_ancestor, ancestor = False, list[Piece]()
    for number, line in enumerate(lines, 1):
        # In git's diff3 style, a conflict also shows lines as they were before either side changed them.
        is_ancestor = line.startswith(b"||||||| ") or (is_ancestor and line != b"=======")
        if is_ancestor:
            ancestor.append(Piece(line, number))
            found.by_line.append(ancestor[-1])
            continue
        ancestor = []
        parts = _parts(line)
        if parts != [line]:
            found.notes.append(RepairNote(number, "it has run together with another line or with NULs, and is parted"))
        found.all += (Piece(part, number, is_fragment=len(parts) > 1) for part in parts)
        found.by_line.append(found.all[-1])
    found.all += ancestor  # The diff3 section never ended, so these may be ordinary lines.
    audit = _judge(found.all)
    if any([_restore(found), _drop_doubles(found)]):
        audit = _judge(found.all)
    for piece in found.all:
        _describe(piece)
    for piece, following in pairwise(found.all):
        if piece.verdict is Verdict.TORN and piece.is_with(following):
            piece.verdict = Verdict.UNCOVERED  # Its append continued, so the line was cut after it was written.
    found.all = list(_with_holes_and_forks(found.all, audit))
    return found


def _parts(line: bytes) -> list[bytes]:
    if _is_json(line):
        return [line]
    parts = [part for one in _EVENT_START.split(line) if (part := one.strip(b"\0"))]
    if parts and not _is_json(parts[-1]) and (start := run_on_at(parts[-1])):
        parts[-1:] = parts[-1][:start], parts[-1][start:]
    # The newline between two events may have become any byte.
    whole = [part[:-1] if _is_json(part[:-1]) and part is not parts[-1] else part for part in parts]
    return whole if any(map(_is_json, whole)) else [line]


def _is_json(text: bytes) -> bool:
    try:
        return isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False


def _judge(pieces: list[Piece]) -> checksums.Audit:
    audit = checksums.audit(piece.text for piece in pieces)
    for position, piece in enumerate(pieces, 1):
        piece.verdict = audit.verdict(position)
    return audit


def _blocks(pieces: list[Piece]) -> Iterator[tuple[list[Piece], list[int]]]:
    """The pieces up to each intact checksum, and the sums that it lists."""
    block = []
    for piece in pieces:
        block.append(piece)
        if checksums.id_of(piece.text):
            digits = piece.body["lines"]
            yield block, [int(digits[at : at + 8], 16) for at in range(0, len(digits), 8)]
            block = []
    if block:
        yield block, []


def _unmatched(block: list[Piece], sums: Collection[int]) -> list[int]:
    present = {crc32(piece.text) for piece in block}
    return [one for one in sums if one not in present]


def _restore(found: Pieces) -> bool:
    before = len(found.notes)
    for block, sums in _blocks(found.all):
        if doubtful := [piece for piece in block if piece.verdict not in (Verdict.SOUND, Verdict.MARKER)]:
            wanted = _unmatched(block, sums)
            is_small = len(doubtful) * len(wanted) <= _MOST_GUESSES
            for piece, checksum in product(doubtful, wanted) if is_small else zip(doubtful, wanted, strict=False):
                if text := restored(piece.text, piece.line, checksum):
                    piece.text, piece.is_restored = text, True
                    found.notes.append(RepairNote(piece.line, "it was changed, and is restored from its checksum"))
    return len(found.notes) > before


def _drop_doubles(found: Pieces) -> bool:
    """Remove the doubled lines, and return whether there were any.

    A Watchline line may stand twice only if a checksum lists it twice. Another tool's lines may repeat.
    """
    first: dict[bytes, Piece] = {}
    doubles = set()
    for block, sums in _blocks(found.all):
        for piece in block:
            earlier = first.setdefault(piece.text, piece)
            is_ours = earlier is not piece and (checksums.is_ours(piece.text) or checksums.id_of(piece.text))
            if is_ours and not (earlier.line >= block[0].line and sums.count(crc32(piece.text)) > 1):
                doubles.add(piece)
    for pieces in (found.all, found.all[::-1]) if doubles else ():
        for neighbour, piece in pairwise(pieces):
            if neighbour in doubles and first[piece.text] is not piece and piece.verdict is Verdict.UNCOVERED:
                doubles.add(piece)
    for piece in doubles:
        found.by_line[piece.line - 1] = first[piece.text]
        found.notes.append(RepairNote(piece.line, "it is a copy of an earlier line, and is left out"))
    found.all = [piece for piece in found.all if piece not in doubles]
    return bool(doubles)


def _describe(piece: Piece) -> None:
    if piece.verdict is Verdict.MARKER:
        return
    event = decode(piece.line, piece.text)
    if isinstance(event, Event):
        piece.type, piece.timestamp = event.payload.type, sys.intern(event.timestamp)
        piece.session = sys.intern(str(orjson.loads(piece.text).get("sessionId")))
    if piece.verdict is Verdict.DAMAGED:
        piece.loss = "fails its checksum"
    elif isinstance(event, Unreadable):
        piece.loss = f"cannot be read ({event.problem})"
    if piece.loss and not piece.type and (envelope := _ENVELOPE.match(piece.text)):
        kind, piece.timestamp, piece.session = (one.decode(errors="replace") for one in envelope.groups(b""))
        piece.type = kind if payload_of(kind) else ""


def _with_holes_and_forks(pieces: list[Piece], audit: checksums.Audit) -> Iterator[Piece]:
    missing = {pieces[min(position, len(pieces)) - 1] for position in audit.missing}
    forks = {pieces[at - 1]: pieces[follows - 1] if follows else None for at, follows in audit.forks.items()}
    for block, sums in _blocks(pieces):
        first = next((piece for piece in block if piece.verdict in (Verdict.SOUND, Verdict.DAMAGED)), block[-1])
        is_whole = missing.isdisjoint(block) and all(piece.verdict is not Verdict.DAMAGED for piece in block)
        holes = {} if is_whole else _holes_before(block, sums)
        if not (is_whole or holes) and all(piece.verdict not in (Verdict.DAMAGED, Verdict.STRAY) for piece in block):
            # The previous checksum is missing, either alone or with its whole append, whose length is unknown.
            above = [piece for piece in block[: block.index(first)] if piece.type]
            if not above or above[-1].is_event:
                holes = {first: [hole(first.line, LogChecksum.type)] if above else [hole(first.line), hole(first.line)]}
        if block[-1] in forks:
            [*holes.get(first, ()), first][0].fork = Fork(forks[block[-1]], set(sums))
        for piece in block:
            yield from holes.get(piece, ())
            yield piece


def _holes_before(block: list[Piece], sums: list[int]) -> dict[Piece, list[Piece]]:
    """A hole for each line that the checksum lists and that is missing altogether, keyed by the piece after it."""
    gone, holes, damaged, listed = set(_unmatched(block, sums)), {}, 0, deque(sums)
    for piece in block:
        damaged += piece.verdict is Verdict.DAMAGED
        if piece.verdict is Verdict.SOUND:
            count, own = 0, crc32(piece.text)
            while listed and (one := listed.popleft()) != own:
                count += one in gone
            if count > damaged:
                holes[piece] = [hole(piece.line) for _ in range(count - damaged)]
            damaged = 0
    return holes
