"""How a text changed, word by word. Pure."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_CONTEXT = 6
"""Unchanged words kept on each side of a change."""


class Piece(NamedTuple):
    same: str = ""
    gone: str = ""
    come: str = ""


def pieces(before: str, after: str) -> Iterator[Piece]:
    """With long unchanged stretches left out."""
    old, new = before.split(), after.split()
    for tag, i, until_i, j, until_j in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield Piece(gone=" ".join(old[i:until_i]), come=" ".join(new[j:until_j]))
            continue
        same = old[i:until_i]
        head, tail = same[:_CONTEXT] if i or j else [], same[-_CONTEXT:] if old[until_i:] or new[until_j:] else []
        yield Piece(" ".join([*head, "…", *tail] if len(same) > len(head) + len(tail) + _CONTEXT else same))


def word_diff(before: str, after: str) -> str:
    """As `git diff --word-diff` writes it."""
    return " ".join(
        same + (gone and f"[-{gone}-]") + (come and f"{{+{come}+}}") for same, gone, come in pieces(before, after)
    )
