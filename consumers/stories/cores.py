"""Telling when titles that share a name are two stories: two large groups, each more like itself than the other."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from statistics import fmean

from watchline.consumers.stories.titles import Title

ESTABLISHED = 6
_AS_CLOSE = 0.8

Scores = Mapping[tuple[Title, Title], float]
"""The likeness of each pair, both ways round."""


def are_distinct(one: Sequence[Title], other: Sequence[Title], scores: Scores) -> bool:
    if min(len(one), len(other)) < ESTABLISHED:
        return False
    within = min(fmean([scores[pair] for pair in combinations(titles, 2)]) for titles in (one, other))
    return fmean([scores[pair] for pair in product(one, other)]) < _AS_CLOSE * within


def second_core(titles: Sequence[Title], scores: Scores) -> list[Title]:
    """The titles that are a story of their own, if any. All are grouped again by average linkage, closest first."""
    groups = {number: [title] for number, title in enumerate(titles)}
    links = {(one, other): scores[titles[one], titles[other]] for one, other in combinations(groups, 2)}
    refused = None
    while links:
        one, other = max(links, key=links.__getitem__)
        if are_distinct(groups[one], groups[other], scores):
            refused = min(groups[one], groups[other], key=len)
            break
        kept, moved = len(groups[one]), len(groups[other])
        groups[one] += groups.pop(other)
        del links[one, other]
        for third in groups.keys() - {one}:
            ours, theirs = ((min(number, third), max(number, third)) for number in (one, other))
            links[ours] = (kept * links[ours] + moved * links.pop(theirs)) / (kept + moved)
    return refused or []
