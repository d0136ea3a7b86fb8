"""Ranking by terms, where the title of each item that a person liked is one more interest."""

from collections.abc import Iterator, Sequence
from math import log, sqrt
from typing import NamedTuple

from watchline.consumers.stories.vocabulary import GENERAL, IGNORED
from watchline.features.ranking import terms
from watchline.features.ranking.ranker import Text
from watchline.text.words import stem

# These come from the tuning half of benchmarks/interests.py.
_OPENED = 0.3
"""The weight of an item that the person opened, where a starred item weighs 1."""
_LEAST_SHARED = 0.65
"""The least total weight of the words that a text must share with a liked title. The rarest word weighs 1."""
_CLOSE = 0.06
"""The strength above which a liked item is given as a reason: a match of about a third of its title."""
_GENERAL_WEIGHT = 0.25
_FEWEST_USUAL = 300
_SUMMARY_READ = 300
_TITLE_READ = 200
_GENERAL = GENERAL | frozenset(map(stem, IGNORED))


class Liked(NamedTuple):
    key: int
    text: Text
    is_starred: bool


class TasteFit(NamedTuple):
    score: float
    cause: str | Liked | None
    """The stated interest or similar liked item that adds most to the score. None if all the matches are weak."""


def _as_interest(text: Text) -> terms.Interest:
    """Turn a liked title into an interest. General words weigh little, since the person did not choose them."""
    interest = terms.Interest(terms.opening(text.title or text.summary, _TITLE_READ))
    for term, weight in interest.weights.items():
        if term in _GENERAL or term.isdigit() or (len(term) == 1 and term.isascii()):
            interest.weights[term] = min(weight, _GENERAL_WEIGHT)
    return interest


def fits(
    stated: Sequence[str], liked: Sequence[Liked], usual: Sequence[Text], texts: Sequence[tuple[int, Text]]
) -> Iterator[TasteFit | None]:
    """Yield how well each text fits, or None. Texts do not affect each other: `usual` decides which words are rare.

    A text is not compared with the liked item that has its key.
    """
    asked = terms.read_interests(stated)
    titles = [_as_interest(one.text) for one in liked]
    # Pad `usual` with empty texts: among a new workspace's few items, no word would be rare.
    usual = [*usual, *[Text("", "")] * (_FEWEST_USUAL - len(usual))]
    every = (*usual, *(text for _, text in texts))
    openings = (text._replace(summary=terms.opening(text.summary, _SUMMARY_READ)) for text in every)
    findings = terms.find([*asked, *titles], openings)
    rarity = terms.rarity_among([*asked, *titles], findings[: len(usual)])
    least = _LEAST_SHARED * log(len(usual) + 2)
    for (key, _), found in zip(texts, findings[len(usual) :], strict=True):
        parts = [
            TasteFit(sqrt(made.score), made.interest) for one in asked if (made := terms.match(one, found, rarity))
        ]
        for one, title in zip(liked, titles, strict=True):
            if one.key == key or found.stems.isdisjoint(title.weights):
                continue
            if sum(weight * rarity[term] for term, weight in title.weights.items() if term in found.stems) >= least:
                strength = terms.strength(title, found, rarity)
                # With the square root, several weak matches add up to more than one that is a little stronger.
                parts.append(
                    TasteFit(sqrt(strength) * (1 if one.is_starred else _OPENED), one if strength > _CLOSE else None)
                )
        best = max(parts, key=lambda part: (bool(part.cause), part.score), default=None)
        yield best and TasteFit(sum(part.score for part in parts), best.cause)
