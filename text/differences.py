"""How two texts differ, and one text stored as a patch of another. Pure.

A patch is the new text, in which `{START:END}` stands for those code points of the old one and `{{` for a brace.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

_MOST_CHANGES = 4000
"""Past this many changed words the whole counts as replaced, so that comparing takes linear time."""
_SHORTEST_COPY = 16
_LOOK_AHEAD = 2000
_PIECE = re.compile(r"\w+\s*|\W\s*")
_BETWEEN_TAGS = re.compile(rf"(?<![^>;\s])[^<>&{{\s][^<>&{{\n\r\t]{{{_SHORTEST_COPY},}}(?<! )")
_MARK = re.compile(r"\{(?:\{|(\d{1,10}):(\d{1,10})\})")


class Hunk(NamedTuple):
    """Where the old sequence had `gone`, the new one has `come`."""

    gone: range
    come: range


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The differences between two sequences, in order. Something unchanged lies between any two hunks."""
    distance = Levenshtein.distance(old, new, score_cutoff=_MOST_CHANGES, score_hint=32)
    if distance > _MOST_CHANGES:
        return [Hunk(range(len(old)), range(len(new)))]
    found, i, j = [], 0, 0
    for kept in Levenshtein.editops(old, new, score_hint=distance).as_matching_blocks():
        if (i, j) != (kept.a, kept.b):
            found.append(Hunk(range(i, kept.a), range(j, kept.b)))
        i, j = kept.a + kept.size, kept.b + kept.size
    return found


def patch(old: str, new: str) -> str:
    """`new` as a patch of `old`. An unchanged stretch becomes a reference only if it is long enough to save space."""
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    starts = list(accumulate(map(len, before), initial=0))
    pieces, kept = [], 0
    for gone, come in [*hunks(before, after), Hunk(range(len(before), 0), range(0))]:
        start, end = starts[kept], starts[gone.start]
        pieces.append(f"{{{start}:{end}}}" if end - start >= _SHORTEST_COPY else _escaped(old[start:end]))
        pieces.append(_escaped("".join(after[come.start : come.stop])))
        kept = gone.stop
    return "".join(pieces)


def markup_patch(text: str, html: str) -> str:
    """The HTML as a patch of its own plain text. That is little more than its tags."""
    reached = 0

    def copied(run: re.Match[str]) -> str:
        nonlocal reached
        if (start := text.find(run[0], reached, reached + len(run[0]) + _LOOK_AHEAD)) < 0:
            return run[0]
        reached = start + len(run[0])
        return f"{{{start}:{reached}}}"

    return _BETWEEN_TAGS.sub(copied, _escaped(html))


def patched(old: str, patch: str) -> str:
    return _MARK.sub(lambda mark: old[int(mark[1]) : int(mark[2])] if mark[1] else "{", patch)


def _escaped(text: str) -> str:
    return text.replace("{", "{{")
