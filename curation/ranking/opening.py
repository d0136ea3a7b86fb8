"""Chooses the ranker."""

from typing import Literal

from watchline.curation.ranking.ranker import Ranker
from watchline.curation.ranking.terms import TermRanker
from watchline.events.errors import UsageError


def open_ranker(mode: Literal["auto", "terms", "semantic"], model: str | None = None) -> Ranker:
    if mode == "semantic":
        raise UsageError('Ranking by meaning needs the semantic extra: in a clone, run pip install ".[semantic]"')
    return TermRanker()
