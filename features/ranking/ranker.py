"""What a ranker is given, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

Confidence = Literal["high", "medium", "low"]
Pair = tuple[int, int, str]


class Text(NamedTuple):
    title: str
    summary: str
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Relevance:
    """How well a text matches. The score only orders one call's texts. The best interest and reason come first."""

    score: float
    interests: tuple[str, ...]
    reasons: tuple[str, ...]
    confidence: Confidence


class Ranker(Protocol):
    @property
    def name(self) -> str:
        """Either `terms` or `semantic`."""

    def relevance(self, interests: Sequence[str], texts: Sequence[Text]) -> list[Relevance | None]:
        """One answer for each text; None if it matches no interest."""

    def similar(self, texts: Sequence[Text]) -> list[Pair]:
        """Possible duplicates, as (earlier index, later index, reason). Each copy is paired with the first."""


class InterestMatch(NamedTuple):
    """How one text matches one interest."""

    score: float
    interest: str
    reason: str
    confidence: Confidence


def combined(matches: Sequence[InterestMatch]) -> Relevance | None:
    if not matches:
        return None
    best, *others = ordered = sorted(matches, key=lambda match: -match.score)
    # A second interest breaks ties, but a round-up that mentions many does not outrank an article on one.
    score = best.score + (others[0].score / 10 if others else 0)
    return Relevance(
        score, tuple(match.interest for match in ordered), tuple(match.reason for match in ordered), best.confidence
    )
