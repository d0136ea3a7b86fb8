"""Finds titles so alike that their items may be duplicates. It looks titles up by key, so it takes linear time."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

from watchline.features.ranking.ranker import Pair, Text
from watchline.text.vocabulary import MARKERS
from watchline.text.words import SITE_NAME, stem, words

# Unrelated authors often choose the same short title: "Weekly links".
FEWEST_WORDS = 3
_FEWEST_WORDS_TO_DIFFER = 5
_LONGEST = 300
_ARTICLES = {"a", "an", "the"}
_DIGIT = re.compile(r"\d")


def similar_titles(texts: Sequence[Text]) -> list[Pair]:
    first: dict[tuple[str, ...], int] = {}
    pairs: dict[tuple[int, int], str] = {}
    for at, text in enumerate(texts):
        if len(key := _key(text.title)) >= FEWEST_WORDS and first.setdefault(key, at) != at:
            pairs[first[key], at] = "their titles have the same words"
    for key, at in first.items():
        for shorter in _shortened(key, texts[at].title):
            other = first.get(shorter, at)
            if other != at and markers(texts[at].title) == markers(texts[other].title):
                pairs[min(at, other), max(at, other)] = "their titles are nearly the same"
    return [(*pair, reason) for pair, reason in sorted(pairs.items())]


def markers(title: str) -> tuple[str, ...]:
    """The numbers, dates and negations that tell one release, episode or claim from the next."""
    return tuple(word for word in words(title) if word in MARKERS or _DIGIT.search(word))


def _key(title: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_stems, title.split())))


@lru_cache(maxsize=1 << 16)
def _stems(run: str) -> tuple[str, ...]:
    return tuple(stem(word) for word in words(run) if word not in _ARTICLES)


def _shortened(key: tuple[str, ...], title: str) -> Iterator[tuple[str, ...]]:
    # An extra word is often a label, such as "Video:". A changed word usually means another subject.
    if len(key) > _FEWEST_WORDS_TO_DIFFER and len(title) <= _LONGEST:
        yield from (key[:at] + key[at + 1 :] for at in range(len(key)))
        if (cut := SITE_NAME.sub("", title)) != title and len(bare := _key(cut)) >= _FEWEST_WORDS_TO_DIFFER:
            yield bare
