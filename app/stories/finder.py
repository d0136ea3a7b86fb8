"""Running the story matcher on the log's new items, and recording what it decides."""

import logging
import sqlite3
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pyroaring import BitMap

from watchline import plugins
from watchline.app.config.stories import StorySettings
from watchline.events import times
from watchline.events.errors import StorageError
from watchline.events.stories import StoriesMatched
from watchline.projections.read_model import ReadModel, Store

if TYPE_CHECKING:
    from watchline.consumers.stories.matcher import StoryMatcher

logger = logging.getLogger(__name__)

FLOOD = 2000
"""If more items than this wait at once, titles are compared without the model, which would delay their alerts."""
_BATCH = 5000
_LOOK_BACK = timedelta(days=4)
"""Older items are never judged, so that an upgrade, or turning stories on, does not go through years of them."""


class _Basis(NamedTuple):
    """The state that a decision rests on. The decision is dropped if this has changed before it is recorded."""

    last_story_event: int
    line: bytes


class StoryFinder:
    """Keeps the stories up to date. Any number of processes may run one. Reuse it: it caches the latest titles."""

    def __init__(self, store: Store, settings: StorySettings) -> None:
        self._store = store
        self.settings = settings
        self._matcher: tuple[StorySettings, StoryMatcher] | None = None
        self._flood_ends = 0

    def catch_up(self) -> None:
        """Judge all the items that are waiting. The comparing is done on a snapshot, and delays no writer."""
        while self.settings.evidence != "off" and (decided := self._store.read(self._decide)):
            self._store.write(partial(_unless_overtaken, *decided))

    def backlog(self) -> int:
        """How many items wait to be judged."""
        return 0 if self.settings.evidence == "off" else len(self._store.read(self._waiting))

    def _waiting(self, state: ReadModel) -> BitMap:
        day = times.stamp(self._store.clock() - _LOOK_BACK)[:10]
        return state.inbox.news_after(state.stories.progress().through, day)

    def _decide(self, state: ReadModel) -> tuple[StoriesMatched, _Basis] | None:
        if not (waiting := self._waiting(state)):
            self._flood_ends = 0
            return None
        if len(waiting) > FLOOD:
            self._flood_ends = waiting.max()
        positions = list(waiting[:_BATCH])
        evidence = {"by_words": self.settings.evidence != "hard", "is_flood": positions[0] <= self._flood_ends}
        try:
            matched = self._current_matcher().match(state, positions, **evidence)
        except (sqlite3.Error, StorageError):
            raise  # The store mends its index, or reports that it cannot.
        except Exception as error:
            logger.warning("%d items are left out of stories: %s: %s", len(positions), type(error).__name__, error)
            matched = StoriesMatched(through=positions[-1])
        return matched, _basis(state, matched)

    def _current_matcher(self) -> "StoryMatcher":
        from watchline.consumers.stories.matcher import StoryMatcher  # A quiet run need not import it.

        if not self._matcher or self._matcher[0] != self.settings:
            self._matcher = self.settings, StoryMatcher(_model(self.settings))
        return self._matcher[1]


def _model(settings: StorySettings) -> plugins.TitleModel | None:
    if not settings.uses_model:
        return None
    return next(filter(None, (offer(settings.model_name) for offer in plugins.declared("stories", "MODELS"))), None)


def _basis(state: ReadModel, matched: StoriesMatched) -> _Basis:
    return _Basis(state.stories.progress().position, state.log.line_at(matched.through))


def _unless_overtaken(matched: StoriesMatched, basis: _Basis, state: ReadModel) -> tuple[list[StoriesMatched], None]:
    return [matched] if _basis(state, matched) == basis else [], None
