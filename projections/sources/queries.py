"""Queries about the sources that the log knows."""

from collections.abc import Iterator, Sequence

import orjson

from watchline.events.envelope import Event
from watchline.events.payloads import Payload
from watchline.projections.sources.state import COVERED_AT, SELECT_SOURCES, SOURCES, Listing, SourceState
from watchline.store.queries import Queries


class Sources(Queries):
    def all(self) -> list[SourceState]:
        return list(self.each())

    def each(self) -> Iterator[SourceState]:
        return map(SourceState._make, self._db.execute(f"{SELECT_SOURCES} ORDER BY key"))

    def listings(self) -> list[Listing]:
        query = f"SELECT {', '.join(Listing._fields)} FROM sources ORDER BY key"
        return list(map(Listing._make, self._db.execute(query)))

    def get(self, source_id: str) -> SourceState | None:
        rows = self._db.execute(f"{SELECT_SOURCES} WHERE id = ?", (source_id,)).fetchall()
        return SourceState._make(rows[0]) if rows else None

    def named(self, ids: Sequence[str]) -> dict[str | None, SourceState]:
        query = f"{SELECT_SOURCES} WHERE id IN (SELECT value FROM json_each(?))"
        return {
            source.id: source
            for source in map(SourceState._make, self._db.execute(query, (orjson.dumps(ids).decode(),)))
        }

    def keyed(self, key: int | None) -> SourceState | None:
        return next(
            map(SourceState._make, self._db.execute(f"{SELECT_SOURCES} WHERE key = ?", (key,)).fetchall()), None
        )

    def versions(self) -> Iterator[tuple[str | None, str]]:
        """Each source's id and version. Apart from its times, the snapshot file changes only with these."""
        return self._db.execute("SELECT id, version FROM sources")

    def former_ids(self) -> dict[str, int]:
        """The ids that sources had before a rename, each with its source's key."""
        return dict(self._db.execute("SELECT id, source FROM former_ids"))

    def any_seeded_by(self, position: int) -> bool:
        return bool(self._value("SELECT 1 FROM sources WHERE seeded_position <= ? LIMIT 1", position))

    def last_success(self) -> str | None:
        return self._value(f"SELECT max({COVERED_AT}) FROM {SOURCES} WHERE id != ''") or None

    def events(self, source: SourceState, count: int = -1) -> list[Event[Payload]]:
        """The source's latest listings, recorded checks, gaps, pauses and mutes, under whatever id it had."""
        latest = "SELECT position FROM source_events WHERE source = ? ORDER BY position DESC LIMIT ?"
        return list(self._log.where(f"position IN ({latest})", source.key, count))

    def last_event(self, source: SourceState) -> int | None:
        """The position of the latest event that `events` would return."""
        return self._value("SELECT max(position) FROM source_events WHERE source = ?", source.key) or None

    def has_failed_check(self, check_id: str) -> bool:
        return bool(self._value("SELECT 1 FROM failed_checks WHERE id = ?", check_id))

    def paused(self) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT id FROM sources WHERE paused_at != '' AND id != ''")}

    def refused(self) -> list[str]:
        """The sources whose last check ended in a `Retry-After`."""
        return [name for (name,) in self._db.execute("SELECT id FROM sources WHERE retry_at != '' AND id != ''")]
