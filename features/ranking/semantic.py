"""Ranking by meaning, blended with terms. Nothing here lets one text's relevance depend on another text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from watchline.features.ranking import terms
from watchline.features.ranking.model import EmbeddingModel
from watchline.features.ranking.ranker import Confidence, InterestMatch, Pair, Relevance, Text, combined
from watchline.features.ranking.titles import FEWEST_WORDS, markers, similar_titles
from watchline.text.words import words

# This weight and the first three cosines come from the tuning half of benchmarks/ranking.py.
_TERMS_WEIGHT = 0.3
_UNRELATED = 0.2
_RELATED = 0.35
_CLOSE = 0.42
_SAME = 0.92
_SAME_TITLE = 0.7

_SUMMARY_READ = 800
_ROWS_AT_ONCE = 500
_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[A-Za-zÀ-ɏ]")


class SemanticRanker:
    name = "semantic"

    def __init__(self, model: EmbeddingModel) -> None:
        self._model = model

    def relevance(self, interests: Sequence[str], texts: Sequence[Text]) -> list[Relevance | None]:
        asked = terms.read_interests(interests)
        wanted = self._model.embed(interest.text for interest in asked if _readable(interest.text))
        passages = list(map(_passage, texts))
        vectors = self._model.embed(filter(_readable, passages)) if wanted else {}
        matrix = np.array(list(wanted.values()))
        results = []
        for passage, found in zip(passages, terms.find(asked, texts), strict=True):
            cosines = {}
            if passage in vectors:
                # Avoid a matrix product: its rounding depends on the number of rows.
                cosines = dict(zip(wanted, (matrix * vectors[passage]).sum(axis=1).tolist(), strict=True))
            results.append(combined([made for one in asked if (made := _match(one, found, cosines.get(one.text)))]))
        return results

    def similar(self, texts: Sequence[Text]) -> list[Pair]:
        pairs = similar_titles(texts)
        paired = {later for _, later, _ in pairs}
        series = defaultdict(list)
        for at, text in enumerate(texts):
            if len(words(text.title)) >= FEWEST_WORDS and _readable(text.title) and _readable(_passage(text)):
                series[markers(text.title)].append(at)
        close = [pair for members in series.values() for pair in self._close(texts, members) if pair[1] not in paired]
        # The titles must be close too: a podcast may put the same blurb under every episode.
        titles = self._model.embed(texts[at].title for pair in close for at in pair)
        for one, other in close:
            if titles[texts[one].title] @ titles[texts[other].title] >= _SAME_TITLE:
                pairs.append((one, other, "they say nearly the same thing"))
        return sorted(pairs)

    def _close(self, texts: Sequence[Text], members: list[int]) -> Iterator[tuple[int, int]]:
        """Pair each member with the first earlier one whose passage means the same."""
        if len(members) < 2:
            return
        vectors = self._model.embed(passages := [_passage(texts[at]) for at in members])
        matrix = np.stack([vectors[passage] for passage in passages])
        for start in range(0, len(members), _ROWS_AT_ONCE):
            end = start + _ROWS_AT_ONCE
            close = np.tril(matrix[start:end] @ matrix[:end].T >= _SAME, start - 1)
            for row in np.flatnonzero(close.any(axis=1)).tolist():
                yield members[int(close[row].argmax())], members[start + row]


def texts_to_keep(title: str, summary: str) -> list[str]:
    """The texts of an item that the ranker may embed, and whose vectors are therefore worth caching."""
    return list(filter(_readable, (_passage(Text(title, summary)), title)))


def _passage(text: Text) -> str:
    return f"{text.title}\n{text.summary[:_SUMMARY_READ]}".strip()


def _readable(text: str) -> bool:
    """Whether the text is mostly in Latin letters. To an English model, any two texts in Urdu mean the same."""
    if text.isascii():
        return _LETTER.search(text) is not None
    return len(_LATIN.findall(text)) > 0.8 * len(_LETTER.findall(text))


def _match(interest: terms.Interest, found: terms.SharedWords, cosine: float | None) -> InterestMatch | None:
    by_terms = terms.match(interest, found)
    if cosine is None:
        return by_terms and by_terms._replace(score=_RELATED + _TERMS_WEIGHT * by_terms.score)
    if not by_terms and cosine < _RELATED:
        return None
    score = cosine + _TERMS_WEIGHT * (by_terms.score if by_terms else terms.strength(interest, found))
    confidence: Confidence
    if by_terms:
        # A low cosine means that the shared words have another sense here, unless the text has all of them:
        # then they may be a name that the model does not know.
        if cosine < _UNRELATED and not terms.has_all_words(interest, found):
            return None
        confidence = "high" if cosine >= _CLOSE else "medium" if by_terms.confidence == "high" else "low"
        return by_terms._replace(score=score, confidence=confidence)
    confidence = "medium" if cosine >= _CLOSE else "low"
    return InterestMatch(score, interest.text, f'it is close in meaning to your interest "{interest.text}"', confidence)
