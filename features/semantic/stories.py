"""Lends the embedding model to the core's story matcher."""

from watchline.features.ranking.factory import DEFAULT_MODEL, has_extra
from watchline.plugins import TitleModel


def title_model(name: str | None) -> TitleModel | None:
    if not has_extra():
        return None
    from watchline.features.ranking.model import EmbeddingModel  # It needs the extra, and is slow to import.

    return EmbeddingModel(name or DEFAULT_MODEL)


MODELS = (title_model,)
