"""Classified items, a page at a time. A page costs the same however long the log is."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from watchline.events.envelope import Event
from watchline.events.payloads import ItemClassified
from watchline.projections.lines import Lines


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
    ) -> list[Classified]:
        """Between these positions, and newest first unless asked otherwise."""
        table = (
            "classified WHERE"
            if source is None
            else "classified INDEXED BY classified_by_source WHERE source = :source AND"
        )
        query = (
            f"SELECT position, source FROM {table} class = :class AND position BETWEEN :first AND :last"
            f" ORDER BY position {'' if oldest_first else 'DESC'} LIMIT :count"
        )
        values = {"source": source, "first": first, "last": last, "count": count}
        rows = [row for name in set(classes) for row in self._db.execute(query, values | {"class": name})]
        rows = sorted(rows, key=lambda row: row[0], reverse=not oldest_first)[:count]
        return [Classified(cast(Event[ItemClassified], self.event_at(position)), key) for position, key in rows]

    def first_classified_from(self, moment: str) -> int:
        """The position from which on all were classified at or after this time. Times rise with positions."""
        low, high = 1, self.position + 1
        while low < high:
            middle = (low + high) // 2
            earlier = next(self.latest(ItemClassified, 1, middle + 1), None)
            low, high = (low, middle) if earlier and earlier.timestamp >= moment else (middle + 1, high)
        return low
