"""What the log says, as of its last line: its sources, items and reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import orjson

from watchline.events.envelope import Event
from watchline.events.payloads import (
    Cursor,
    Outcome,
    Payload,
    ReportPublished,
)
from watchline.projections.work import WorkState


@dataclass(frozen=True, slots=True)
class SourceState:
    key: int = 0
    id: str | None = None
    title: str = ""
    kind: str = ""
    url: str = ""
    homepage: str = ""
    version: str = ""
    seeded_position: int | None = None
    """Where its baseline ended: 0 if it was imported, None while it has none."""
    listed_at: str | None = None
    unread_since: str | None = None
    """Its first failure."""
    covered_at: str | None = None
    """Its last success."""
    checked_at: str | None = None
    pruned_before: str | None = None
    """Set by the import of a full snapshot, which may have dropped entries older than this."""
    outcome: Outcome | None = None
    reason: str = ""
    retry_at: str | None = None
    failures: int = 0
    gap_version: str | None = None
    catalog_position: int | None = None
    cursor: Cursor = field(default_factory=dict)

    @property
    def seeded(self) -> bool:
        return self.seeded_position is not None


class Item(NamedTuple):
    id: str
    entry_id: str
    hash: str
    link: str
    position: int | None
    """Of its latest `item-seen`; None for an item known only from an imported snapshot."""
    published: str | None = None
    imported: bool = False


_SOURCES = f"SELECT {', '.join(column.name for column in fields(SourceState))} FROM sources"


def _source(row: Sequence[Any]) -> SourceState:
    return SourceState(*[*row[:-1], orjson.loads(row[-1])])


class State(WorkState):
    """Valid only inside the transaction that made it."""

    def sources(self) -> list[SourceState]:
        return [_source(row) for row in self._db.execute(f"{_SOURCES} ORDER BY key")]

    def source(self, source_id: str) -> SourceState | None:
        rows = self._db.execute(f"{_SOURCES} WHERE id = ?", (source_id,)).fetchall()
        return _source(rows[0]) if rows else None

    def snapshot_mark(self) -> object:
        """Changes whenever the snapshot would."""
        return self._db.execute("SELECT id, version, covered_at FROM sources").fetchall()

    def former_ids(self) -> set[str]:
        return {source_id for (source_id,) in self._db.execute("SELECT id FROM former_ids")}

    def history(self, source: SourceState) -> list[Item]:
        query = (
            "SELECT id, coalesce(entry_id, id), hash, link, position, published, arrival < 0"
            " FROM items WHERE source = ? ORDER BY arrival"
        )
        return list(map(Item._make, self._db.execute(query, (source.key,))))

    def snapshot_entries(self, source: SourceState) -> bytes:
        """Its latest ids and hashes, oldest first, as the snapshot's JSON."""
        return self._value("SELECT CAST(json AS BLOB) FROM snapshot_entries WHERE source = ?", source.key) or b"[]"

    def item_count(self, source: SourceState) -> int:
        return int(self._value("SELECT count(*) FROM items WHERE source = ?", source.key))

    def latest_items(self, source: SourceState, count: int) -> list[Event[Payload]]:
        latest = "SELECT position FROM items WHERE source = ? ORDER BY position DESC LIMIT ?"
        return list(self._events(f"position IN ({latest})", source.key, count))

    def source_events(self, source: SourceState, count: int = -1) -> list[Event[Payload]]:
        """Its latest listings, recorded checks and gaps, under whatever id it had."""
        latest = "SELECT position FROM source_events WHERE source = ? ORDER BY position DESC LIMIT ?"
        return list(self._events(f"position IN ({latest})", source.key, count))

    def answered(self, source: SourceState, since: str) -> set[tuple[str, str]]:
        """The ids and hashes already surfaced for this `--since` boundary."""
        query = "SELECT id, hash FROM backlog WHERE source = ? AND since = ?"
        return set(self._db.execute(query, (source.key, since)))

    def has_failed_check(self, check_id: str) -> bool:
        return bool(self._value("SELECT 1 FROM failed_checks WHERE id = ?", check_id))

    def candidates_after(self, position: int) -> int:
        return int(self._value("SELECT count(*) FROM candidates WHERE position > ? AND owed", position))

    def reported_until(self) -> int:
        return int(self._value("SELECT last FROM reports ORDER BY position DESC LIMIT 1") or 0)

    def reports(self) -> list[tuple[str, int]]:
        """Ids and positions, oldest first."""
        return self._db.execute("SELECT id, position FROM reports ORDER BY position").fetchall()

    def report_at(self, position: int) -> Event[ReportPublished]:
        return next(self.events(ReportPublished, position, position))
