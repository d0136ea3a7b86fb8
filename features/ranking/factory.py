"""Chooses the ranker. The model and its libraries are loaded when there is first something to rank."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from watchline.events.errors import UsageError, WatchlineError
from watchline.features.ranking.ranker import Pair, Ranker, Relevance, Text
from watchline.features.ranking.terms import TermRanker
from watchline.features.semantic.model_files import DEFAULT_MODEL, has_extra, obtained

logger = logging.getLogger(__name__)

_INSTALL = 'in a clone of Watchline, run `pip install ".[semantic]"`'


def open_ranker(
    mode: Literal["auto", "terms", "semantic"], model: str | None = None, vectors: Path | None = None
) -> Ranker:
    """Choose a ranker. `model` is a name on Hugging Face, or a folder. `vectors` is the vector cache file, if any."""
    if mode == "terms":
        return TermRanker()
    if has_extra():
        return _LazyRanker(model or DEFAULT_MODEL, vectors, required=mode == "semantic")
    if mode == "semantic":
        raise UsageError(f"ranking by meaning needs the semantic extra; {_INSTALL}")
    return TermRanker()


class _LazyRanker:
    """The semantic ranker, loaded on first use. If loading fails, it ranks by terms instead, unless `required`."""

    def __init__(self, model: str, vectors: Path | None, *, required: bool) -> None:
        self._model = model
        self._vectors = vectors
        self._required = required
        self._ranker: Ranker | None = None

    @property
    def name(self) -> str:
        """The name of the ranker in use. It changes to `terms` if ranking finds that the model does not load."""
        return self._ranker.name if self._ranker else "semantic"

    def relevance(self, interests: Sequence[str], texts: Sequence[Text]) -> list[Relevance | None]:
        return self._loaded().relevance(interests, texts) if interests and texts else [None] * len(texts)

    def similar(self, texts: Sequence[Text]) -> list[Pair]:
        return self._loaded().similar(texts) if len(texts) > 1 else []

    def _loaded(self) -> Ranker:
        if not self._ranker:
            try:
                self._ranker = _semantic(self._model, self._vectors)
            except WatchlineError as error:
                if self._required:
                    raise
                logger.warning("ranking by terms alone: %s", error)
                self._ranker = TermRanker()
        return self._ranker


def _semantic(model: str, vectors: Path | None) -> Ranker:
    try:
        # These need the optional extra, and are slow to import.
        from watchline.features.ranking.model import EmbeddingModel
        from watchline.features.ranking.semantic import SemanticRanker

        return SemanticRanker(EmbeddingModel(obtained(model), vectors))
    except ImportError as error:
        raise UsageError(f"the semantic extra is out of date or damaged ({error}); {_INSTALL}") from error
