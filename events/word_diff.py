"""How a text changed, word by word. Pure.

Chinese, Japanese, Thai and their neighbours put no space between words, so each of their letters counts as one.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watchline.events.item_events import ItemSeen
from watchline.events.versions import Texts
from watchline.text.differences import Hunk, hunks

# Thai, Lao, Myanmar and Khmer; then Chinese and Japanese, with their punctuation and their wide and narrow forms.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u312f\u31f0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
)
# The vowel signs, tone marks and variation selectors that are drawn on the letter before them.
_MARKS = (
    "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u17b4-\u17d3"
    "\u3099\u309a\ufe00-\ufe0f\uff9e\uff9f\U000e0100-\U000e01ef"
)
# Not compiled here: such wide ranges take long to compile, and most commands show no diff.
_LETTER = f"[{_UNSPACED}]"
_WORD = f" ?(?:[^ {_UNSPACED}]+|{_LETTER}[{_MARKS}]*)"

_LETTERS_A_WORD = 3
_CONTEXT = 6 * _LETTERS_A_WORD
"""In letters: how much unchanged text is kept on each side of a change."""


class DiffPiece(NamedTuple):
    same: str = ""
    gone: str = ""
    come: str = ""
    space: str = ""
    """What stands before this piece: a space, or nothing."""

    @property
    def between(self) -> str:
        """The separator that keeps `gone` and `come` from reading as one word when they are shown without brackets."""
        return " " if self.gone and self.come and not re.search(_LETTER, self.gone[-1] + self.come[0]) else ""


class _Words:
    def __init__(self, text: str) -> None:
        self.spaced: list[str] = re.findall(_WORD, " ".join(text.split()))
        self.words = list(map(str.lstrip, self.spaced))

    def space_before(self, at: int) -> str:
        return " " if self.spaced[at][0] == " " else ""

    def text(self, span: range) -> str:
        return "".join(self.spaced[span.start : span.stop]).lstrip()

    def fitting(self, span: range, letters: int) -> int:
        """How many of these words it takes to fill that many letters."""
        for count, at in enumerate(span):
            if letters <= 0:
                return count
            letters -= 1 if re.match(_LETTER, self.words[at]) else _LETTERS_A_WORD
        return len(span)

    def shortened(self, span: range, *, keeps_head: bool, keeps_tail: bool) -> str:
        head = self.fitting(span, _CONTEXT * keeps_head)
        tail = max(head, len(span) - self.fitting(span[::-1], _CONTEXT * keeps_tail))
        if self.fitting(span[head:tail], _CONTEXT) == tail - head:
            return self.text(span)
        return f"{self.text(span[:head])} … {self.text(span[tail:])}".strip()


def _changes(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The changed hunks. Two hunks are merged if only a letter or two of an unspaced script lies between them."""
    found: list[Hunk] = []
    for hunk in hunks(old, new):
        if found:
            last = found[-1]
            shared = old[last.gone.stop : hunk.gone.start]
            is_short = len(shared) < min(_LETTERS_A_WORD, max(map(len, last)), max(map(len, hunk)))
            if is_short and all(re.match(_LETTER, word) for word in shared):
                found[-1] = Hunk(range(last.gone.start, hunk.gone.stop), range(last.come.start, hunk.come.stop))
                continue
        found.append(hunk)
    return found


def _pieces(before: str, after: str) -> Iterator[DiffPiece]:
    """The unchanged and the changed words, in order. Long unchanged stretches are shortened."""
    old, new = _Words(before), _Words(after)
    # If the words are the same, a space between two letters may still have come or gone.
    changes = _changes(old.words, new.words) or hunks(old.spaced, new.spaced)
    last = None
    for hunk in [*changes, Hunk(range(len(old.words), 0), range(len(new.words), 0))]:
        gone, come = hunk
        if same := range(last.come.stop if last else 0, come.start):
            text = new.shortened(same, keeps_head=last is not None, keeps_tail=bool(gone or come))
            follows_removal = last and not last.come and old.space_before(last.gone.stop)
            yield DiffPiece(text, space=follows_removal or new.space_before(same.start))
        if (was := old.text(gone)) != (now := new.text(come)):
            space = new.space_before(come.start) if come else old.space_before(gone.start)
            yield DiffPiece(gone=was, come=now, space=space)
        elif was:
            yield DiffPiece(gone=old.space_before(gone.start) + was, come=new.space_before(come.start) + now)
        last = hunk


def _changed_fields(before: ItemSeen, after: ItemSeen) -> dict[str, tuple[str, str]]:
    """The old and new text of each field that both versions have and that differs, by field name."""
    fields = dict(zip(Texts._fields, zip(Texts.of(before), Texts.of(after), strict=True), strict=True))
    changed = {
        name: (old, new) for name, (old, new) in fields.items() if old is not None and new is not None and old != new
    }
    if before.published != after.published and not changed:
        changed["published"] = before.published or "", after.published or ""
    return changed


class WordDiff(str):
    """A diff as `git diff --word-diff` writes it. Pages draw `pieces` instead, since a text may contain those marks."""

    pieces: list[DiffPiece]

    @property
    def new_words(self) -> str:
        """The new text of the changed passages, with their context and without diff marks."""
        return "".join(one.space + one.same + one.come for one in self.pieces if one.same or one.come).lstrip()

    @property
    def changes(self) -> set[tuple[str, str]]:
        return {(piece.gone, piece.come) for piece in self.pieces if piece.gone or piece.come}


def word_diff(before: str, after: str) -> WordDiff:
    found = list(_pieces(before, after))
    marked = (space + same + (gone and f"[-{gone}-]") + (come and f"{{+{come}+}}") for same, gone, come, space in found)
    diff = WordDiff("".join(marked))
    diff.pieces = found
    return diff


def diff_of(before: ItemSeen, after: ItemSeen) -> dict[str, WordDiff] | None:
    """The diff of each changed field. It is empty if the change is in text that was not recorded for `before`."""
    changed = {name: word_diff(*texts) for name, texts in _changed_fields(before, after).items()}
    return changed if changed or before.hash != after.hash else None


def without_repeats(diff: dict[str, WordDiff]) -> dict[str, WordDiff]:
    """Drop the summary's diff if the content's has the same changes, as when the summary is the content's opening."""
    repeats = "summary" in diff and "content" in diff and diff["summary"].changes <= diff["content"].changes
    return {name: one for name, one in diff.items() if not (repeats and name == "summary")}
