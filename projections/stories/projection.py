"""What each event does to the stories. Nothing is compared here: the events say what was decided."""

import sqlite3

from watchline.events.envelope import Event
from watchline.events.stories import Join, StoriesMatched, StoriesMerged, StorySplit
from watchline.projections.stories.groups import Groups
from watchline.store.projection import Projection
from watchline.store.rows import Rows

_TABLES = """
-- Only the items that are in a story of several. The columns are those of `Member`.
CREATE TABLE story_members (
    item INTEGER PRIMARY KEY, story INTEGER, hard INTEGER, evidence TEXT, other INTEGER, detail TEXT, since INTEGER
);
CREATE INDEX story_members_by_story ON story_members (story);
CREATE INDEX story_members_by_hard_group ON story_members (hard);
CREATE TABLE story_keys (key INTEGER, item INTEGER, PRIMARY KEY (key, item)) WITHOUT ROWID;
-- The pairs that a person took apart, both ways round.
CREATE TABLE story_splits (item INTEGER, other INTEGER, PRIMARY KEY (item, other)) WITHOUT ROWID;
-- How far items have been compared, and the position of the last event about stories.
CREATE TABLE story_progress (through INTEGER, position INTEGER);
INSERT INTO story_progress VALUES (0, 0);
"""


class StoryProjection(Projection):
    name, version, tables = "stories", 2, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._keys = Rows(db, "INSERT OR IGNORE INTO story_keys VALUES {}", "(?, ?)")
        self.handle({StoriesMatched: self._matched, StorySplit: self._split, StoriesMerged: self._merged})

    def flush(self) -> None:
        self._keys.flush()

    def _matched(self, event: Event[StoriesMatched]) -> None:
        for key, item in event.payload.keys:
            self._keys.add(key, item)
        self._join(event.payload.joins, event.position)
        for items in filter(None, event.payload.divisions):
            groups = Groups(self._db, event.position)
            groups.divide(items)
            groups.save()
        # A `through` beyond this event would skip items that have yet to come.
        self._run("UPDATE story_progress SET through = max(through, ?)", (min(event.payload.through, event.position),))

    def _merged(self, event: Event[StoriesMerged]) -> None:
        first, *others = event.payload.items
        person = event.payload.person
        self._join(
            tuple(Join(item=item, other=first, evidence="person", detail=person) for item in others), event.position
        )

    def _join(self, joins: tuple[Join, ...], position: int) -> None:
        if possible := [join for join in joins if max(join.item, join.other) < position]:
            groups = Groups(self._db, position)
            groups.load({item for join in possible for item in (join.item, join.other)})
            for join in possible:
                groups.join(join)
            groups.save()
        self._run("UPDATE story_progress SET position = ?", (position,))

    def _split(self, event: Event[StorySplit]) -> None:
        groups, item = Groups(self._db, event.position), event.payload.item
        pairs = ((item, other) for other in groups.split(item))
        self._db.executemany("INSERT OR IGNORE INTO story_splits VALUES (?1, ?2), (?2, ?1)", pairs)
        groups.save()
        self._run("UPDATE story_progress SET position = ?", (event.position,))
