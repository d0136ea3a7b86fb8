"""Orders texts by a person's interests, with reasons in words, and finds those that may be duplicates."""

from watchline.features.ranking.factory import open_ranker
from watchline.features.ranking.ranker import Ranker, Relevance, Text
from watchline.features.ranking.terms import mentions, phrases_in

__all__ = ["Ranker", "Relevance", "Text", "mentions", "open_ranker", "phrases_in"]
