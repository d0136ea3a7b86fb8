"""A list of entries with each story as one row. A story stands where its latest entry in the list would."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pyroaring import BitMap

from watchline.app.inbox.rows import entry_rows
from watchline.app.ops import Row
from watchline.app.ops.stories import held_back_from, member_rows
from watchline.projections.inbox.sets import DONE, bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel

MEMBERS_SHOWN = 10
"""In a list. The item's own page has them all."""


class Place(NamedTuple):
    """One row of a list."""

    listed: BitMap
    """The story's entries that the list has. The row shows the first, which is seldom a mere pointer."""
    whole: BitMap

    @property
    def position(self) -> int:
        return self.listed.max()


def places(state: ReadModel, views: Views, entries: BitMap, ranks: range, expected: int) -> Iterator[Place]:
    """The rows that stand at the entries of these ranks. Only the entries that it passes are looked up."""
    known: dict[int, Place] = {}
    for at in range(0, len(ranks), expected):
        found = state.inbox.entries([entries[rank] for rank in ranks[at : at + expected]])
        stories = state.stories.members([entry.id for entry in found if entry.id not in known])
        for entry in found:
            if entry.id not in known and (members := stories.get(entry.id)):
                whole = views.entries_of(bitmap(members))
                known |= dict.fromkeys(members, Place(whole & entries, whole))
            place = known.get(entry.id) or Place(alone := bitmap([entry.position]), alone)
            if place.position == entry.position:
                yield place


def story_rows(state: ReadModel, views: Views, found: Sequence[Place]) -> list[Row]:
    """Each has `others`: more members of its story, those in the list first. It is read once all in the list are."""
    faces = state.inbox.entries([place.listed.min() for place in found])
    rows, source_of = entry_rows(state, views, faces), cache(state.sources.keyed)
    for row, face, place in zip(rows, faces, found, strict=True):
        row |= {"size": len(place.whole), "others": [], "sources": [], "held_back_from": []}
        if len(place.whole) == 1:
            continue
        members = state.inbox.entries([*place.listed, *(place.whole - place.listed)])
        others = member_rows(state, members[1 : 1 + MEMBERS_SHOWN])
        sources = filter(None, map(source_of, dict.fromkeys(member.source for member in members)))
        row |= {
            "others": [other | {"read": other["position"] in views.ever_read} for other in others],
            "sources": [{"id": source.id, "title": source.title or source.id} for source in sources],
            "held_back_from": held_back_from(state, face),
            "read": place.listed.issubset(views.ever_read),
            "done": place.listed.issubset(views.sets[DONE]),
        }
    return rows
