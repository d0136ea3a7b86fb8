"""How alike two groups of titles are, by their words and by the model. A likeness of 1 is just enough to join."""

import logging
from collections.abc import Sequence

from watchline.consumers.stories.titles import Title, is_english
from watchline.consumers.stories.window import Window
from watchline.plugins import TitleModel

logger = logging.getLogger(__name__)

ENOUGH_WORDS = 0.21
_WORDS_IN_MEANING = 0.4
_ENOUGH_MEANING = 0.32

Pairs = Sequence[tuple[Title, Title]]


class Likeness:
    def __init__(self, window: Window, model: TitleModel | None) -> None:
        self._window = window
        self.model = model
        """The model, or None once it has failed."""

    def by_words(self, pairs: Pairs) -> list[float]:
        return [self._window.cosine(*pair) / ENOUGH_WORDS for pair in pairs]

    def by_meaning(self, pairs: Pairs) -> list[float] | None:
        """Each pair's likeness by the model. None with no model, or for non-English titles, which look alike to it."""
        if not self.model or not all(is_english(title.text) for title in pairs[0]):
            return None
        try:
            closeness = self.model.closeness([(one.text, other.text) for one, other in pairs])
        except Exception as error:  # The model's libraries may raise anything.
            logger.warning("stories are joined by their words alone: %s", error)
            self.model = None
            return None
        return [
            (_WORDS_IN_MEANING * self._window.cosine(*pair) + (1 - _WORDS_IN_MEANING) * close) / _ENOUGH_MEANING
            for pair, close in zip(pairs, closeness, strict=True)
        ]
