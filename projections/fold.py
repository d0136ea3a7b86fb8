"""What each event about sources, items and reports does to the index."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from typing import Any

import orjson

from watchline.events import kfm
from watchline.events.entries import shape_of
from watchline.events.envelope import Event
from watchline.events.payloads import (
    SUCCESSES,
    WATERMARK,
    CatalogSeen,
    CoverageGap,
    ItemClassified,
    ItemsDamped,
    ItemSeen,
    ItemsRekeyed,
    KfmCandidate,
    LogOpened,
    Payload,
    ReportPublished,
    SourceChecked,
    SourceImported,
    SourceListed,
    SourcesUnchanged,
)
from watchline.events.routing import source_of
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked, WorkReleased
from watchline.projections.claims import ClaimFold
from watchline.projections.coverage import bears_on_coverage
from watchline.projections.tables import UNFINISHED
from watchline.projections.work_fold import WorkFold

SNAPSHOT_ENTRIES = 200

_ABOUT_A_SOURCE = {SourceListed, SourceImported, SourceChecked, CoverageGap, ItemsRekeyed, ItemsDamped}
_RESULTS = {ItemClassified, DeliveryMade, DeliveryFailed, WorkParked, WorkReleased}


class Fold:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._run = db.cursor().execute
        self._keys: dict[str, int] = {}
        self._begun: tuple[int, str] | None = None
        self._touched: set[int] = set()
        self._classes: Counter[str] = Counter()
        self._work = WorkFold(db)
        self._steps: dict[type[Payload], Callable[[int, Any], None]] = {
            **self._work.steps,
            **ClaimFold(db).steps,
            LogOpened: self._log_opened,
            SourceListed: self._source_listed,
            SourceImported: self._source_imported,
            CoverageGap: self._coverage_gap,
            ItemSeen: self._item_seen,
            ItemsRekeyed: self._items_rekeyed,
            ItemsDamped: self._items_damped,
            CatalogSeen: self._catalog_seen,
            SourceChecked: self._source_checked,
            SourcesUnchanged: self._sources_unchanged,
            ItemClassified: self._item_classified,
            KfmCandidate: self._kfm_candidate,
            ReportPublished: self._report_published,
        }

    def apply(self, event: Event[Payload]) -> None:
        self._timestamp = event.timestamp
        if step := self._steps.get(type(event.payload)):
            step(event.position, event.payload)
        if type(payload := event.payload) in _ABOUT_A_SOURCE:
            self._begun = None
            self._about_a_source(self._key(source_of(payload) or ""), event.position, payload)
        elif type(payload) in _RESULTS:
            self._run("INSERT INTO results VALUES (?, ?)", (vars(payload)["cause"], event.position))
            self._work.count_attempt(event)
        self._work.route(event)

    def finish(self) -> None:
        """What is done once a source, however many of its events were applied."""
        for row in self._classes.items():
            self._run("INSERT INTO classes VALUES (?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items", row)
        for key in sorted(self._touched):
            query = "SELECT id, hash FROM items WHERE source = ? ORDER BY arrival DESC LIMIT ?"
            latest = self._run(query, (key, SNAPSHOT_ENTRIES)).fetchall()
            entries = [{"id": item_id, "hash": digest} for item_id, digest in reversed(latest)]
            indented = orjson.dumps(entries, option=orjson.OPT_INDENT_2).replace(b"\n", b"\n      ")
            self._run("INSERT OR REPLACE INTO snapshot_entries VALUES (?, ?)", (key, indented.decode()))

    def _about_a_source(self, key: int, position: int, payload: Payload) -> None:
        self._run("INSERT INTO source_events VALUES (?, ?)", (key, position))
        if isinstance(payload, ItemsRekeyed | ItemsDamped):
            for item in payload.items:
                self._run("INSERT OR IGNORE INTO item_events VALUES (?, ?, ?)", (key, item.item_id, position))
        elif bears_on_coverage(payload):
            self._run("INSERT INTO source_troubles VALUES (?, ?)", (key, position))

    def _key(self, source_id: str) -> int:
        if source_id not in self._keys:
            self._run("INSERT OR IGNORE INTO sources (id) VALUES (?)", (source_id,))
            [(self._keys[source_id],)] = self._run("SELECT key FROM sources WHERE id = ?", (source_id,))
            self._touched.add(self._keys[source_id])
        return self._keys[source_id]

    def _update(self, source_id: str, assignments: str, *values: object) -> None:
        self._run(f"UPDATE sources SET {assignments} WHERE key = ?", (*values, self._key(source_id)))

    def _update_item(self, key: int, item_id: str, assignments: str, *values: object) -> None:
        self._run(f"UPDATE items SET {assignments} WHERE source = ? AND id = ?", (*values, key, item_id))

    def _log_opened(self, position: int, opened: LogOpened) -> None:
        self._run("UPDATE head SET log_id = ? WHERE log_id IS NULL", (opened.log_id,))

    def _source_listed(self, position: int, listed: SourceListed) -> None:
        if listed.renamed_from:
            self._rename(listed)
        # Validators and a Retry-After belong to an address, and so does a check that is under way. A watermark stays,
        # and so does the note of how the recorded text was extracted.
        self._run(
            "UPDATE sources SET retry_at = NULL, version = version || '+',"
            f" cursor = json_patch('{{}}', json_object('{WATERMARK}', json_extract(cursor, '$.{WATERMARK}'),"
            " 'extractor', json_extract(cursor, '$.extractor')))"
            " WHERE id = ? AND url NOT IN ('', ?)",
            (listed.source_id, listed.url),
        )
        details = (listed.title, listed.kind, listed.url, listed.homepage, self._timestamp)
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

    def _source_imported(self, position: int, imported: SourceImported) -> None:
        key, count = self._key(imported.source_id), len(imported.entries)
        for arrival, entry in enumerate(imported.entries, -count):
            self._run(
                "INSERT OR IGNORE INTO items (source, id, hash, link, arrival) VALUES (?, ?, ?, '', ?)",
                (key, entry.id, entry.hash, arrival),
            )
        self._update(
            imported.source_id,
            "seeded_position = 0, covered_at = ?, pruned_before = ?",
            imported.last_fetched_at,
            imported.last_fetched_at if count >= SNAPSHOT_ENTRIES else None,
        )

    def _coverage_gap(self, position: int, gap: CoverageGap) -> None:
        self._update(gap.source_id, "gap_version = ?", gap.version)

    def _item_seen(self, position: int, item: ItemSeen) -> None:
        key = self._key(item.source_id)
        if item.check_id and self._begun != (key, item.check_id):
            # Should this check be cut off, an older one from the same version must not undo the edits that it saw.
            self._begun = key, item.check_id
            self._update(item.source_id, "version = ?", item.check_id + UNFINISHED)
        self._run(
            "INSERT INTO items (source, id, entry_id, hash, link, arrival, position, published)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET entry_id = excluded.entry_id, hash = excluded.hash, link = excluded.link,"
            " position = excluded.position, published = excluded.published",
            (key, item.item_id, item.entry_id or None, item.hash, item.link, position, position, item.published),
        )
        if item.change == "baseline":
            return
        self._run("INSERT INTO pending (consumer, position) VALUES ('classifier', ?)", (position,))
        if item.change == "edited":
            self._update_item(
                key,
                item.item_id,
                "changed_by = ?, streak = ?, shape = ?",
                item.check_id,
                item.streak,
                shape_of(item.title, item.summary),
            )
        if item.since:
            self._run(
                "INSERT OR IGNORE INTO backlog VALUES (?, ?, ?, ?)",
                (key, item.since, item.item_id, item.hash),
            )
        # The mark on the item, unlike the candidate's key, survives a rename of its source.
        mark = "UPDATE items SET candidate = 1 WHERE source = ? AND id = ? AND NOT candidate"
        if kfm.is_candidate(item) and self._run(mark, (key, item.item_id)).rowcount:
            self._run(
                "INSERT INTO pending (consumer, position, key) SELECT 'kfm', :position, :key"
                " WHERE NOT EXISTS (SELECT 1 FROM candidates WHERE key = :key)",
                {"position": position, "key": kfm.item_key(item)},
            )

    def _items_rekeyed(self, position: int, rekeyed: ItemsRekeyed) -> None:
        key = self._key(rekeyed.source_id)
        for item in rekeyed.items:
            self._update_item(key, item.item_id, "entry_id = ?, link = ?", item.entry_id, item.link)

    def _items_damped(self, position: int, damped: ItemsDamped) -> None:
        key = self._key(damped.source_id)
        for item in damped.items:
            values = (item.hash, item.shape, item.streak, damped.check_id)
            self._update_item(key, item.item_id, "damped = 1, hash = ?, shape = ?, streak = ?, changed_by = ?", *values)

    def _catalog_seen(self, position: int, catalog: CatalogSeen) -> None:
        self._update(catalog.source_id, "catalog_position = ?", position)

    def _source_checked(self, position: int, checked: SourceChecked) -> None:
        source, at = checked.source_id, checked.checked_at
        status = (at, checked.outcome, checked.reason, checked.retry_at, checked.errors, checked.holds, checked.due_at)
        self._update(
            source, "checked_at = ?, outcome = ?, reason = ?, retry_at = ?, errors = ?, holds = ?, due_at = ?", *status
        )
        if checked.outcome in SUCCESSES:
            if WATERMARK in checked.cursor:
                self._advance(source, int(checked.cursor[WATERMARK]), at)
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

    def _sources_unchanged(self, position: int, batch: SourcesUnchanged) -> None:
        for source_id, at in batch.checks.items():
            # A batch is written late, so a newer check may be in the log already.
            self._run(
                "UPDATE sources SET covered_at = max(covered_at, :at), checked_at = max(checked_at, :at),"
                " outcome = CASE WHEN failures = 0 AND :at > checked_at THEN 'clean' ELSE outcome END"
                " WHERE id = :id",
                {"at": at, "id": source_id},
            )
        for source_id, at in batch.read.items():
            self._run("UPDATE sources SET read_at = max(coalesce(read_at, ''), ?) WHERE id = ?", (at, source_id))
        for source_id, watermark in batch.watermarks.items():
            self._advance(source_id, watermark, batch.checks.get(source_id))

    def _advance(self, source_id: str, watermark: int, at: str | None) -> None:
        self._run(
            f"UPDATE sources SET progress_at = :at, cursor = json_set(cursor, '$.{WATERMARK}', :watermark)"
            f" WHERE id = :id AND :watermark > coalesce(json_extract(cursor, '$.{WATERMARK}'), -1)",
            {"at": at, "id": source_id, "watermark": watermark},
        )

    def _item_classified(self, position: int, classified: ItemClassified) -> None:
        self._run("DELETE FROM pending WHERE consumer = 'classifier' AND position = ?", (classified.cause,))
        # Not through `_key`, which would have the source's part of the snapshot made again.
        self._run(
            "INSERT INTO classified VALUES (?, ?, (SELECT key FROM sources WHERE id = ?))",
            (classified.classification, position, classified.source_id),
        )
        self._classes[classified.classification] += 1

    def _kfm_candidate(self, position: int, candidate: KfmCandidate) -> None:
        key = kfm.event_key(candidate.event_id)
        owed = self._run("DELETE FROM pending WHERE key = ?", (key,)).rowcount
        self._run("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)", (key, position, owed))

    def _report_published(self, position: int, report: ReportPublished) -> None:
        self._run("INSERT INTO reports VALUES (?, ?, ?)", (position, report.report_id, report.end))
