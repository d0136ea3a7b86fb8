"""Each version of an item with its whole text, whether it was surfaced or damped."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

from watchline.events.envelope import Event
from watchline.events.item_events import Damped, ItemsDamped, ItemSeen
from watchline.events.versions import Past, Version, version_at
from watchline.projections.sources.state import SourceState
from watchline.store.queries import Queries
from watchline.text.markup import entities_decoded

_OF_ITEM = "WHERE source = :source AND id = :id"

_SEEN = ("items", "earlier_versions")

_POSITIONS = " UNION ALL ".join(
    f"SELECT position FROM {table} {_OF_ITEM} AND position" for table in (*_SEEN, "revisions")
)


class DampedChange(NamedTuple):
    source: int
    before: Version
    version: Version


class Versions(Queries):
    def surfaced(self, source: SourceState, item_id: str) -> list[Event[ItemSeen]]:
        one = "WHERE source = ? AND id = ?"
        positions = f"SELECT position FROM items {one} UNION SELECT position FROM earlier_versions {one}"
        return cast(
            list[Event[ItemSeen]], list(self._log.where(f"position IN ({positions})", *(source.key, item_id) * 2))
        )

    def positions(self, source: int, item_id: str, count: int = -1, before: int = 2**63 - 1) -> list[int]:
        """The positions of the item's latest versions, oldest first."""
        query = f"SELECT position FROM ({_POSITIONS}) WHERE position < :before ORDER BY 1 DESC LIMIT :count"
        values = {"source": source, "id": item_id, "count": count, "before": before}
        return [position for (position,) in self._db.execute(query, values)][::-1]

    def at(self, item_id: str, positions: list[int]) -> list[Version]:
        event_at = cache(self._log.event_at)  # Most versions share one base.
        return [version_at(event_at, position, item_id) for position in positions]

    def shown(self, source: int, item_id: str, shown: slice) -> tuple[list[Version], int]:
        """A slice of the item's versions, and their total.

        A version that only added content is merged into its base.
        """
        query = "SELECT completes, position FROM revisions WHERE source = ? AND id = ? AND completes"
        completed = dict(self._db.execute(query, (source, item_id)))
        positions = [at for at in self.positions(source, item_id) if at not in completed.values()]
        versions = self.at(item_id, positions[shown])
        for number, version in enumerate(versions):
            if version.position in completed:
                [whole] = self.at(item_id, [completed[version.position]])
                versions[number] = version._replace(
                    item=whole.item.model_copy(update={"check_id": version.item.check_id})
                )
        return versions, len(positions)

    def completed(self, source: int, seen: Event[ItemSeen]) -> ItemSeen:
        """The version that this event recorded, with its content, if a later event added that."""
        query = "SELECT max(position) FROM revisions WHERE source = ? AND id = ? AND completes = ?"
        later = self._value(query, source, seen.payload.item_id, seen.position)
        return self.at(seen.payload.item_id, [later])[0].item if later else seen.payload

    def item_position(self, source: int, item_id: str) -> int:
        """The position of the item's latest `item-seen`."""
        return int(self._value("SELECT position FROM items WHERE source = ? AND id = ?", source, item_id))

    def items_seen(self, source: int) -> Iterator[Event[ItemSeen]]:
        """Each `item-seen` of a source, newest first. A line is read only when the caller reaches it."""
        seen = " UNION ALL ".join(f"SELECT position FROM {table} WHERE source = ?1" for table in _SEEN)
        return cast(Iterator[Event[ItemSeen]], self._log.where(f"position IN ({seen})", source, newest_first=True))

    def latest_seen(self, count: int) -> list[int]:
        """The positions of the log's latest `item-seen` events, newest first."""
        query = "SELECT position FROM lines WHERE type = 'item-seen' ORDER BY position DESC LIMIT ?"
        return [position for (position,) in self._db.execute(query, (count,))]

    def items_at(self, positions: Sequence[int]) -> Iterator[Event[ItemSeen]]:
        """The `item-seen` events at these positions, in the log's order."""
        events = self._log.where("position IN (SELECT value FROM json_each(?))", str(list(positions)))
        return cast(Iterator[Event[ItemSeen]], events)

    def first_positions(self, source: int) -> dict[str, int]:
        """By item id, the position of the first `item-seen` of each item that has had more than one."""
        query = "SELECT id, min(position) FROM earlier_versions WHERE source = ? GROUP BY id"
        return dict(self._db.execute(query, (source,)))

    def item_seen_before(self, source: int, item_id: str, position: int) -> ItemSeen | None:
        query = "SELECT max(position) FROM earlier_versions WHERE source = ? AND id = ? AND position < ?"
        earlier = self._value(query, source, item_id, position)
        return cast(ItemSeen, self._log.event_at(earlier).payload) if earlier else None

    def damping_events(self, source: int) -> Iterator[Event[ItemsDamped]]:
        """The source's `items-damped` events, newest first."""
        events = self._log.where(
            "position IN (SELECT position FROM damped WHERE source = ?)", source, newest_first=True
        )
        return cast(Iterator[Event[ItemsDamped]], events)

    def past(self, source: int, item_id: str, count: int) -> Past:
        seen = self.item_position(source, item_id)
        revised = "SELECT min(position) FROM revisions WHERE source = ? AND id = ? AND position > ?"
        first = self._value(revised, source, item_id, seen) or seen
        told, after, *recent = self.at(item_id, [seen, first, *self.positions(source, item_id, count)])
        return Past(told, told if told.item.content_hash else after, recent)

    def title_as_reread(self, source: int | None, item_id: str, title: str) -> str:
        """The title without its HTML entities, such as `&amp;`, if a later check read it that way.

        Otherwise as it is.
        """
        if source is None or "&" not in title or (decoded := entities_decoded(title)) == title:
            return title
        return decoded if self.past(source, item_id, 1).recent[-1].item.title == decoded else title

    def damped_count(self, first: int, last: int, source: int | None = None) -> int:
        """How many changes were damped between these positions."""
        column, rows = ("total", "") if source is None else ("of_source", f"source = {source} AND")
        query = f"SELECT {column} FROM damped WHERE {rows} position <= ? ORDER BY position DESC LIMIT 1"
        return max(0, int(self._value(query, last) or 0) - int(self._value(query, first - 1) or 0))

    def damped_since(self, moment: str, source: int | None = None) -> int:
        """How many changes were damped at or after this time."""
        last = self._log.position

        def is_recent_from(position: int) -> bool:
            following = self._value("SELECT min(position) FROM damped WHERE position >= ?", position)
            return not following or self._log.event_at(following).timestamp >= moment

        return self.damped_count(bisect_left(range(last + 1), True, key=is_recent_from), last, source)

    def damped_by_source(self, first: int, last: int) -> dict[str, int]:
        query = "SELECT key, id FROM sources WHERE key IN (SELECT source FROM damped WHERE position BETWEEN ? AND ?)"
        rows = self._db.execute(f"{query} AND id != '' ORDER BY id", (first, last)).fetchall()
        return {source_id: self.damped_count(first, last, key) for key, source_id in rows}

    def damped_changes(self, first: int, last: int, source: int | None = None) -> Iterator[list[DampedChange]]:
        """The damped changes between these positions, newest first, as one list for each event.

        Changes that an earlier release recorded without their text are left out.
        """
        rows = "damped WHERE" if source is None else f"damped WHERE source = {source} AND"
        query = f"SELECT position, source FROM {rows} position BETWEEN ? AND ? ORDER BY position DESC"
        for position, key in self._db.execute(query, (first, last)):
            items = cast(ItemsDamped, self._log.event_at(position).payload).items
            yield [self._damped_change(key, position, one) for one in items if one.base or one.reason == "ignored"]

    def _damped_change(self, source: int, position: int, damped: Damped) -> DampedChange:
        *earlier, version = self.at(damped.item_id, self.positions(source, damped.item_id, 2, position + 1))
        if damped.base:
            return DampedChange(source, earlier[0], version)
        # A new row that is ignored. Its text is in the baseline just before.
        blank = version.item.model_copy(update={"title": "", "summary": "", "summary_rest": "", "references": ()})
        return DampedChange(source, version._replace(item=blank), version._replace(position=position, reason="ignored"))
