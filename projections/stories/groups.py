"""How stories join and split. The matcher tries its joins on this, and the projection applies recorded ones to it."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from watchline.events.stories import HARD, SIMILAR, Evidence, Join

_STORIES_OF = "SELECT story FROM story_members WHERE item IN (SELECT value FROM json_each(?))"
_ROW = attrgetter("item", "story", "hard", "evidence", "other", "detail", "since")


@dataclass(slots=True)
class Member:
    item: int
    story: int
    """The stable id of the story's first item."""
    hard: int
    """The stable id of the first item among those that hard evidence ties to this one, directly or through others."""
    evidence: Evidence | None = None
    other: int = 0
    detail: str = ""
    since: int = 0
    """The position of the event that gave this member its story's id. The first item may always have had it."""


def _strength(evidence: Evidence | None) -> int:
    """Rank the evidence, since a member keeps only its strongest.

    A person's merge ranks highest, so that the matcher can recognise it and leave it alone.
    """
    return 0 if not evidence else 1 if evidence in SIMILAR else 4 if evidence == "person" else 2 + (evidence in HARD)


class Groups:
    """The stories in the index, with changes that stay in memory until `save`. An item alone is a story of one."""

    def __init__(self, db: sqlite3.Connection, position: int = 0) -> None:
        """`position` is that of the event that makes the changes."""
        self._db = db
        self._position = position
        self._members: dict[int, Member] = {}
        self._stories: dict[int, list[Member]] = {}
        self._hard: dict[int, list[Member]] = {}
        self._looked_up: set[int] = set()
        self._changed: set[int] = set()
        [(self._has_splits,)] = db.execute("SELECT EXISTS (SELECT 1 FROM story_splits)")

    def load(self, items: Iterable[int]) -> None:
        """Read these items' stories in one query, which is quicker than reading each on first use."""
        wanted = {item for item in items if item not in self._looked_up and item not in self._members}
        self._looked_up |= wanted
        query = f"SELECT * FROM story_members WHERE story IN ({_STORIES_OF}) ORDER BY item"
        for row in self._db.execute(query, (str(list(wanted)),)).fetchall():
            self._add(Member(*row))

    def __getitem__(self, item: int) -> Member:
        if item not in self._members:
            if item not in self._looked_up:
                self.load([item])
            if item not in self._members:
                self._add(Member(item, item, item))
        return self._members[item]

    def story(self, item: int) -> list[Member]:
        return self._stories[self[item].story]

    def hard_group(self, item: int) -> list[Member]:
        return self._hard[self[item].hard]

    def were_split(self, item: int, other: int) -> bool:
        """Whether a person has split a member of `item`'s story from a member of `other`'s."""
        if not self._has_splits:
            return False
        few, many = sorted((self.story(item), self.story(other)), key=len)
        query = "SELECT other FROM story_splits WHERE item IN (SELECT value FROM json_each(?))"
        apart = self._db.execute(query, (str([member.item for member in few]),)).fetchall()
        return any(self[found].story == many[0].story for (found,) in apart)

    def join(self, join: Join) -> None:
        one, other = self[join.item], self[join.other]
        if one is other:
            return
        for member, to in ((one, other), (other, one)):
            if _strength(join.evidence) > _strength(member.evidence):
                member.evidence, member.other, member.detail = join.evidence, to.item, join.detail
                self._changed.add(member.item)
        self._unite(self._stories, "story", one.story, other.story)
        if join.evidence in HARD:
            self._unite(self._hard, "hard", one.hard, other.hard)

    def split(self, item: int) -> list[int]:
        """Take the item out of its story, and return the story's other items."""
        member = self[item]
        left = [other.item for other in self.story(item) if other is not member]
        for groups, field in ((self._stories, "story"), (self._hard, "hard")):
            if rest := [other for other in groups.pop(getattr(member, field)) if other is not member]:
                groups[first := min(other.item for other in rest)] = rest
                self._relabel(rest, field, first)
        self._add(Member(item, item, item))
        if len(left) == 1:
            self._changed.add(left[0])
        self._changed.add(item)
        return left

    def divide(self, items: Sequence[int]) -> None:
        """Split these items, with their hard groups, off the first item's story, as a story of their own."""
        leaving = {self[item].hard for item in items}
        whole = self._stories.pop(self[items[0]].story)
        for leaves in (True, False):
            if part := [member for member in whole if (member.hard in leaving) == leaves]:
                self._stories[first := min(member.item for member in part)] = part
                self._relabel(part, "story", first)

    def save(self) -> None:
        changed = [self._members[item] for item in sorted(self._changed)]
        joined = [_ROW(member) for member in changed if len(self._stories[member.story]) > 1]
        alone = [(member.item,) for member in changed if len(self._stories[member.story]) == 1]
        self._db.executemany("INSERT OR REPLACE INTO story_members VALUES (?, ?, ?, ?, ?, ?, ?)", joined)
        self._db.executemany("DELETE FROM story_members WHERE item = ?", alone)
        self._changed.clear()

    def _add(self, member: Member) -> None:
        self._members[member.item] = member
        self._stories.setdefault(member.story, []).append(member)
        self._hard.setdefault(member.hard, []).append(member)

    def _unite(self, groups: dict[int, list[Member]], field: str, one: int, other: int) -> None:
        if one != other:
            moved = groups.pop(max(one, other))
            groups[min(one, other)] += moved
            self._relabel(moved, field, min(one, other))

    def _relabel(self, members: list[Member], field: str, label: int) -> None:
        for member in members:
            if field == "story" and member.story != label:
                member.since = self._position
            setattr(member, field, label)
            self._changed.add(member.item)
