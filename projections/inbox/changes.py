"""When each item last became read, unread, starred or unstarred, so that an app can ask for what has changed."""

import sqlite3
from collections.abc import Iterator

from pyroaring import BitMap

from watchline.events.envelope import Event
from watchline.events.item_events import SKIP, ItemClassified
from watchline.events.triage import ActionUndone, ItemsMarked
from watchline.projections.inbox import sets as names
from watchline.projections.inbox.sets import as_bytes, bitmap, from_bytes, snoozed_by, union
from watchline.projections.inbox.views import Views
from watchline.store.projection import Projection
from watchline.store.queries import Queries

_EVERYONE = ""
_FEW = 20
"""A mark on more items than this is stored as one bitmap, so that it stays quick however many they are."""

_TABLES = """
-- A member is an entry or a stable id. `person` is empty where the change is for everyone.
CREATE TABLE changed_singly (person TEXT, member INTEGER, at TEXT, PRIMARY KEY (person, member)) WITHOUT ROWID;
CREATE INDEX changed_singly_by_time ON changed_singly (person, at);
CREATE TABLE changed_together (position INTEGER PRIMARY KEY, person TEXT, at TEXT, members BLOB);
CREATE INDEX changed_together_by_time ON changed_together (person, at);
"""


class ChangeProjection(Projection):
    """Records when items changed. Marks are applied at `flush`, when the inbox has written what each one changed."""

    name, version, tables, reads = "inbox_changes", 1, _TABLES, ("sources", "items", "inbox")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._marks: list[tuple[int, int, str]] = []
        self._singly: list[tuple[str, int, str]] = []
        self.handle(
            {
                ItemsMarked: lambda event: self._marks.append((event.position, event.position, event.timestamp)),
                ActionUndone: lambda event: self._marks.append((event.position, event.payload.cause, event.timestamp)),
                ItemClassified: self._classified,
            }
        )

    def _classified(self, event: Event[ItemClassified]) -> None:
        # An item is unread until the rules skip it, and an app may have fetched it in between.
        if event.payload.classification == SKIP and event.payload.cause < event.position:
            self._singly.append((_EVERYONE, event.payload.cause, event.timestamp))

    def flush(self) -> None:
        for position, mark, at in self._marks:
            self._add(position, mark, at)
        upsert = "INSERT INTO changed_singly VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)"
        self._db.executemany(upsert, self._singly)
        self._marks.clear()
        self._singly.clear()

    def _add(self, position: int, mark: int, at: str) -> None:
        query = "SELECT name, added, removed FROM set_changes WHERE position = ?1 AND ?1 <= ?2"
        rows = [row for row in self._run(query, (mark, position)) if not row[0].startswith(names.ASSIGNED)]
        if not rows:
            return
        members = union(from_bytes(stored) for row in rows for stored in row[1:])
        person = _person_of(rows[0][0])
        if len(members) <= _FEW:
            self._singly += ((person, member, at) for member in members)
        else:
            self._run("INSERT INTO changed_together VALUES (?, ?, ?, ?)", (position, person, at, as_bytes(members)))


def _person_of(set_name: str) -> str:
    """The person in a set's name, if any. The form is `kind/person`, with `:time` after it for a snooze."""
    return set_name.partition(":")[0].partition("/")[2]


class MarkChanges(Queries):
    def after(self, views: Views, among: BitMap, time: str, now: str) -> BitMap:
        """The current entries in `among` that arrived, or changed for this person, later than `time`."""
        query = "SELECT member FROM changed_singly INDEXED BY changed_singly_by_time WHERE person IN (?, ?) AND at > ?"
        singly = bitmap(member for (member,) in self._db.execute(query, (views.person, _EVERYONE, time)))
        marked = union([singly, *(members for _, members in self._together(views, time, now))])
        query = "SELECT position FROM json_each(?) CROSS JOIN entries ON position = value WHERE seen_at > ?"
        that_day = self._db.execute(query, (str(list(among & views.sets[names.OF_DAY + time[:10]])), time))
        later_days = views.sets.under(names.OF_DAY, time[:10]).values()
        return among & union([views.entries_of(marked), bitmap(position for (position,) in that_day), *later_days])

    def times(self, views: Views, members: BitMap, since: str, now: str) -> dict[int, str]:
        """When each of these entries and ids last changed for this person. All must be from `since` or later."""
        found: dict[int, str] = {}
        left = members.copy()
        for at, changed in sorted(self._together(views, since, now, members), key=lambda change: change[0])[::-1]:
            found |= dict.fromkeys(changed & left, at)
            left -= changed
        query = "SELECT member, at FROM json_each(?) CROSS JOIN changed_singly ON member = value AND person IN (?, ?)"
        for member, at in self._db.execute(query, (str(list(members)), views.person, _EVERYONE)):
            found[member] = max(at, found.get(member, ""))
        return found

    def _together(
        self, views: Views, after: str, now: str, among: BitMap | None = None
    ) -> Iterator[tuple[str, BitMap]]:
        """The time and members of each mark on many items, and of each ended snooze, which no event records."""
        query = "SELECT at, members FROM changed_together WHERE person IN (?, ?) AND at > ?"
        for at, stored in self._db.execute(query, (views.person, _EVERYONE, after)):
            members = from_bytes(stored)
            if among is None or among.intersect(members):
                yield at, members
        yield from views.sets.under(snoozed_by(views.person), after, now).items()
