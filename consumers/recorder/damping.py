"""Which changes to an item are noise: an aggregator's counters, and the words that keep changing. Pure.

Only words are damped, never a whole item. A change to any other word is reported at once. A damped word is reported
when it stops changing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from watchline.consumers.recorder.words import are_alike_numbers, has_counter, is_filler, is_number, words_of
from watchline.text.differences import Hunk, hunks

RESTLESS = 2
MEMORY = 3
"""A word is restless once it has changed on `RESTLESS` of the last `MEMORY` checks."""

Verdict = Literal["same", "counter", "untold", "restored", "tell"]
"""`untold`: restless words differ from the last reported text. `restored`: they have changed back to that text."""

_LONGEST = 2_000_000
"""In characters. Every change to a longer text is reported, because comparing it would delay other writes."""


def verdict(told: str, recent: Sequence[str], now: str) -> Verdict:
    """Judge one field of an item. `told` is its last reported text, and `recent` its latest texts, oldest first."""
    if now == told == recent[-1]:
        return "same"
    if max(map(len, (told, now, *recent))) > _LONGEST:
        return "tell"
    *earlier, new = (words_of(text) for text in (*recent[-MEMORY - 1 :], now))
    if new == earlier[-1] and now != recent[-1] and not (has_counter(now) or has_counter(recent[-1])):
        return "tell"  # Its spacing changed, which matters in code.
    changes = [0] * len(earlier[0])
    for before, after in pairwise(earlier):
        changes = _carried_over(changes, before, after, _changes(before, after))

    changed: set[int] = set()
    for hunk in _changes(earlier[-1], new):
        if _change_bits(changes, earlier[-1], new, hunk).bit_count() < RESTLESS:
            return "tell"
        changed.update(hunk.come)
    if 2 * sum(not (is_number(new[at]) or is_filler(new[at])) for at in changed) > _count(new):
        return "tell"  # Most of the text is new at each check, so the changes are the news.

    differences = hunks(words_of(told), new)
    if any(_has_settled(new, hunk.come, changed) for hunk in differences):
        return "tell"
    if differences:
        return "untold"
    return "restored" if changed else "same" if now == recent[-1] else "counter"


def only_numbers_differ(before: str, after: str) -> bool:
    first, second = ([word for word in words_of(text) if not is_number(word)] for text in (before, after))
    return first == second


def _has_settled(words: Sequence[str], untold: range, changed: set[int]) -> bool:
    """Whether any of the unreported words at the indexes `untold` stayed the same at this check."""
    is_beside_a_change = not changed.isdisjoint(range(untold.start - 1, untold.stop + 1))
    return not is_beside_a_change or any(at not in changed and not is_filler(words[at]) for at in untold)


def _count(words: Sequence[str]) -> int:
    return sum(not is_filler(word) for word in words)


def _changes(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The changes as hunks: one for each changed number, and one for a rewritten phrase even if it kept a "the"."""
    found: list[Hunk] = []
    for hunk in (part for whole in hunks(old, new) for part in _numbers_apart(old, new, whole)):
        if found and _are_one_phrase(old, new, last := found[-1], hunk):
            found[-1] = Hunk(range(last.gone.start, hunk.gone.stop), range(last.come.start, hunk.come.stop))
        else:
            found.append(hunk)
    return found


def _numbers_apart(old: Sequence[str], new: Sequence[str], hunk: Hunk) -> list[Hunk]:
    """Split the numbers off both ends of a hunk, so that a ticking clock stays noise when words appear beside it."""
    (gone, come), first, last = hunk, [], []
    while gone and come and are_alike_numbers(old[gone[0]], new[come[0]]):
        first.append(Hunk(gone[:1], come[:1]))
        gone, come = gone[1:], come[1:]
    while gone and come and are_alike_numbers(old[gone[-1]], new[come[-1]]):
        last.append(Hunk(gone[-1:], come[-1:]))
        gone, come = gone[:-1], come[:-1]
    return [*first, *([Hunk(gone, come)] if gone or come else []), *reversed(last)]


def _are_one_phrase(old: Sequence[str], new: Sequence[str], first: Hunk, second: Hunk) -> bool:
    def has_words(hunk: Hunk) -> bool:
        return not all(map(is_number, (*(old[at] for at in hunk.gone), *(new[at] for at in hunk.come))))

    kept = new[first.come.stop : second.come.start]
    is_chance = len(kept) <= 3 and all(is_filler(word) and word not in ".!?。" for word in kept)
    return is_chance and has_words(second) and has_words(first)


def _carried_over(changes: Sequence[int], old: Sequence[str], new: Sequence[str], found: Sequence[Hunk]) -> list[int]:
    """Carry each word's record of changes over to the new text. It has one bit for each check, set if it changed."""
    after: list[int] = []
    kept = 0
    for hunk in found:
        after += (bits << 1 for bits in changes[kept : hunk.gone.start])
        after += [_change_bits(changes, old, new, hunk) << 1 | 1] * len(hunk.come)
        kept = hunk.gone.stop
    return after + [bits << 1 for bits in changes[kept:]]


def _change_bits(changes: Sequence[int], old: Sequence[str], new: Sequence[str], hunk: Hunk) -> int:
    """The bits of the checks at which every replaced word had changed. 0 if the hunk only adds or only removes."""
    gone, come = old[hunk.gone.start : hunk.gone.stop], new[hunk.come.start : hunk.come.stop]
    if not gone or not come:
        return 0
    if all(map(is_number, gone)) and not (len(gone) == len(come) and all(map(is_number, come))):
        return 0  # Words were added beside a changing number, or replaced it.
    bits = -1
    for at in [at for at in hunk.gone if not is_filler(old[at])] or hunk.gone:
        bits &= changes[at]
    return bits
