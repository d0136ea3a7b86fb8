"""Decides the stories of one batch of items, on a snapshot."""

from collections.abc import Sequence

from watchline.consumers.stories.ties import Ties, clues_of
from watchline.events.stories import Join, StoriesMatched
from watchline.projections.read_model import ReadModel


class Matcher:
    def match(self, state: ReadModel, positions: Sequence[int]) -> StoriesMatched:
        """`positions` are those of entries, in order."""
        entries = state.inbox.entries(positions)
        versions = state.versions.items_at(positions)
        batch = [clues_of(entry, version.payload) for entry, version in zip(entries, versions, strict=True)]
        groups, joins = state.stories.groups(), list[Join]()
        ties = Ties(state, groups, batch)
        for clues in batch:
            for join in ties.joins(clues):
                groups.join(join)
                joins.append(join)
        return StoriesMatched(through=positions[-1], joins=tuple(joins), keys=tuple(ties.keys))
