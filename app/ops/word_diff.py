"""How a text changed, word by word. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from watchline.events.item_events import ItemSeen
from watchline.events.versions import Texts
from watchline.text.differences import Hunk, hunks

_CONTEXT = 6
"""Unchanged words kept on each side of a change."""


class Piece(NamedTuple):
    same: str = ""
    gone: str = ""
    come: str = ""


def _pieces(before: str, after: str) -> Iterator[Piece]:
    """The unchanged and the changed words, in order. Long unchanged stretches are shortened."""
    old, new = before.split(), after.split()
    kept, is_first = 0, True
    for gone, come in [*hunks(old, new), Hunk(range(len(old), len(old)), range(0))]:
        if same := old[kept : gone.start]:
            head, tail = [] if is_first else same[:_CONTEXT], same[-_CONTEXT:] if gone or come else []
            yield Piece(" ".join([*head, "…", *tail] if len(same) > len(head) + len(tail) + _CONTEXT else same))
        if gone or come:
            yield Piece(gone=" ".join(old[gone.start : gone.stop]), come=" ".join(new[come.start : come.stop]))
        kept, is_first = gone.stop, False


def _changed_fields(before: ItemSeen, after: ItemSeen) -> dict[str, tuple[str, str]]:
    """By name: the two texts of each field that both versions have, and that differs."""
    fields = dict(zip(Texts._fields, zip(Texts.of(before), Texts.of(after), strict=True), strict=True))
    changed = {
        name: (old, new) for name, (old, new) in fields.items() if old is not None and new is not None and old != new
    }
    if before.published != after.published and not changed:
        changed["published"] = before.published or "", after.published or ""
    return changed


class WordDiff(str):
    """As `git diff --word-diff` writes it. A page draws its `pieces` instead, since a text may hold those marks."""

    pieces: list[Piece]


def word_diff(before: str, after: str) -> WordDiff:
    found = list(_pieces(before, after))
    diff = WordDiff(
        " ".join(same + (gone and f"[-{gone}-]") + (come and f"{{+{come}+}}") for same, gone, come in found)
    )
    diff.pieces = found
    return diff


def diff_of(before: ItemSeen, after: ItemSeen) -> dict[str, WordDiff] | None:
    """The diff of each changed field. It is empty if the change is in text that was not recorded for `before`."""
    changed = {name: word_diff(*texts) for name, texts in _changed_fields(before, after).items()}
    return changed if changed or before.hash != after.hash else None
