"""What the log says, as of its last line: its sources, items and reports."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import orjson

from watchline.events.envelope import Event
from watchline.events.payloads import SUCCESSES, WATERMARK, Cursor, ItemSeen, Outcome, Pace, Payload, ReportPublished
from watchline.events.sources import WATCH_SCHEME
from watchline.projections.claims import ClaimState
from watchline.projections.classified import ClassifiedState
from watchline.projections.holes import HoleState
from watchline.projections.versions import VersionState
from watchline.projections.work import WorkState


class SourceState(NamedTuple):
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
    version_at: str | None = None
    """The time of the check that gave it its version."""
    read_at: str | None = None
    """Its last success that showed its entries, as a 304 or a suddenly empty document does not."""
    errors: int = 0
    holds: int = 0
    due_at: str | None = None
    progress_at: str | None = None
    """The last check that moved its watermark."""
    watched_since: str | None = None
    """Its first check."""
    look_back_floor: int | None = None
    """Its watermark at its last `--refresh`: what came before is not asked for again."""
    pace_json: str | None = None
    cursor_json: str = "{}"
    """Both are read only when asked for: a run lists every source several times."""

    @property
    def pace(self) -> Pace | None:
        return Pace.model_validate_json(self.pace_json) if self.pace_json else None

    @property
    def cursor(self) -> Cursor:
        return cast(Cursor, orjson.loads(self.cursor_json))

    @property
    def is_watch(self) -> bool:
        return self.url.startswith(WATCH_SCHEME)

    @property
    def watermark(self) -> int | None:
        return int(self.cursor[WATERMARK]) if WATERMARK in self.cursor else None

    @property
    def seeded(self) -> bool:
        return self.seeded_position is not None


class Listing(NamedTuple):
    """A source's state without its checks, and so quicker to read."""

    id: str | None
    title: str
    kind: str
    url: str
    homepage: str
    seeded_position: int | None


class Item(NamedTuple):
    id: str
    entry_id: str
    hash: str
    link: str
    position: int | None
    """Of its latest `item-seen`; None for an item known only from an imported snapshot."""
    published: str | None = None
    imported: bool = False
    changed_by: str | None = None
    """The check that last found it edited."""
    streak: int = 0
    content_hash: str = ""
    """Empty if it was recorded without its content."""
    untold: bool = False
    """Whether its latest version is still to be told: damped words once they settle, or a tick that fired early."""
    left_at: str | None = None
    """Set while its source's document does not list it."""


_SOURCES = f"SELECT {', '.join(column.removesuffix('_json') for column in SourceState._fields)} FROM sources"
_source = SourceState._make


class State(WorkState, ClaimState, ClassifiedState, HoleState, VersionState):
    """Valid only inside the transaction that made it."""

    def sources(self) -> list[SourceState]:
        return list(map(_source, self._db.execute(f"{_SOURCES} ORDER BY key")))

    def listings(self) -> list[Listing]:
        query = f"SELECT {', '.join(Listing._fields)} FROM sources ORDER BY key"
        return list(map(Listing._make, self._db.execute(query)))

    def source(self, source_id: str) -> SourceState | None:
        rows = self._db.execute(f"{_SOURCES} WHERE id = ?", (source_id,)).fetchall()
        return _source(rows[0]) if rows else None

    def sources_named(self, ids: Sequence[str]) -> dict[str | None, SourceState]:
        query = f"{_SOURCES} WHERE id IN (SELECT value FROM json_each(?))"
        return {source.id: source for source in map(_source, self._db.execute(query, (orjson.dumps(ids).decode(),)))}

    def source_keyed(self, key: int | None) -> SourceState | None:
        return next(map(_source, self._db.execute(f"{_SOURCES} WHERE key = ?", (key,)).fetchall()), None)

    def snapshot_mark(self) -> object:
        """Changes whenever the snapshot would."""
        return self._db.execute("SELECT id, version, covered_at FROM sources").fetchall()

    def former_ids(self) -> dict[str, int]:
        """Each with the key of the source that had it."""
        return dict(self._db.execute("SELECT id, source FROM former_ids"))

    def history(self, source: SourceState, *, only_untold: bool = False) -> list[Item]:
        rows = "items INDEXED BY untold_items WHERE untold AND" if only_untold else "items WHERE"
        query = (
            "SELECT id, coalesce(entry_id, id), hash, link, position, published, arrival < 0, changed_by, streak,"
            " content_hash, untold, (SELECT since FROM absent WHERE (source, id) = (items.source, items.id))"
            f" FROM {rows} source = ? ORDER BY arrival"
        )
        return list(map(Item._make, self._db.execute(query, (source.key,))))

    def snapshot_feeds(self) -> Iterator[tuple[str, str, str, bytes]]:
        """By id, each source that has been read: that id, its last success, its cursor and its entries, as JSON."""
        return self._db.execute(
            "SELECT id, covered_at, cursor, CAST(coalesce(json, '[]') AS BLOB) FROM sources"
            " LEFT JOIN snapshot_entries ON source = key WHERE id != '' AND covered_at != '' ORDER BY id"
        )

    def last_success(self) -> str | None:
        return self._value("SELECT max(covered_at) FROM sources WHERE id != ''") or None

    def item_count(self, source: SourceState) -> int:
        return int(self._value("SELECT count(*) FROM items WHERE source = ?", source.key))

    def latest_items(self, source: SourceState, count: int) -> list[Event[Payload]]:
        latest = "SELECT position FROM items WHERE source = ? ORDER BY position DESC LIMIT ?"
        return list(self._events(f"position IN ({latest})", source.key, count))

    def items_dated(self, source: SourceState, since: str, until: str) -> list[Event[ItemSeen]]:
        """The latest version of each item that is dated in this span."""
        dated = "SELECT position FROM items WHERE source = ? AND published >= ? AND published < ?"
        return cast(list[Event[ItemSeen]], list(self._events(f"position IN ({dated})", source.key, since, until)))

    def items_undated(self, source: SourceState, count: int) -> list[Event[ItemSeen]]:
        latest = "SELECT position FROM items WHERE source = ? AND published IS NULL ORDER BY position DESC LIMIT ?"
        return cast(list[Event[ItemSeen]], list(self._events(f"position IN ({latest})", source.key, count)))

    def source_events(self, source: SourceState, count: int = -1) -> list[Event[Payload]]:
        """Its latest listings, recorded checks and gaps, under whatever id it had."""
        latest = "SELECT position FROM source_events WHERE source = ? ORDER BY position DESC LIMIT ?"
        return list(self._events(f"position IN ({latest})", source.key, count))

    def item_events(self, source: SourceState, item_id: str) -> list[Event[Payload]]:
        """Those that rekeyed or damped it."""
        positions = "SELECT position FROM item_events WHERE source = ? AND id = ?"
        return list(self._events(f"position IN ({positions})", source.key, item_id))

    def owner(self, version: Event[ItemSeen]) -> SourceState | None:
        """Whatever the source has been renamed to since."""
        has = "EXISTS (SELECT 1 FROM {} WHERE source = key AND {}.id = :id AND position = :position)"
        either = " OR ".join(has.format(table, table) for table in ("items", "earlier_versions"))
        values = {"id": version.payload.item_id, "position": version.position}
        return next(map(_source, self._db.execute(f"{_SOURCES} WHERE {either}", values).fetchall()), None)

    def items_named(self, names: Sequence[str]) -> list[int]:
        """The latest positions of the items that have one of these as an id or a link."""
        among = "IN (SELECT value FROM json_each(:names))"
        query = f"SELECT position FROM items WHERE position AND (id {among} OR entry_id {among} OR link {among})"
        return [position for (position,) in self._db.execute(query, {"names": orjson.dumps(names).decode()})]

    def owners(self, positions: Sequence[int]) -> list[tuple[int, str]]:
        """The source's key and the id of each item that has a version at one of these positions."""
        among = "WHERE position IN (SELECT value FROM json_each(:positions))"
        query = f"SELECT source, id FROM items {among} UNION SELECT source, id FROM earlier_versions {among}"
        return self._db.execute(query, {"positions": orjson.dumps(positions).decode()}).fetchall()

    def versions(self, source: SourceState, item_id: str) -> list[Event[ItemSeen]]:
        one = "WHERE source = ? AND id = ?"
        positions = f"SELECT position FROM items {one} UNION SELECT position FROM earlier_versions {one}"
        return cast(list[Event[ItemSeen]], list(self._events(f"position IN ({positions})", *(source.key, item_id) * 2)))

    def fired_by(self, position: int) -> tuple[SourceState, list[ItemSeen]]:
        """The source of a successful check, and its items since the success before, whichever check recorded them."""
        [row] = self._db.execute(
            f"{_SOURCES} WHERE key = (SELECT source FROM source_events WHERE position = ?)", (position,)
        )
        source, earlier = _source(row), "SELECT position FROM source_events WHERE source = ? AND position < ?"
        checks = self._events(f"position IN ({earlier})", source.key, position, newest_first=True)
        first = next((one.position for one in checks if getattr(one.payload, "outcome", None) in SUCCESSES), 0)
        span = "WHERE source = ? AND position BETWEEN ? AND ?"
        versions = f"SELECT position FROM items {span} UNION SELECT position FROM earlier_versions {span}"
        items = (
            event.payload for event in self._events(f"position IN ({versions})", *(source.key, first, position) * 2)
        )
        return source, [item for item in items if isinstance(item, ItemSeen) and item.change in ("new", "edited")]

    def results(self, cause: int) -> list[Event[Payload]]:
        return list(self._events("position IN (SELECT position FROM results WHERE cause = ?)", cause))

    def candidate(self, key: str) -> int | None:
        return cast(int | None, self._value("SELECT position FROM candidates WHERE key = ?", key))

    def report_holding(self, position: int) -> tuple[str, int] | None:
        """Its id and position."""
        query = "SELECT id, position FROM reports WHERE position > ? AND last >= ? ORDER BY position LIMIT 1"
        return next(iter(self._db.execute(query, (position, position)).fetchall()), None)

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

    def report_named(self, report_id: str) -> Event[ReportPublished] | None:
        position = self._value("SELECT max(position) FROM reports WHERE id = ?", report_id)
        return self.report_at(position) if position else None

    def report_at(self, position: int) -> Event[ReportPublished]:
        return next(self.events(ReportPublished, position, position))
