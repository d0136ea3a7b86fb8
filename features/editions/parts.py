"""Cuts material that is too long for one question to the judge into parts, leaving nothing out. Pure."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

from watchline.events.errors import JudgeError

MOST_READINGS = 1000
TOO_LONG = "it would have to read"

_BREAKS = ("\n#", "\n\n", "\n", ". ", " ")

Blocks = Mapping[str, str]


class TooLongError(JudgeError):
    pass


def split(text: str, size: int) -> list[str]:
    """Cut the text into parts of at most `size` characters.

    Each ends at the best break in its second half: before a heading, or after a paragraph, line, sentence or word.
    """
    parts, start = [], 0
    while len(text) - start > size:
        breaks = (text.rfind(mark, start + size // 2, start + size) for mark in _BREAKS)
        end = next((at + 1 for at in breaks if at >= 0), start + size)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def readings(room: int, *groups: Blocks) -> list[tuple[Blocks, ...]]:
    """Split the groups into parts, and return every combination of one part from each, within `room` characters.

    A short group stays whole, and the long ones share the room that is left.
    """
    sizes, shares = [size_of(group) for group in groups], {}
    for done, at in enumerate(sorted(range(len(groups)), key=sizes.__getitem__)):
        shares[at] = min(sizes[at], room // (len(groups) - done))
        room -= shares[at]
    batches = [list(_batches(group, shares[at])) for at, group in enumerate(groups)]
    if prod(map(len, batches)) > MOST_READINGS:
        raise TooLongError(
            f"{TOO_LONG} {sum(sizes)} characters, in over {MOST_READINGS} parts; raise judge.context-chars"
        )
    return list(product(*batches))


def size_of(blocks: Blocks) -> int:
    return sum(map(len, blocks.values()))


def _batches(blocks: Blocks, size: int) -> Iterator[Blocks]:
    batch: dict[str, str] = {}
    for name, text in blocks.items():
        for part in split(text, size):
            if name in batch or size_of(batch) + len(part) > size:
                yield batch
                batch = {}
            batch[name] = part
    yield batch
