"""Decides the stories of one batch of items, on a snapshot: hard evidence first, and then similar titles."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from watchline.consumers.stories import window
from watchline.consumers.stories.likeness import LazyModel, Likeness
from watchline.consumers.stories.similar import Similar
from watchline.consumers.stories.ties import Ties, clues_of
from watchline.consumers.stories.titles import title_of
from watchline.consumers.stories.window import Window
from watchline.events import times
from watchline.events.item_events import ItemSeen
from watchline.events.stories import Join, StoriesMatched
from watchline.plugins import TitleModel
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.read_model import ReadModel


class Matcher:
    """It keeps the latest titles from one batch to the next, and reads them again if the log has gone another way."""

    def __init__(self, load_model: Callable[[], TitleModel | None]) -> None:
        self._model = LazyModel(load_model)
        self._window = Window()
        self._window_ends = (0, b"")

    def match(self, state: ReadModel, positions: Sequence[int], evidence: str) -> StoriesMatched:
        """`positions` are those of entries, in order."""
        batch, judged = list(_read(state, positions)), state.stories.progress().through
        clues = [clues_of(*found) for found in batch]
        groups, joins = state.stories.groups(), list[Join]()
        groups.load(entry.id for entry, _ in batch)
        ties = Ties(state, groups, clues)

        def make(found: Iterable[Join]) -> None:
            for join in found:
                groups.join(join)
                joins.append(join)

        for one in clues:
            make(ties.joins(one))
        divisions: list[tuple[int, ...]] = []
        if evidence != "hard":
            self._catch_up_window(state, judged, batch[0][0].seen_at)
            # An edit is no reason to compare a title again, unless the item is as new as its edit.
            titles = [title_of(entry, item) for entry, item in batch if item.change != "edited" or entry.id > judged]
            self._window.count(titles)
            groups.load(self._window.titles)
            likeness = Likeness(self._window, self._model if evidence == "auto" else None)
            similar = Similar(self._window, groups, ties, likeness)
            for title in titles:
                make(similar.joins(title))
            self._window_ends = positions[-1], state.log.line_at(positions[-1])
            grown = sorted({groups[join.item].story for join in joins})
            divisions = list(filter(None, map(similar.division, grown)))
        return StoriesMatched(
            through=positions[-1], joins=tuple(joins), divisions=tuple(divisions), keys=tuple(ties.keys)
        )

    def _catch_up_window(self, state: ReadModel, judged: int, now: str) -> None:
        ends, self._window_ends = self._window_ends, (0, b"")  # In case the batch fails half way.
        if not judged or ends != (judged, state.log.line_at(judged)):
            day = times.stamp(times.parse(now) - window.AGE)[:10]
            earlier = _read(state, state.inbox.news_before(judged + 1, day, window.SIZE))
            self._window = Window(list({entry.id: title_of(entry, item) for entry, item in earlier}.values()))
        elif len(self._window.titles) > 2 * window.SIZE:
            self._window = Window(list(self._window.titles.values())[-window.SIZE :])


def _read(state: ReadModel, positions: Sequence[int]) -> Iterator[tuple[InboxEntry, ItemSeen]]:
    versions = (event.payload for event in state.versions.items_at(positions))
    return zip(state.inbox.entries(positions), versions, strict=True)
