"""Splits a huge text into blocks, since each whole copy of it would cost up to four bytes a character."""

from collections.abc import Iterable, Iterator

BLOCK_CHARS = 200_000

_LONGEST_REFERENCE = 40


def slices(text: str, start: int = 0, end: int | None = None) -> Iterator[str]:
    end = len(text) if end is None else end
    for first in range(start, end, BLOCK_CHARS):
        yield text[first : min(first + BLOCK_CHARS, end)]


def blocks(pieces: Iterable[str]) -> Iterator[str]:
    """The pieces regrouped, with no block ending inside a character reference or a "]]>"."""
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= BLOCK_CHARS:
            block = "".join(held)
            cut = block.rfind("&", -_LONGEST_REFERENCE)
            if cut < 0:
                cut = size - block.endswith("]") - block.endswith("]]")
            yield block[:cut]
            held, size = [block[cut:]], size - cut
    yield "".join(held)
