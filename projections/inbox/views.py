"""Which entries each view of the inbox holds, for one person at one time. Both pages and marks use this."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property

from pyroaring import BitMap

from watchline.events import times
from watchline.events.item_events import SKIP
from watchline.events.triage import View
from watchline.projections.inbox import sets as names
from watchline.projections.inbox.sets import Sets, bitmap, snoozed_by, union

_WOKEN_FOR = timedelta(days=30)


class Views:
    """One person's views. Sets hold current entries unless noted. An empty `person` is someone with no marks."""

    def __init__(self, db: sqlite3.Connection, sets: Sets, person: str, now: str) -> None:
        self._db = db
        self._now = now
        self.sets = sets
        self.person = person
        self.current = sets[names.CURRENT]
        self._hidden_by_muting: dict[View, BitMap] = {}

    def entries_of(self, ids: BitMap) -> BitMap:
        """The current entries of these items. For an item that was never edited, the entry is its id."""
        query = "SELECT position FROM entries WHERE id != position AND id IN (SELECT value FROM json_each(?))"
        later = self._db.execute(query, (str(list(ids - self.current)),))
        return (ids | bitmap(position for (position,) in later)) & self.current

    def ids_of(self, entries: BitMap) -> BitMap:
        edited = self._db.execute(
            "SELECT position, id FROM entries WHERE id != position AND position IN (SELECT value FROM json_each(?))",
            (str(list(entries & self.sets[names.EDITS])),),
        ).fetchall()
        return (entries - self.sets[names.EDITS]) | bitmap(item for _, item in edited)

    @cached_property
    def ever_read(self) -> BitMap:
        """The entries that this person has read, including the earlier entries of edited items."""
        sets = self.sets
        return (sets[names.BASELINE] | sets[names.READ + self.person]) - sets[names.UNREAD + self.person]

    @cached_property
    def muted(self) -> BitMap:
        return self.sets[names.MUTED] & self.current

    def hidden_by_muting(self, view: View) -> BitMap:
        """The muted entries that the view leaves out. A muted edit does not hide an item that was waiting there."""
        if view not in ("unread", "open"):
            return bitmap()
        if view not in self._hidden_by_muting:
            edits = self.muted & self.sets[names.EDITS]
            waiting = edits and self._waiting_before(edits & self.with_skipped(view), view)
            self._hidden_by_muting[view] = self.muted - waiting
        return self._hidden_by_muting[view]

    def _waiting_before(self, edits: BitMap, view: View) -> BitMap:
        """The edits whose item had an earlier entry in the view, and has not been dealt with since."""
        dealt_with = self.sets[names.DONE] | (self.ever_read if view == "unread" else self.sets[names.BASELINE])
        quiet = self.sets[names.MUTED] | self.sets[names.RULED + SKIP]
        ids = self.ids_of(edits)
        waiting = ids - dealt_with - quiet
        query = "SELECT id, position FROM entries WHERE id != position AND id IN (SELECT value FROM json_each(?))"
        for item, position in self._db.execute(f"{query} ORDER BY id, position", (str(list(ids)),)):
            if position in dealt_with:
                waiting.discard(item)
            elif position not in quiet:
                waiting.add(item)
        return self.entries_of(waiting)

    @cached_property
    def starred(self) -> BitMap:
        return self.entries_of(self.sets[names.STARRED + self.person])

    @cached_property
    def _unread(self) -> BitMap:
        unread = self.current - self.ever_read
        unread -= self.sets[names.DONE]
        unread -= union(self.snoozes.values())
        return unread

    @cached_property
    def snoozes(self) -> dict[str, BitMap]:
        """This person's snoozed entries, by the time at which they wake."""
        return self._entries_under(snoozed_by(self.person), self._now)

    @cached_property
    def woken(self) -> BitMap:
        """The entries whose snooze ended lately. Each wakes at its old place in the list, and could be overlooked."""
        return self.woken_after(times.stamp(times.parse(self._now) - _WOKEN_FOR))

    def woken_after(self, time: str) -> BitMap:
        ended = self._entries_under(snoozed_by(self.person), time)
        return union(entries for until, entries in ended.items() if until <= self._now)

    @cached_property
    def corrections(self) -> dict[str, BitMap]:
        """The entries whose class was corrected, by the class that a person gave."""
        return self._entries_under(names.CORRECTED)

    def of_class(self, name: str) -> BitMap:
        """A class's entries, including edited items' earlier ones. A correction replaces the class from the rules."""
        entries = self.sets[names.RULED + name] - self._corrected
        entries |= self.corrections.get(name, bitmap())
        return entries

    @cached_property
    def _corrected(self) -> BitMap:
        return union(self.corrections.values())

    def arrived_between(self, since: str, until: str) -> BitMap:
        """The current entries that arrived in this span.

        Either time may be empty, for no limit. Days are looked up by name, which works even if a clock was set back.
        """
        days = self.sets.under(names.OF_DAY, since[:9], until[:10])
        outside = (
            "SELECT position FROM json_each(?) CROSS JOIN entries ON position = value WHERE seen_at NOT BETWEEN ? AND ?"
        )
        edges = union(entries for day, entries in days.items() if day in (since[:10], until[:10]))
        rows = self._db.execute(outside, (str(list(edges)), since, until or "9999-99"))
        inside = union(entries for day, entries in days.items() if day >= since[:10])
        return (inside - bitmap(position for (position,) in rows)) & self.current

    def with_skipped(self, view: View) -> BitMap:
        done = self.sets[names.DONE]
        match view:
            case "unread":
                return self._unread
            case "open":
                return self.current - self.sets[names.BASELINE] - done
            case "starred":
                return self.starred
            case "assigned":
                return self.entries_of(self.sets[names.ASSIGNED + self.person]) - done
            case "snoozed":
                return union(self.snoozes.values())
            case "woken":
                return self.woken & self._unread
            case "done":
                return self.current & done
            case "all":
                return self.current

    def of_sources(self, keys: Iterable[int | None]) -> BitMap:
        """These sources' entries, including the earlier entries of edited items."""
        return union(self.sets[f"{names.OF_SOURCE}{key}"] for key in keys)

    def among(self, entries: Mapping[int, int]) -> "Views":
        """The views as they would be if these were the current entries. `entries` maps each to its item's id."""
        return _ViewsAmong(self, entries)

    def select(
        self,
        view: View,
        sources: Iterable[int | None] | None = None,
        classes: Sequence[str] = (),
        *,
        with_skipped: bool = False,
        with_muted: bool = False,
    ) -> BitMap:
        """The view's entries, limited to these source keys and classes.

        The views `unread` and `open` leave out skipped and muted items, unless the caller asks for them.
        """
        found = self.with_skipped(view)
        if not with_muted and (hidden := self.hidden_by_muting(view)):
            found = found - hidden
        if sources is not None:
            found = found & self.of_sources(sources)
        if classes:
            return found & union(map(self.of_class, classes))
        return found - self.of_class(SKIP) if view in ("unread", "open") and not with_skipped else found

    def _entries_under(self, prefix: str, after: str = "") -> dict[str, BitMap]:
        return {name: self.entries_of(ids) for name, ids in self.sets.under(prefix, after).items()}


class _ViewsAmong(Views):
    def __init__(self, views: Views, entries: Mapping[int, int]) -> None:
        super().__init__(views._db, views.sets, views.person, views._now)
        self.current = bitmap(entries)
        self._later = {position: item for position, item in entries.items() if position != item}

    def entries_of(self, ids: BitMap) -> BitMap:
        return (ids & self.current) | bitmap(position for position, item in self._later.items() if item in ids)
