"""The inbox as a feed reader's app fetches it: any slice, in any order, with the time at which each item changed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pyroaring import BitMap

from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.item_events import ItemSeen
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.masking import masked

Order = Literal["id", "published_at", "changed_at", "title", "author"]

MOST_READ = 10_000
"""Titles, authors and tags are only in the log, so to sort or filter by them reads a line for each item."""


@dataclass(frozen=True)
class SyncFilters:
    """All bounds are exclusive. Times are in seconds since 1970. A bound of 0, or None, turns that filter off."""

    unread: bool | None = None
    starred: bool | None = None
    after_id: int = 0
    before_id: int = 0
    published_after: int = 0
    published_before: int = 0
    changed_after: int = 0
    changed_before: int = 0
    tags: Sequence[str] = ()


class SyncedItem(NamedTuple):
    entry: InboxEntry
    latest: ItemSeen
    link: str
    unread: bool
    starred: bool
    created_at: str
    changed_at: str


class Syncing:
    """The queries that a feed reader's app makes, for one person and on one snapshot."""

    def __init__(self, state: ReadModel, views: Views) -> None:
        self._state, self._views = state, views
        self._now = times.stamp(times.now())
        self.unread = views.select("unread")

    def filtered(self, entries: BitMap, filters: SyncFilters) -> BitMap:
        """The entries that pass the filters. The costliest filters run last, when the fewest entries are left."""
        state, views = self._state, self._views
        if filters.unread is not None:
            entries = entries & self.unread if filters.unread else entries - self.unread
        if filters.starred is not None:
            entries = entries & views.starred if filters.starred else entries - views.starred
        if filters.after_id or filters.before_id:
            ids, end = views.ids_of(entries), state.log.position + 1
            ids.remove_range(0, min(filters.after_id + 1, end))
            ids.remove_range(min(filters.before_id or end, end), end)
            entries = views.entries_of(ids)
        if filters.changed_after:
            entries = state.changes.after(views, entries, _stamp(filters.changed_after), self._now)
        if filters.changed_before:
            just_before = _stamp(filters.changed_before, less_micros=1)
            entries = entries - state.changes.after(views, entries, just_before, self._now)
        if filters.published_after or filters.published_before:
            bounds = (filters.published_after, filters.published_before)
            entries = state.dates.between(entries, *(times.whole_seconds(_stamp(at)) if at else "" for at in bounds))
        if wanted := {tag.casefold() for tag in filters.tags}:
            items = self._read_all(entries, "filter by tag")
            entries = bitmap(at for at, item in items if wanted <= {tag.casefold() for tag in item.tags})
        return entries

    def page(self, entries: BitMap, order: Order, offset: int, limit: int, *, descending: bool) -> list[InboxEntry]:
        """One sorted page of the entries. Ties are broken by id, so that pages neither overlap nor skip an item."""
        if offset >= len(entries):
            return []
        if order == "published_at":
            return self._state.dates.page(entries, offset, limit, descending=descending)
        if order == "id":
            ids = self.ids(entries, offset, limit, descending=descending)
            found = self._state.inbox.entries(list(self._views.entries_of(bitmap(ids))))
            return sorted(found, key=lambda entry: entry.id, reverse=descending)
        if order == "changed_at":
            keys = self._changed_at(found := self._state.inbox.entries(list(entries)))
        else:
            keys = {at: _SORTED_BY[order](item).casefold() for at, item in self._read_all(entries, f"sort by {order}")}
            found = self._state.inbox.entries(list(entries))
        found.sort(key=lambda entry: (keys[entry.position], entry.id), reverse=descending)
        return found[offset : offset + limit]

    def page_of_groups(
        self, groups: Sequence[BitMap], offset: int, limit: int, *, descending: bool
    ) -> list[InboxEntry]:
        """One page of the groups' entries, taken group after group, with each group sorted by id."""
        found: list[InboxEntry] = []
        for group in reversed(groups) if descending else groups:
            if len(found) < limit:
                found += self.page(group, "id", offset, limit - len(found), descending=descending)
            offset = max(0, offset - len(group))
        return found

    def ids(self, entries: BitMap, offset: int, limit: int, *, descending: bool) -> list[int]:
        ids = self._views.ids_of(entries)
        return [ids[rank] for rank in range(len(ids))[:: -1 if descending else 1][offset : offset + limit]]

    def items(self, entries: Sequence[InboxEntry]) -> list[SyncedItem]:
        state, changed_at = self._state, self._changed_at(entries)
        told = {event.position: event.payload for event in state.versions.items_at([one.position for one in entries])}
        firsts = state.inbox.entries([entry.id for entry in entries])
        return [
            SyncedItem(
                entry=entry,
                latest=self._latest(entry, told[entry.position]),
                link=masked(
                    state.items.present_link(entry.source, told[entry.position].item_id) or told[entry.position].link
                ),
                unread=entry.position in self.unread,
                starred=entry.position in self._views.starred,
                created_at=first.seen_at,
                changed_at=changed_at[entry.position],
            )
            for entry, first in zip(entries, firsts, strict=True)
        ]

    def _latest(self, entry: InboxEntry, told: ItemSeen) -> ItemSeen:
        """The item's latest version. One that made no entry, such as one that only added content, has better text."""
        positions = self._state.versions.positions(entry.source, told.item_id, 1)
        return told if positions in ([], [entry.position]) else self._state.versions.at(told.item_id, positions)[0].item

    def _changed_at(self, entries: Sequence[InboxEntry]) -> dict[int, str]:
        """When each entry last changed for this person, by its position."""
        members = bitmap(member for entry in entries for member in (entry.position, entry.id))
        since = min((entry.seen_at for entry in entries), default=self._now)
        marked = self._state.changes.times(self._views, members, since, self._now)
        return {
            entry.position: max(entry.seen_at, marked.get(entry.position, ""), marked.get(entry.id, ""))
            for entry in entries
        }

    def _read_all(self, entries: BitMap, purpose: str) -> Iterable[tuple[int, ItemSeen]]:
        if len(entries) > MOST_READ:
            raise UsageError(
                f"{len(entries):,} entries are too many to {purpose}; "
                f"narrow them to {MOST_READ:,} by feed, category, status or date"
            )
        return ((event.position, event.payload) for event in self._state.versions.items_at(list(entries)))


_SORTED_BY: dict[Order, Callable[[ItemSeen], str]] = {
    "title": lambda item: heading(item.title, item.summary, item.link),
    "author": lambda item: item.author,
}
_LAST_SECOND = 253_402_300_799
"""The last second of the year 9999. An app that sends milliseconds by mistake names a later time."""


def _stamp(seconds: int, less_micros: int = 0) -> str:
    return times.from_micros(min(seconds, _LAST_SECOND) * times.MICROS - less_micros)
