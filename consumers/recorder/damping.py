"""Which changes to an item are noise: an aggregator's counters, and the words that keep changing. Pure.

Only words are damped, never an item. A change to any other word is told at once, and a damped word when it settles.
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
"""Restless words are `untold` while they differ from what was last told, and `restored` when they are that again."""

_LONGEST = 2_000_000
"""Characters. Every change to a longer text is told: comparing it would hold up the log."""


def verdict(told: str, recent: Sequence[str], now: str) -> Verdict:
    """For one field of an item. `recent` has its text at the latest checks running, oldest first."""
    if now == told == recent[-1]:
        return "same"
    if max(map(len, (told, now, *recent))) > _LONGEST:
        return "tell"
    *earlier, new = (words_of(text) for text in (*recent[-MEMORY - 1 :], now))
    if new == earlier[-1] and now != recent[-1] and not (has_counter(now) or has_counter(recent[-1])):
        return "tell"  # Its spacing changed, which matters in code.
    changes = [0] * len(earlier[0])
    for before, after in pairwise(earlier):
        changes = _followed(changes, before, after, _changes(before, after))

    changed: set[int] = set()
    for hunk in _changes(earlier[-1], new):
        if _inherited(changes, earlier[-1], new, hunk).bit_count() < RESTLESS:
            return "tell"
        changed.update(hunk.come)
    if 2 * sum(not (is_number(new[at]) or is_filler(new[at])) for at in changed) > _count(new):
        return "tell"  # Most of it is new at each check: that is the item, and not noise in it.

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
    """Whether any of these words, which differ from what was told, stood still at this check."""
    is_beside_a_change = not changed.isdisjoint(range(untold.start - 1, untold.stop + 1))
    return not is_beside_a_change or any(at not in changed and not is_filler(words[at]) for at in untold)


def _count(words: Sequence[str]) -> int:
    return sum(not is_filler(word) for word in words)


def _changes(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """Each number by itself, and a rewritten phrase as one, though it kept a "the" or a comma by chance."""
    found: list[Hunk] = []
    for hunk in (part for whole in hunks(old, new) for part in _numbers_apart(old, new, whole)):
        if found and _are_one_phrase(old, new, last := found[-1], hunk):
            found[-1] = Hunk(range(last.gone.start, hunk.gone.stop), range(last.come.start, hunk.come.stop))
        else:
            found.append(hunk)
    return found


def _numbers_apart(old: Sequence[str], new: Sequence[str], hunk: Hunk) -> list[Hunk]:
    """So that a clock is still known for one after words have come beside it."""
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


def _followed(changes: Sequence[int], old: Sequence[str], new: Sequence[str], found: Sequence[Hunk]) -> list[int]:
    """For each new word, one bit a check: whether its place changed at that check."""
    after: list[int] = []
    kept = 0
    for hunk in found:
        after += (bits << 1 for bits in changes[kept : hunk.gone.start])
        after += [_inherited(changes, old, new, hunk) << 1 | 1] * len(hunk.come)
        kept = hunk.gone.stop
    return after + [bits << 1 for bits in changes[kept:]]


def _inherited(changes: Sequence[int], old: Sequence[str], new: Sequence[str], hunk: Hunk) -> int:
    """The checks at which all that the hunk replaces had changed. 0 if the hunk does more than replace it."""
    gone, come = old[hunk.gone.start : hunk.gone.stop], new[hunk.come.start : hunk.come.stop]
    if not gone or not come:
        return 0
    if all(map(is_number, gone)) and not (len(gone) == len(come) and all(map(is_number, come))):
        return 0  # Words have come beside a clock, or in its place.
    bits = -1
    for at in [at for at in hunk.gone if not is_filler(old[at])] or hunk.gone:
        bits &= changes[at]
    return bits
