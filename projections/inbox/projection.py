"""What each event does to the inbox."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from watchline.events.envelope import Event
from watchline.events.item_events import Change, ItemClassified, ItemSeen
from watchline.events.triage import TEAM_MARKS, ActionUndone, ItemsMarked, NoteAdded, PersonRemoved
from watchline.projections.inbox import likes, marks
from watchline.projections.inbox import sets as names
from watchline.projections.inbox.sets import Sets, as_bytes, from_bytes, snoozed_by
from watchline.projections.sources.keys import KeyedProjection
from watchline.store.rows import Rows

_TABLES = """
-- `date` is when the item was published, or else when this entry was recorded, which is `seen_at`.
CREATE TABLE entries (position INTEGER PRIMARY KEY, id INTEGER, source INTEGER, date TEXT, seen_at TEXT);
CREATE INDEX edits_by_item ON entries (id, position) WHERE id != position;
-- Marks and notes. What each changed lies between `first` and `first + 2^width`, which an index can search.
CREATE TABLE actions (
    position INTEGER PRIMARY KEY, person TEXT, for_team INTEGER, width INTEGER, first INTEGER, undone_by INTEGER
);
CREATE INDEX actions_by_person ON actions (person, position) WHERE undone_by IS NULL;
CREATE INDEX actions_by_span ON actions (for_team, width, first);
-- What each mark did to each set, so that it can be undone.
CREATE TABLE set_changes (position INTEGER, name TEXT, added BLOB, removed BLOB);
CREATE INDEX set_changes_by_action ON set_changes (position);
CREATE TABLE notes (item INTEGER, position INTEGER, PRIMARY KEY (item, position)) WITHOUT ROWID;
"""
_OF_REMOVED_ASSIGNEE = names.ASSIGNED
"""In `set_changes`, this replaces the name of a removed person's assignments. An undo passes over such a row."""


class InboxProjection(KeyedProjection):
    """Keeps the inbox's sets. Events are applied at `flush`, when the items projection has written the stable ids."""

    name, version, tables, reads = "inbox", 7, names.TABLE + likes.TABLE + _TABLES, ("sources", "items")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._sets = Sets(db)
        self._entries = Rows(db, "INSERT OR FAIL INTO entries VALUES {}", "(?, ?, ?, ?, ?)")
        self._waiting: list[Callable[[], None]] = []
        self._first_version = 0
        self._stable_ids: dict[int, int] = {}
        self.handle(
            {
                ItemSeen: self._seen,
                ItemClassified: self._classified,
                ItemsMarked: self._marked,
                NoteAdded: lambda event: self._waiting.append(partial(self._add_note, event)),
                ActionUndone: lambda event: self._waiting.append(partial(self._undo, event)),
                PersonRemoved: lambda event: self._waiting.append(partial(self._forget, event.payload.name)),
            }
        )

    def flush(self) -> None:
        if self._first_version:
            query = "SELECT position, first FROM later_versions WHERE position >= ?"
            self._stable_ids = dict(self._run(query, (self._first_version,)).fetchall())
        for step in self._waiting:
            step()
        self._waiting.clear()
        self._first_version = 0
        self._entries.flush()

    def finish(self) -> None:
        self._sets.save()

    def _seen(self, event: Event[ItemSeen]) -> None:
        item, position = event.payload, event.position
        self._first_version = self._first_version or position
        source = self._key(item.source_id)
        self._waiting.append(partial(self._add_entry, position, source, item.change, item.published, event.timestamp))
        if item.muted:
            self._waiting.append(partial(self._sets.for_update(names.MUTED).add, position))

    def _classified(self, event: Event[ItemClassified]) -> None:
        if (cause := event.payload.cause) < event.position:
            labelled = (names.LABELLED + label for label in event.payload.labels)
            for name in (names.RULED + event.payload.classification, *labelled):
                self._waiting.append(partial(self._sets.for_update(name).add, cause))

    def _marked(self, event: Event[ItemsMarked]) -> None:
        sources = [self._key(source_id) for source_id in event.payload.source_ids] if event.payload.view else []
        self._waiting.append(partial(self._mark, event, sources))

    def _add_entry(self, position: int, source: int | None, change: Change, published: str | None, at: str) -> None:
        sets, item = self._sets, self._stable_ids.get(position, position)
        if item != position:
            previous = self._latest_entry(item)
            if not names.makes_entry(change, follows_baseline=previous in sets[names.BASELINE]):
                return
            sets.for_update(names.CURRENT).discard(previous)
            sets.for_update(names.EDITS).add(position)
        elif change == "baseline":
            sets.for_update(names.BASELINE).add(position)
        if change == "edited":
            sets.for_update(names.EDITED).add(position)
        sets.for_update(names.CURRENT).add(position)
        sets.for_update(f"{names.OF_SOURCE}{source}").add(position)
        sets.for_update(names.OF_DAY + at[:10]).add(position)
        self._entries.add(position, item, source, published or at[:19] + "Z", at)

    def _latest_entry(self, item: int) -> int:
        if item in self._sets[names.CURRENT]:
            return item
        self._entries.flush()
        [(latest,)] = self._run("SELECT max(position) FROM entries WHERE id = ? AND id != position", (item,))
        return int(latest)

    def _mark(self, event: Event[ItemsMarked], sources: list[int | None]) -> None:
        self._entries.flush()
        if not (changes := marks.changes_of(self._db, self._sets, event.payload, sources, event.timestamp)):
            return
        with self._following_stars(event.position, changes):
            for name, added, removed in changes:
                members = self._sets.for_update(name)
                members |= added
                members -= removed
                row = (event.position, name, as_bytes(added), as_bytes(removed))
                self._run("INSERT INTO set_changes VALUES (?, ?, ?, ?)", row)
        likes.add(self._db, event.payload.person, event.position, event.payload.opened, starred=False)
        touched = marks.touched(changes)
        self._add_action(event, event.payload.mark in TEAM_MARKS, touched.min(), touched.max())

    @contextmanager
    def _following_stars(self, position: int, changes: list[marks.SetChange]) -> Iterator[None]:
        before = {name: self._sets[name].copy() for name, _, _ in changes if name.startswith(names.STARRED)}
        yield
        for name, stars in before.items():
            likes.follow_stars(self._db, name.removeprefix(names.STARRED), position, stars, self._sets[name])

    def _add_note(self, event: Event[NoteAdded]) -> None:
        item = event.payload.item
        self._run("INSERT INTO notes VALUES (?, ?)", (item, event.position))
        self._add_action(event, True, item, item)

    def _add_action(self, event: Event[ItemsMarked | NoteAdded], for_team: bool, first: int, last: int) -> None:
        row = (event.position, event.payload.person, for_team, (last - first).bit_length(), first)
        self._run("INSERT INTO actions VALUES (?, ?, ?, ?, ?, NULL)", row)

    def _undo(self, event: Event[ActionUndone]) -> None:
        cause = event.payload.cause
        query = "UPDATE actions SET undone_by = ? WHERE position = ? AND undone_by IS NULL RETURNING first, person"
        for item, person in self._run(query, (event.position, cause)).fetchall():
            self._run("DELETE FROM notes WHERE item = ? AND position = ?", (item, cause))
            query = "SELECT name, added, removed FROM set_changes WHERE position = ? AND name != ?"
            rows = self._run(query, (cause, _OF_REMOVED_ASSIGNEE)).fetchall()
            changes = [marks.SetChange(name, *map(from_bytes, members)) for name, *members in rows]
            with self._following_stars(event.position, changes):
                marks.undo(self._sets, changes)
            likes.undo_opening(self._db, person, event.position, cause)

    def _forget(self, person: str) -> None:
        own = [prefix + person for prefix in (names.READ, names.UNREAD, names.STARRED, names.ASSIGNED)]
        snoozes = [snoozed_by(person) + until for until in self._sets.under(snoozed_by(person))]
        for name in (*own, *snoozes):
            self._sets.for_update(name).clear()
        self._run("DELETE FROM likes WHERE person = ?", (person,))
        self._run("UPDATE set_changes SET name = ? WHERE name = ?", (_OF_REMOVED_ASSIGNEE, names.ASSIGNED + person))
        # A later person with the same name must not be able to undo these actions.
        self._run("UPDATE actions SET person = NULL WHERE person = ? AND undone_by IS NULL", (person,))
