"""What each event does to its source."""

import sqlite3
from typing import cast

import orjson

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.item_events import ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed
from watchline.events.payloads import Payload
from watchline.events.report_events import ReportPublished
from watchline.events.source_events import (
    ACCOUNT,
    SUCCESSES,
    WATERMARK,
    Batch,
    CatalogSeen,
    CoverageGap,
    SetBack,
    SourceChecked,
    SourceImported,
    SourceListed,
    SourceMuted,
    SourcePaused,
    SourceResumed,
    SourcesUnchanged,
    SourceUnmuted,
)
from watchline.projections.items.projection import SNAPSHOT_ENTRIES
from watchline.projections.sources import batches, sets
from watchline.projections.sources.clock import corrected
from watchline.projections.sources.keys import KeyedProjection
from watchline.projections.sources.state import SELECT_SOURCES, UNFINISHED, SourceState

_SWITCHES = (SourcePaused, SourceResumed, SourceMuted, SourceUnmuted)
_HISTORY = (SourceListed, SourceImported, SourceChecked, CoverageGap, ItemsRekeyed, ItemsDamped, *_SWITCHES)
"""The events that `source_events` lists."""
_COLUMNS = ", ".join(name.removesuffix("_json") for name in SourceState._fields[1:])

_TABLES = """
-- `key` outlives a rename; `id` is null once another source has been renamed to it.
CREATE TABLE sources (
    key INTEGER PRIMARY KEY, id TEXT UNIQUE, title TEXT DEFAULT '', kind TEXT DEFAULT '',
    url TEXT DEFAULT '', homepage TEXT DEFAULT '', version TEXT DEFAULT '', cursor TEXT DEFAULT '{}',
    seeded_position INTEGER, unread_since TEXT, covered_at TEXT, checked_at TEXT, pruned_before TEXT,
    outcome TEXT, reason TEXT DEFAULT '', retry_at TEXT, failures INTEGER DEFAULT 0,
    listed_at TEXT, version_at TEXT, read_at TEXT, pace TEXT,
    errors INTEGER DEFAULT 0, holds INTEGER DEFAULT 0, due_at TEXT, progress_at TEXT,
    gap_version TEXT, catalog_position INTEGER, watched_since TEXT, look_back_floor INTEGER,
    paused_at TEXT, resumed_at TEXT, muted_at TEXT
);
CREATE TABLE source_events (source INTEGER, position INTEGER, PRIMARY KEY (source, position)) WITHOUT ROWID;
CREATE TABLE former_ids (id TEXT PRIMARY KEY, source INTEGER) WITHOUT ROWID;
CREATE TABLE failed_checks (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class SourceProjection(KeyedProjection):
    name, version, tables, reads = "sources", 5, _TABLES + sets.TABLES + batches.TABLES, ()

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._begun: tuple[str, str] | None = None
        self._batches = batches.Batches(db)
        self.handle(
            {
                SourceListed: self._source_listed,
                SourceImported: self._source_imported,
                CoverageGap: self._coverage_gap,
                CatalogSeen: self._catalog_seen,
                SourceChecked: self._source_checked,
                SourcesUnchanged: self._sources_unchanged,
                ReportPublished: self._report_published,
                SourcePaused: self._paused,
                SourceResumed: self._resumed,
                SourceMuted: lambda event: self._update(event.payload.source_id, "muted_at = ?", event.timestamp),
                SourceUnmuted: lambda event: self._update(event.payload.source_id, "muted_at = NULL"),
                **dict.fromkeys((ItemSeen, ItemsDamped, ItemsCompleted), self._check_begun),
            }
        )
        self.handle(dict.fromkeys(_HISTORY, self._add_to_history))

    def flush(self) -> None:
        self._batches.flush()

    def _add_to_history(self, event: Event[Payload]) -> None:
        self._begun = None
        key = self._key_for(vars(event.payload)["source_id"])
        self._run("INSERT INTO source_events VALUES (?, ?)", (key, event.position))

    def _key_for(self, source_id: str) -> int:
        """The source's key, which is created if the source has none yet."""
        if self._key(source_id) is None:
            key = cast(int, self._run("INSERT INTO sources (id) VALUES (?)", (source_id,)).lastrowid)
            [(before,)] = self._run("SELECT max(name) FROM rosters WHERE size = ?", (key - 1,))
            self._run("INSERT INTO rosters VALUES (?, ?)", (key, sets.name_of(f"{before or ''} {source_id}".encode())))
        return cast(int, self._key(source_id))

    def _check_begun(self, event: Event[ItemSeen | ItemsDamped | ItemsCompleted]) -> None:
        source_id, check_id = check = event.payload.source_id, event.payload.check_id
        if check != self._begun:
            self._begun, key = check, self._key_for(source_id)
            if check_id:
                # Should this check be cut off, an older one from the same version must not undo the edits that it saw.
                self._run("UPDATE sources SET version = ? WHERE key = ?", (check_id + UNFINISHED, key))

    def _update(self, source_id: str, assignments: str, *values: object) -> None:
        self._run(f"UPDATE sources SET {assignments} WHERE key = ?", (*values, self._key_for(source_id)))

    def _source_listed(self, event: Event[SourceListed]) -> None:
        listed = event.payload
        if listed.renamed_from:
            self._rename(listed)
        # Validators, a Retry-After and a back-off belong to an address, and so does a check that is under way.
        # A watermark stays, and so do the note of how the text was extracted, and a cursor that names its account.
        self._run(
            "UPDATE sources SET retry_at = NULL, due_at = NULL, version = version || '+',"
            f" cursor = iif(json_extract(cursor, '$.{ACCOUNT}') IS NOT NULL, cursor,"
            f" json_patch('{{}}', json_object('{WATERMARK}', json_extract(cursor, '$.{WATERMARK}'),"
            " 'extractor', json_extract(cursor, '$.extractor'))))"
            " WHERE id = ? AND url NOT IN ('', ?)",
            (listed.source_id, listed.url),
        )
        details = (listed.title, listed.kind, listed.url, listed.homepage, event.timestamp)
        assignments = "title = ?, kind = ?, url = ?, homepage = ?, listed_at = coalesce(listed_at, ?)"
        self._update(listed.source_id, assignments, *details)

    def _rename(self, listed: SourceListed) -> None:
        for (key,) in self._run(
            "SELECT key FROM sources WHERE url = ? AND (id = ? OR id IS NULL) ORDER BY id IS NULL, key DESC LIMIT 1",
            (listed.url, listed.renamed_from),
        ).fetchall():
            self._run("UPDATE sources SET id = NULL WHERE id = ?", (listed.source_id,))
            self._run("UPDATE sources SET id = ? WHERE key = ?", (listed.source_id, key))
            self._run("INSERT OR REPLACE INTO former_ids VALUES (?, ?)", (listed.renamed_from, key))
            self._keys.clear()

    def _source_imported(self, event: Event[SourceImported]) -> None:
        imported = event.payload
        self._update(
            imported.source_id,
            "seeded_position = 0, covered_at = ?, watched_since = ?, pruned_before = ?",
            imported.last_fetched_at,
            imported.last_fetched_at,
            imported.last_fetched_at if len(imported.entries) >= SNAPSHOT_ENTRIES else None,
        )

    def _paused(self, event: Event[SourcePaused]) -> None:
        """Record the pause.

        If the source was never read, its first check must cover the time since the pause, as it must after a failure.
        """
        self._update(
            event.payload.source_id,
            "paused_at = coalesce(paused_at, ?1), resumed_at = NULL,"
            " unread_since = coalesce(unread_since, ?1), watched_since = coalesce(watched_since, ?1)",
            event.timestamp,
        )

    def _resumed(self, event: Event[SourceResumed]) -> None:
        self._update(event.payload.source_id, "paused_at = NULL, resumed_at = ?", event.timestamp)

    def _coverage_gap(self, event: Event[CoverageGap]) -> None:
        gap = event.payload
        self._update(gap.source_id, "gap_version = ?", gap.version)

    def _catalog_seen(self, event: Event[CatalogSeen]) -> None:
        position, catalog = event.position, event.payload
        self._update(catalog.source_id, "catalog_position = ?", position)

    def _source_checked(self, event: Event[SourceChecked]) -> None:
        position, checked = event.position, event.payload
        source, at = checked.source_id, checked.checked_at
        status = (at, checked.outcome, checked.reason, checked.retry_at, checked.errors, checked.holds, checked.due_at)
        self._update(
            source,
            "checked_at = ?, outcome = ?, reason = ?, retry_at = ?, errors = ?, holds = ?, due_at = ?,"
            " watched_since = min(coalesce(watched_since, ?1), ?1)",
            *status,
        )
        if checked.outcome in SUCCESSES:
            self._batches.before_watermark(self._key_for(source), int(checked.cursor.get(WATERMARK, 0)))
            if WATERMARK in checked.cursor:
                self._advance(source, int(checked.cursor[WATERMARK]), at)
                if checked.skipped_from:
                    self._update(source, "look_back_floor = ?", times.micros(at))
            self._update(
                source,
                "version = ?, cursor = ?, covered_at = ?, version_at = ?,"
                " seeded_position = coalesce(seeded_position, ?), failures = 0, pruned_before = NULL",
                *(checked.check_id, orjson.dumps(checked.cursor).decode(), at, at, position),
            )
            if checked.pace:
                self._update(source, "read_at = ?, pace = ?", at, checked.pace.model_dump_json(exclude_defaults=True))
        else:
            self._update(source, "failures = failures + 1, unread_since = coalesce(unread_since, ?)", at)
            self._run("INSERT OR IGNORE INTO failed_checks VALUES (?)", (checked.check_id,))

    def _sources_unchanged(self, event: Event[SourcesUnchanged]) -> None:
        batch = event.payload
        for source_id, back in batch.set_back.items():
            self._set_back(self._key_for(source_id), back)
        for source_id, at in batch.checks.items():
            # A batch is written late, so a newer check may be in the log already.
            self._run(
                "UPDATE sources SET covered_at = max(covered_at, :at), checked_at = max(coalesce(checked_at, ''), :at),"
                " outcome = CASE WHEN failures = 0 AND :at > coalesce(checked_at, '') THEN 'clean' ELSE outcome END"
                " WHERE id = :id",
                {"at": at, "id": source_id},
            )
        for source_id, at in batch.read.items():
            self._run("UPDATE sources SET read_at = max(coalesce(read_at, ''), ?) WHERE id = ?", (at, source_id))
        for source_id, watermark in batch.watermarks.items():
            self._advance(source_id, watermark, batch.checks.get(source_id))
        for one in batch.batches:
            self._add_batch(one, event.position)

    def _report_published(self, event: Event[ReportPublished]) -> None:
        if quiet := event.payload.quiet:
            self._batches.members(quiet.roster, quiet.sources, event.position)
        if event.payload.unchanged:
            self._add_batch(event.payload.unchanged, event.position)

    def _add_batch(self, batch: Batch, position: int) -> None:
        self._batches.add(batch, position)
        for source_id, watermark in batch.watermarks.items():
            self._advance(source_id, watermark, batch.at)
        for repeat in batch.failed:
            due_at = times.from_micros(times.micros(batch.at) + repeat.wait * times.MICROS)
            keys = sets.keys_in(self._batches.members(batch.roster, repeat.sources, position))
            self._run(
                "UPDATE sources SET checked_at = max(ifnull(checked_at, ''), ?), due_at = ?, failures = failures + 1,"
                " errors = errors + ?, holds = holds + ? WHERE failures AND key IN (SELECT value FROM json_each(?))",
                (batch.at, due_at, repeat.errors, repeat.holds, str(keys)),
            )

    def _set_back(self, key: int, back: SetBack) -> None:
        self._batches.flush()
        [row] = self._run(f"{SELECT_SOURCES} WHERE key = ?", (key,))
        self._run("DELETE FROM quiet_checks WHERE key = ?", (key,))
        values = corrected(SourceState._make(row), back)[1:]
        self._run(f"UPDATE sources SET ({_COLUMNS}) = ({', '.join('?' * len(values))}) WHERE key = ?", (*values, key))

    def _advance(self, source_id: str, watermark: int, at: str | None) -> None:
        self._batches.before_watermark(self._key(source_id) or 0, watermark)
        self._run(
            f"UPDATE sources SET progress_at = :at, cursor = json_set(cursor, '$.{WATERMARK}', :watermark)"
            f" WHERE id = :id AND :watermark > coalesce(json_extract(cursor, '$.{WATERMARK}'), -1)",
            {"at": at, "id": source_id, "watermark": watermark},
        )
