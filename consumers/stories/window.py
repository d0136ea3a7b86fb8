"""The latest titles, indexed by their words, and the weight of each word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cache
from itertools import chain, pairwise
from math import fsum, log, sqrt

from watchline.consumers.stories.titles import Title, plain_stems, sequence_of
from watchline.consumers.stories.vocabulary import GENERAL

SIZE = 2000
"""How many titles a new one is compared with, at least. That bounds its cost, however long the log is."""
LARGEST = SIZE + SIZE // 4
"""Past this, the window is cut back to `SIZE` before the next batch."""
AGE = timedelta(days=30)

_LATEST_WITH_A_WORD = 12
_SEARCHED_FOR_HABIT, _WEEKS_OF_A_HABIT = 50, 3
_LONGEST_NAME = 3
_GENERAL_WEIGHT = 0.4
_PLAIN_WEIGHT = 0.6
"""The weight of a word that some title has in lower case. A name's weight is 1."""
_PRIOR_TITLES, _PRIOR_COUNT = 2000, 5
"""Counts start from these priors. Otherwise the first story's words would seem the commonest in the language."""


class Window:
    def __init__(self) -> None:
        self.reset(())

    def reset(self, titles: Sequence[Title]) -> None:
        """Hold only these titles. A window is reset, not replaced: its reference cycle would keep titles in memory."""
        self.titles: dict[int, Title] = {}
        self._having: defaultdict[str, list[Title]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._plain: set[str] = set()
        self.count(titles)
        for title in titles:
            self.add(title)

    def count(self, titles: Sequence[Title]) -> None:
        """Add these titles to the word counts. Call it before `add`, so that the whole batch sets the weights."""
        self._counts.update(chain.from_iterable(title.stems for title in titles))
        self._plain |= plain_stems(titles)
        self._size = len(self.titles) + len(titles)
        self._length, self._squared_weight = cache(self._length_of), cache(self._squared_weight_of)

    def add(self, title: Title) -> None:
        self.titles[title.item] = title
        for word in title.stems:
            if word not in GENERAL and not word.isdigit():
                self._having[word].append(title)

    def neighbours(self, title: Title, fewest: int) -> list[Title]:
        """Other sources' latest titles that share at least `fewest` words with this one, not all of them general."""
        ours, having = title.stems, self._having
        found = set().union(*[having[word][-_LATEST_WITH_A_WORD:] for word in ours if word in having])
        return [other for other in found if len(ours & other.stems) >= fewest and other.source != title.source]

    def close_neighbours(self, title: Title) -> list[Title]:
        """The `neighbours` that share two words which are not general. They are much quicker to find."""
        found: list[Title] = []
        for having in filter(None, map(self._having.get, title.stems)):
            found += having[-_LATEST_WITH_A_WORD:]
        if len(set(found)) == len(found):
            return []
        return [other for other, count in Counter(found).items() if count > 1 and other.source != title.source]

    def is_habitual(self, word: str) -> bool:
        """Whether the word comes up week after week, as a company's name does. Such a word is only a topic."""
        latest = self._having.get(word, [])[-_SEARCHED_FOR_HABIT:]
        return len({(title.day or title.arrived) // 7 for title in latest}) >= _WEEKS_OF_A_HABIT

    def cosine(self, one: Title, other: Title) -> float:
        shared = fsum(map(self._squared_weight, one.stems & other.stems))
        return shared and shared / (self._length(one) * self._length(other))

    def heaviest(self, words: Iterable[str]) -> list[str]:
        return sorted(words, key=lambda word: (-self._squared_weight(word), word))

    def _length_of(self, title: Title) -> float:
        return sqrt(fsum(map(self._squared_weight, title.stems)))

    def _squared_weight_of(self, word: str) -> float:
        count = self._counts[word]
        is_general = word in GENERAL or (count >= _WEEKS_OF_A_HABIT and self.is_habitual(word))
        kind = _GENERAL_WEIGHT if is_general else _PLAIN_WEIGHT if word in self._plain else 1
        return (kind * log(1 + (self._size + _PRIOR_TITLES) / (count + _PRIOR_COUNT))) ** 2


def fill_one_form(one: Title, other: Title) -> bool:
    """Whether two titles are the same but for one name each, as two advisories for different products are."""
    if len(one.stems ^ other.stems) > 2 or len(ours := sequence_of(one)) != len(theirs := sequence_of(other)):
        return False
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and all(words.isdisjoint(differing[0]) for words in (GENERAL, plain_stems((one, other))))


def share_only_a_name(one: Title, other: Title) -> bool:
    """Whether all that two titles share is one short phrase, such as "Visual Studio Code"."""
    if not 1 < (shared := len(one.stems & other.stems)) <= _LONGEST_NAME:
        return shared <= 1
    return shared - len(set(pairwise(sequence_of(one))).intersection(pairwise(sequence_of(other)))) <= 1
