"""What a mark changes in the sets. The same function decides whether to record a mark, and applies a recorded one."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from pyroaring import BitMap

from watchline.events.triage import ItemsMarked
from watchline.projections.inbox import sets as names
from watchline.projections.inbox.sets import Sets, bitmap, snoozed_by, union
from watchline.projections.inbox.views import Views

LAST_POSITION = 2**32 - 1
"""The largest value that a bitmap can hold."""
_EXCLUSIVE = (names.ASSIGNED, names.CORRECTED)


class SetChange(NamedTuple):
    name: str
    added: BitMap
    removed: BitMap


def changes_of(
    db: sqlite3.Connection, sets: Sets, marked: ItemsMarked, sources: Iterable[int | None], now: str
) -> list[SetChange]:
    """What the mark changes in each set, if anything. `sources` are the keys of the mark's `source_ids`."""
    views = Views(db, sets, marked.person, now)
    entries = _marked_entries(db, views, marked, sources)
    read, unread, starred = (prefix + marked.person for prefix in (names.READ, names.UNREAD, names.STARRED))

    def add(name: str, members: BitMap) -> SetChange:
        return SetChange(name, members - sets[name], bitmap())

    def remove(name: str, members: BitMap) -> SetChange:
        return SetChange(name, bitmap(), members & sets[name])

    def move(prefix: str, to: str | None, after: str = "") -> list[SetChange]:
        ids = views.ids_of(entries)
        leaving = [remove(prefix + other, ids) for other in sets.under(prefix, after) if other != to]
        return [*leaving, add(prefix + to, ids)] if to else leaving

    def make_unread() -> list[SetChange]:
        return [remove(read, entries), add(unread, entries & sets[names.BASELINE])]

    match marked.mark:
        case "read":
            changes = [add(read, entries - sets[names.BASELINE]), remove(unread, entries)]
        case "unread":
            changes = make_unread()
        case "star":
            changes = [add(starred, views.ids_of(entries))]
        case "unstar":
            changes = [remove(starred, views.ids_of(entries))]
        case "snooze":
            # The item must be unread to come back when it wakes.
            changes = [*move(snoozed_by(marked.person), marked.until, now), *make_unread()]
        case "wake":
            changes = move(snoozed_by(marked.person), None, now)
        case "done":
            changes = [add(names.DONE, entries)]
        case "reopen":
            changes = [remove(names.DONE, entries)]
        case "assign" | "unassign":
            changes = move(names.ASSIGNED, marked.assignee)
        case "classify":
            changes = move(names.CORRECTED, marked.classification)
    return [change for change in changes if change.added or change.removed]


def touched(changes: Iterable[SetChange]) -> BitMap:
    return union(members for change in changes for members in (change.added, change.removed))


def _marked_entries(db: sqlite3.Connection, views: Views, marked: ItemsMarked, sources: Iterable[int | None]) -> BitMap:
    """The entries that the person saw and marked. For an item that was edited since, that is an earlier entry."""
    if marked.view:
        entries = views.select(marked.view, sources if marked.source_ids else None, marked.classes).copy()
        entries.remove_range(min(marked.through + 1, LAST_POSITION), LAST_POSITION)
        return entries
    query = (
        "SELECT coalesce((SELECT max(position) FROM entries AS edit"
        " WHERE edit.id = first.id AND edit.id != edit.position AND position <= :through), position)"
        " FROM json_each(:ids) CROSS JOIN entries AS first ON position = value AND first.id = value"
    )
    rows = db.execute(query, {"ids": str(list(marked.items)), "through": marked.through})
    return bitmap(position for (position,) in rows)


def undo(sets: Sets, changes: Iterable[SetChange]) -> None:
    changes = list(changes)
    for change in changes:
        sets.for_update(change.name).difference_update(change.added)
    for change in changes:
        # An item that has since been given another assignee or class keeps that.
        family, colon, _ = change.name.partition(":")
        taken = union(sets.under(family + colon).values()) if family + colon in _EXCLUSIVE else bitmap()
        sets.for_update(change.name).update(change.removed - taken)
