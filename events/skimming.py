"""Decoding by the thousand. Nearly every line is an item or its class, and their models cost four times what these do.

It is only a short cut: a line that is unusual in any way goes to `decode`, which has the last word.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, ClassVar, NamedTuple

import msgspec

from watchline.events.entries import Enclosure
from watchline.events.envelope import Event, Unreadable, decode
from watchline.events.payloads import Change, ItemClassified, ItemSeen, Payload
from watchline.store.log import Log, line_text

_BLOCK_BYTES = 1 << 17
"""Small enough to stay in the processor's cache while it is folded."""
_DATE = b"0000-00-00T00:00:00Z"
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Count = Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)]
_Hash = Annotated[str, msgspec.Meta(min_length=64, max_length=64)]
_Date = Annotated[str, msgspec.Meta(min_length=len(_DATE), max_length=len(_DATE))]


class _Strict(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    pass


class Seen(_Strict, frozen=True):
    """The fields of `ItemSeen`."""

    type: ClassVar[str] = ItemSeen.type
    source_id: _Text
    item_id: _Text
    hash: _Hash
    title: str
    summary: str
    link: str
    published: _Date | None
    change: Change
    check_id: str = ""
    kind: str = ""
    entry_id: str = ""
    homepage: str = ""
    zoned: bool = True
    tags: tuple[str, ...] = ()
    since: _Date | None = None
    streak: _Count = 1
    summary_rest: str = ""
    html: str = ""
    html_patch: str = ""
    summary_html: str = ""
    content: str = ""
    content_hash: str = ""
    author: str = ""
    enclosures: tuple[Enclosure, ...] = ()
    references: tuple[str, ...] | None = None


class Classed(_Strict, frozen=True):
    """The fields of `ItemClassified`."""

    type: ClassVar[str] = ItemClassified.type
    source_id: _Text
    item_id: _Text
    classification: _Text
    rationale: str
    cause: _Count
    hash: _Hash
    title: str
    link: str
    published: _Date | None
    change: Change


class _Line(_Strict, frozen=True, rename="camel"):
    timestamp: str
    session_id: str


class _SeenLine(_Line, frozen=True, tag=Seen.type):
    payload: Seen


class _ClassedLine(_Line, frozen=True, tag=Classed.type):
    payload: Classed


Skimmed = Seen | Classed | Event[Payload] | Unreadable | None

_decode_quickly = msgspec.json.Decoder(_SeenLine | _ClassedLine).decode


class Block(NamedTuple):
    positions: range
    starts: list[int]
    events: list[Skimmed]
    last_line: bytes
    precedes_unsealed: bool
    """Whether the log goes on with an event that lacks only its newline."""


def skim_log(log: Log, position: int, start: int, *, unsealed: bool) -> Iterator[Block]:
    """The lines after a position, which start at this offset.

    A last line with no newline is left out, since its writer may not be done. `unsealed` takes it if it is an event.
    """
    for starts, lines in log.blocks(start, _BLOCK_BYTES):
        is_left = False
        if not lines[-1].endswith(b"\n"):
            is_event = isinstance(decode(position + len(lines), line_text(lines[-1])), Event)
            if not (is_event and unsealed):
                is_left = is_event
                del starts[-1], lines[-1]
        positions = range(position + 1, position + len(lines) + 1)
        yield Block(positions, starts, skim(positions, lines), line_text(lines[-1]) if lines else b"", is_left)
        position += len(lines)


def skim(positions: Sequence[int], lines: Sequence[bytes]) -> list[Skimmed]:
    """What `decode` gives for each line, but an item or its class as the bare payload. Lines may have their ends."""
    found: list[Skimmed] = []
    quick: list[_SeenLine | _ClassedLine] = []
    for position, line in zip(positions, lines, strict=True):
        try:
            quick.append(one := _decode_quickly(line))
            found.append(one.payload)
        except (msgspec.DecodeError, ValueError, RecursionError):
            found.append(_decode_surely(position, line))
    return found if not quick or _are_well_formed(quick) else list(map(_decode_surely, positions, lines))


def _decode_surely(position: int, line: bytes) -> Skimmed:
    event = decode(position, line_text(line))
    if isinstance(event, Event) and isinstance(event.payload, ItemSeen | ItemClassified):
        return (Seen if isinstance(event.payload, ItemSeen) else Classed)(**vars(event.payload))
    return event


def _are_well_formed(lines: Sequence[_SeenLine | _ClassedLine]) -> bool:
    """Their hashes and dates, all at once: a pattern for each would cost more than the rest of its line."""
    items = [line.payload for line in lines]
    dates = [item.published for item in items if item.published]
    dates += [item.since for item in items if type(item) is Seen and item.since]
    try:
        for timestamp in {line.timestamp for line in lines}:
            datetime.fromisoformat(timestamp)
    except ValueError:
        return False
    are_hexadecimal = not "".join([item.hash for item in items]).encode().translate(None, b"0123456789abcdef")
    return are_hexadecimal and "".join(dates).encode().translate(_ZEROED) == _DATE * len(dates)
