"""A list of entries with each story as one row. A story stands where its latest entry in the list would."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Self

from pyroaring import BitMap

from watchline.app.inbox.rows import entry_rows, short_edit_of, version_of
from watchline.app.ops import Row
from watchline.app.ops.stories import Classes, held_back_from, member_rows, story_of
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import DONE, bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel

MEMBERS_SHOWN = 10
"""How many other members of a story a list's row shows. The item's own page shows them all."""


class Place(NamedTuple):
    """One row of a list."""

    listed: BitMap
    """The story's entries that the list has."""
    whole: BitMap
    key: int
    """Rows are listed from the highest key down. It is `position`, unless the row fits a person's interests."""

    @classmethod
    def alone(cls, position: int) -> Self:
        return cls(entries := bitmap([position]), entries, position)

    @property
    def position(self) -> int:
        return self.listed.max()


def places(state: ReadModel, views: Views, entries: BitMap, ranks: range, expected: int) -> Iterator[Place]:
    """Yield the rows whose latest listed entry has one of these ranks. Entries are looked up `expected` at a time."""
    known: dict[int, Place] = {}
    for at in range(0, len(ranks), expected):
        found = state.inbox.entries([entries[rank] for rank in ranks[at : at + expected]])
        stories = state.stories.members([entry.id for entry in found if entry.id not in known])
        for entry in found:
            if entry.id not in known and (members := stories.get(entry.id)):
                whole = views.entries_of(bitmap(members))
                known |= dict.fromkeys(members, Place(listed := whole & entries, whole, listed.max() if listed else 0))
            place = known.get(entry.id) or Place.alone(entry.position)
            if place.position == entry.position:
                yield place


def face_of(state: ReadModel, classes: Classes, listed: BitMap) -> InboxEntry:
    """The entry that a story's row shows: the earliest in the most important class, as that is seldom just a link."""
    return min(state.inbox.entries(list(listed)), key=lambda entry: (classes.rank(entry), entry.id))


def story_rows(state: ReadModel, views: Views, classes: Classes, found: Sequence[Place]) -> list[Row]:
    """One row for each story. `others` has its other members, unread edits first.

    A row is read once all of the story's entries in the list are read.
    """
    alone = iter(state.inbox.entries([place.position for place in found if len(place.listed) == 1]))
    faces = [next(alone) if len(place.listed) == 1 else face_of(state, classes, place.listed) for place in found]
    rows, source_of = entry_rows(state, views, faces, classes), cache(state.sources.keyed)
    for row, face, place in zip(rows, faces, found, strict=True):
        row |= {"size": len(place.whole), "others": [], "sources": [], "held_back_from": [], "higher_class": None}
        if len(place.whole) == 1:
            continue
        members = state.inbox.entries([*place.listed, *(place.whole - place.listed)])
        members.remove(face)
        sources = filter(None, map(source_of, dict.fromkeys(member.source for member in (face, *members))))
        members.sort(key=lambda one: (one.id == one.position or one.position in views.ever_read, classes.rank(one)))
        shown = members[:MEMBERS_SHOWN]
        row |= {
            "others": _as_read(state, views, member_rows(state, classes, shown), shown),
            "sources": [{"id": source.id, "title": source.title or source.id} for source in sources],
            "held_back_from": held_back_from(state, face.position),
            "higher_class": _higher_class(classes, face, members),
            "read": place.listed.issubset(views.ever_read),
            "done": place.listed.issubset(views.sets[DONE]),
        }
    return rows


def story_as_read(state: ReadModel, views: Views, classes: Classes, item: int) -> Row | None:
    """An item's whole story, for its page."""
    if not (story := story_of(state, item)):
        return None
    entries = state.inbox.entries([member["position"] for member in story["members"]])
    own = next(entry for entry in entries if entry.id == item)
    members = _as_read(state, views, story["members"], entries)
    return story | {"members": members, "higher_class": _higher_class(classes, own, entries)}


def _higher_class(classes: Classes, shown: InboxEntry, members: Iterable[InboxEntry]) -> str | None:
    """The most important class among the members, if it is more important than the shown entry's."""
    top = min(members, key=classes.rank)
    return classes.of(top) if classes.rank(top) < classes.rank(shown) else None


def _as_read(state: ReadModel, views: Views, members: list[Row], entries: Sequence[InboxEntry]) -> list[Row]:
    """Add to each member whether this person has read it, and to the first few unread edits what they changed."""
    compared = 0
    for member, entry in zip(members, entries, strict=True):
        is_read = entry.position in views.ever_read
        member |= {"read": is_read, "unread_edit": member["change"] == "edited" and not is_read, "edit": None}
        if member["unread_edit"] and compared < MEMBERS_SHOWN:
            member["edit"] = short_edit_of(state, views, entry, version_of(state, entry))
            compared += 1
    return members
