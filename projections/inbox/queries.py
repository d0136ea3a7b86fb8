"""Reading the inbox."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from pyroaring import BitMap

from watchline.events.envelope import Event
from watchline.events.triage import ItemsMarked, NoteAdded
from watchline.projections.inbox import marks
from watchline.projections.inbox import sets as names
from watchline.projections.inbox.sets import Sets, bitmap, from_bytes, union
from watchline.projections.inbox.views import Views
from watchline.store.lines import Lines
from watchline.store.queries import Queries

_ACTION = "SELECT position, person, undone_by FROM actions"


class InboxEntry(NamedTuple):
    position: int
    id: int
    source: int
    date: str
    """When the item was published, or else seen."""
    seen_at: str


class RecordedAction(NamedTuple):
    event: Event[ItemsMarked | NoteAdded]
    owner: str | None
    """The person who may undo it. None once they have been removed."""
    undone_by: int | None


class InboxQueries(Queries):
    def __init__(self, log: Lines) -> None:
        super().__init__(log)
        self._sets = Sets(log.db)

    def views(self, person: str, now: str) -> Views:
        return Views(self._db, self._sets, person, now)

    def count_by_source(self, entries: BitMap) -> dict[int, int]:
        """How many of these entries each source has, by its key. A source with none is left out."""
        sources = self._sets.under(names.OF_SOURCE).items()
        return {int(key): count for key, members in sources if (count := entries.intersection_cardinality(members))}

    def muted_count(self, source: int) -> int:
        """How many of the source's items arrived, or were last edited, while it was muted."""
        views = self.views("", "")
        return views.muted.intersection_cardinality(views.of_sources([source]))

    def latest_of_each_source(self, among: BitMap, count: int) -> list[int]:
        """The last `count` entries of each source, without those that are not in `among`."""
        sources = self._sets.under(names.OF_SOURCE).values()
        latest = (entries[-rank] for entries in sources for rank in range(1, min(count, len(entries)) + 1))
        return [position for position in latest if position in among]

    def news_after(self, position: int, day: str) -> BitMap:
        """The current entries after this position that are not baseline, and arrived later than this day."""
        if not (current := self._sets[names.CURRENT]) or current.max() <= position:
            return bitmap()
        found = (union(self._sets.under(names.OF_DAY, day).values()) & current) - self._sets[names.BASELINE]
        found.remove_range(0, position + 1)
        return found

    def news_before(self, before: int, day: str, count: int) -> list[int]:
        """The last entries before this position that are not baseline, and arrived later than this day."""
        found = union(self._sets.under(names.OF_DAY, day).values()) - self._sets[names.BASELINE]
        found.remove_range(before, marks.LAST_POSITION)
        return list(found[-count:]) if found else []

    def last_entries(self, position: int, count: int) -> list[int]:
        """The positions of the last `count` entries up to this position, latest first."""
        query = "SELECT position FROM entries WHERE position <= ? ORDER BY position DESC LIMIT ?"
        return [found for (found,) in self._db.execute(query, (position, count))]

    def entries(self, positions: Sequence[int]) -> list[InboxEntry]:
        """The entries at these positions, in the order given."""
        query = "SELECT entries.* FROM json_each(?) CROSS JOIN entries ON position = value"
        return list(map(InboxEntry._make, self._db.execute(query, (str(list(positions)),))))

    def entries_of(self, item: int) -> list[InboxEntry]:
        """The entries of the item with this stable id, oldest first. Empty if no item has that id."""
        query = "SELECT * FROM entries WHERE position = ?1 AND id = ?1 UNION ALL SELECT * FROM entries"
        return list(map(InboxEntry._make, self._db.execute(f"{query} WHERE id = ?1 AND id != position", (item,))))

    def changed_by(self, marked: ItemsMarked, sources: Sequence[int], now: str) -> int:
        """How many items this mark would change."""
        changes = marks.changes_of(self._db, self._sets, marked, sources, now)
        # A snooze changes both a set of ids and a set of entries, so an item may be in `touched` twice.
        touched = marks.touched(changes)
        return len(self.views(marked.person, now).ids_of(touched) if marked.mark == "snooze" else touched)

    def touched_by(self, mark: int) -> BitMap:
        """The entries and ids that the mark at this position changed."""
        rows = self._db.execute("SELECT added, removed FROM set_changes WHERE position = ?", (mark,))
        return union(from_bytes(stored) for row in rows for stored in row)

    def touched_after(self, person: str, position: int) -> BitMap:
        """The entries and ids changed by the marks, the team's or this person's, made or undone after a position."""
        if position >= self._log.position:
            return bitmap()
        query = (
            "SELECT added, removed FROM actions CROSS JOIN set_changes USING (position)"
            " WHERE (actions.position > ?2 OR undone_by > ?2) AND (for_team OR person = ?1)"
        )
        return union(from_bytes(stored) for row in self._db.execute(query, (person, position)) for stored in row)

    def note_count(self, item: int) -> int:
        return int(self._value("SELECT count(*) FROM notes WHERE item = ?", item))

    def has_actions_but(self, person: str) -> bool:
        """Whether anyone but this person has a mark or a note that has not been undone."""
        query = "SELECT 1 FROM actions WHERE person {} ? AND undone_by IS NULL LIMIT 1"
        return any(self._value(query.format(side), person) for side in "<>")

    def action_at(self, position: int) -> RecordedAction | None:
        return next(iter(self._actions(f"{_ACTION} WHERE position = ?", position)), None)

    def last_action(self, person: str) -> RecordedAction | None:
        """The person's latest mark or note that has not been undone."""
        query = f"{_ACTION} WHERE person = ? AND undone_by IS NULL ORDER BY position DESC LIMIT 1"
        return next(iter(self._actions(query, person)), None)

    def finished_since(self, person: str, position: int) -> BitMap:
        """The entries that the person's last few hundred marks after this position made read or done."""
        query = (
            "SELECT added FROM (SELECT position FROM actions WHERE person = ? AND undone_by IS NULL AND position > ?"
            " ORDER BY position DESC LIMIT 300) CROSS JOIN set_changes USING (position) WHERE name IN (?, ?)"
        )
        rows = self._db.execute(query, (person, position, names.READ + person, names.DONE))
        return union(from_bytes(added) for (added,) in rows)

    def actions_on(self, item: int, *, only_for_team: bool = False) -> list[RecordedAction]:
        """Every mark and note that changed this item, oldest first. Marks that were undone are included."""
        near = (
            "SELECT position, added, removed FROM json_each(:widths) CROSS JOIN actions"
            " JOIN set_changes USING (position)"
            " WHERE for_team IN (1, :team) AND width = value AND first BETWEEN :member - (1 << value) + 1 AND :member"
        )
        found = {note for (note,) in self._db.execute("SELECT position FROM notes WHERE item = ?", (item,))}
        for entry in self.entries_of(item):
            values = {"widths": str(list(range(33))), "team": only_for_team, "member": entry.position}
            for position, *changed in self._db.execute(near, values):
                if any(entry.position in from_bytes(stored) for stored in changed):
                    found.add(position)
        return self._actions(f"{_ACTION} WHERE position IN (SELECT value FROM json_each(?))", str(sorted(found)))

    def _actions(self, query: str, *values: object) -> list[RecordedAction]:
        return [
            RecordedAction(cast(Event[ItemsMarked | NoteAdded], self._log.event_at(position)), owner, undone_by)
            for position, owner, undone_by in self._db.execute(query, values).fetchall()
        ]
