"""Provides the embedding model to the core's story matcher."""

from collections.abc import Sequence
from functools import cached_property

from watchline.features.semantic.model_files import DEFAULT_MODEL, has_extra, obtained
from watchline.plugins import TitleModel


class _LazyModel:
    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _model(self) -> TitleModel:
        from watchline.features.ranking.model import EmbeddingModel  # It needs the extra, and is slow to import.

        return EmbeddingModel(obtained(self._name))

    def closeness(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return self._model.closeness(pairs)


def title_model(name: str | None) -> TitleModel | None:
    return _LazyModel(name or DEFAULT_MODEL) if has_extra() else None


MODELS = (title_model,)
