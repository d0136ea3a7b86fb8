"""Classified items, a page at a time. A page costs the same however long the log is."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from watchline.events.envelope import Event
from watchline.events.payloads import ItemClassified
from watchline.store.lines import Lines


class Classified(NamedTuple):
    event: Event[ItemClassified]
    source: int | None
    """Its source's key, which outlives a rename."""


class ClassifiedState(Lines):
    def classes(self) -> dict[str, int]:
        """How often each has been given."""
        return dict(self._db.execute("SELECT class, items FROM classes"))

    def classified(
        self,
        classes: Sequence[str],
        first: int,
        last: int,
        count: int,
        source: int | None = None,
        *,
        oldest_first: bool = False,
        with_repeats: bool = False,
    ) -> list[Classified]:
        """Between these positions, and newest first unless asked otherwise.

        An item that `run --since` reported again comes once. A report's own list asks for the repeats too.
        """
        tables = [
            "classified WHERE"
            if source is None
            else "classified INDEXED BY classified_by_source WHERE source = :source AND",
            *["repeats WHERE (:source IS NULL OR source = :source) AND"] * with_repeats,
        ]
        queries = (
            f"SELECT position, source FROM {table} class = :class AND position BETWEEN :first AND :last"
            f" ORDER BY position {'' if oldest_first else 'DESC'} LIMIT :count"
            for table in tables
        )
        values = {"source": source, "first": first, "last": last, "count": count}
        rows = [
            row
            for query in queries
            for name in set(classes)
            for row in self._db.execute(query, values | {"class": name})
        ]
        rows = sorted(rows, key=lambda row: row[0], reverse=not oldest_first)[:count]
        return [Classified(cast(Event[ItemClassified], self.event_at(position)), key) for position, key in rows]

    def present_link(self, source: int | None, item_id: str) -> str:
        """Where the source lists the item today. Empty if it gives no link."""
        return str(self._value("SELECT link FROM items WHERE source = ? AND id = ?", source, item_id) or "")

    def candidate_cause(self, key: str) -> int:
        """The position of the item that a `kfm-candidate` is for. 0 if another tool wrote the candidate."""
        return int(self._value("SELECT owed FROM candidates WHERE key = ?", key) or 0)

    def first_classified_from(self, moment: str) -> int:
        """The position from which on all were classified at or after this time.

        Times rise with positions, but for where a clock was set back.
        """
        start: int = self._value("SELECT max(position) FROM setbacks WHERE at < ?", moment) or 1
        low, high = start, self.position + 1
        while low < high:
            middle = (low + high) // 2
            earlier = next(self.latest(ItemClassified, 1, middle + 1), None)
            low, high = (
                (low, middle)
                if earlier and earlier.timestamp >= moment and earlier.position >= start
                else (middle + 1, high)
            )
        return low
