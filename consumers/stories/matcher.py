"""Decides the stories of one batch of items, on a snapshot: hard evidence first, and then similar titles."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from watchline.consumers.stories import window
from watchline.consumers.stories.likeness import Likeness
from watchline.consumers.stories.similar import Similar
from watchline.consumers.stories.ties import Clues, Ties, clues_of
from watchline.consumers.stories.titles import Title, title_of
from watchline.consumers.stories.window import Window
from watchline.events import times
from watchline.events.item_events import ItemSeen
from watchline.events.stories import Join, StoriesMatched
from watchline.plugins import TitleModel
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.read_model import ReadModel
from watchline.projections.stories.groups import Groups

_READ_AT_ONCE = 200
"""How many items are read at a time. Whole items take much memory, so only their clues and titles are kept."""
_ROUNDS = (1.8, 1.4, 1.2, 1)
"""The likeness required in each round. The surest joins come first, so that the items' order matters little."""


class StoryMatcher:
    """Finds joins, batch by batch. It caches the latest titles, and rereads them if the log has changed meanwhile."""

    def __init__(self, model: TitleModel | None) -> None:
        self._model = model
        self._window = Window()
        self._window_ends = (0, b"")

    def match(self, state: ReadModel, positions: Sequence[int], *, by_words: bool, is_flood: bool) -> StoriesMatched:
        """Decide the stories of the inbox entries at these positions, which must be in order."""
        judged, groups = state.stories.progress().through, state.stories.groups()
        clues, titles = _digested(_read(state, positions), judged)
        groups.load(one.entry.id for one in clues)
        ties = Ties(state, groups, clues)
        joins = _made(groups, (join for one in clues for join in ties.joins(one)))
        divisions: Iterable[tuple[int, ...]] = ()
        if by_words:
            self._renew_window(state, judged, clues[0].entry.seen_at)
            self._window.count(titles)
            likeness = Likeness(self._window, None if is_flood else self._model)
            similar = Similar(self._window, groups, ties, likeness, is_flood=is_flood)
            joins += _made(groups, self._similar_joins(similar, titles, (1,) if is_flood else _ROUNDS))
            divisions = list(filter(None, map(similar.division, sorted({groups[join.item].story for join in joins}))))
            self._window_ends = positions[-1], state.log.line_at(positions[-1])
            if not is_flood:
                self._model = likeness.model
        return StoriesMatched(
            through=positions[-1], joins=tuple(joins), divisions=tuple(divisions), keys=tuple(ties.keys)
        )

    def _similar_joins(self, similar: Similar, titles: Sequence[Title], rounds: Sequence[float]) -> Iterator[Join]:
        for title in titles:
            yield from similar.joins(title, rounds[0])
            self._window.add(title)
        for least, title in product(rounds[1:], titles):
            yield from similar.joins(title, least)

    def _renew_window(self, state: ReadModel, judged: int, seen_at: str) -> None:
        """Make the window hold the titles that came before a batch. `seen_at` is when the batch arrived."""
        ends, self._window_ends = self._window_ends, (0, b"")  # In case the batch fails half way.
        if not judged or ends != (judged, state.log.line_at(judged)):
            day = times.stamp(times.parse(seen_at) - window.AGE)[:10]
            earlier = _read(state, state.inbox.news_before(judged + 1, day, window.SIZE))
            self._window.reset(list({entry.id: title_of(entry, item) for entry, item in earlier}.values()))
        elif len(self._window.titles) > window.LARGEST:
            self._window.reset(list(self._window.titles.values())[-window.SIZE :])


def _digested(batch: Iterator[tuple[InboxEntry, ItemSeen]], judged: int) -> tuple[list[Clues], list[Title]]:
    clues: list[Clues] = []
    titles: list[Title] = []
    while some := list(islice(batch, _READ_AT_ONCE)):
        clues += [clues_of(entry, item) for entry, item in some]
        # An edit's title is not compared again, unless the item itself has not been judged yet.
        titles += [title_of(entry, item) for entry, item in some if item.change != "edited" or entry.id > judged]
    return clues, titles


def _made(groups: Groups, joins: Iterable[Join]) -> list[Join]:
    made = []
    for join in joins:
        groups.join(join)
        made.append(join)
    return made


def _read(state: ReadModel, positions: Sequence[int]) -> Iterator[tuple[InboxEntry, ItemSeen]]:
    versions = (event.payload for event in state.versions.items_at(positions))
    return zip(state.inbox.entries(positions), versions, strict=True)
