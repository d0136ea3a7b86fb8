"""What each event does to the index. Those about sources and reports are here, and the rest are handed on."""

import sqlite3
from collections.abc import Callable
from typing import Any

import orjson

from watchline.events import times
from watchline.events.envelope import Event, Unreadable, line_hash
from watchline.events.payloads import (
    SUCCESSES,
    WATERMARK,
    CatalogSeen,
    CoverageGap,
    ItemsDamped,
    ItemsRekeyed,
    KfmCandidate,
    LogOpened,
    Payload,
    ReportPublished,
    SetBack,
    SourceChecked,
    SourceImported,
    SourceListed,
    SourcesUnchanged,
)
from watchline.events.routing import source_of
from watchline.events.skimming import Block, Classed, Seen
from watchline.events.sources import WATCH_SCHEME
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked, WorkReleased
from watchline.projections.claims import ClaimFold
from watchline.projections.clock import corrected
from watchline.projections.holes import HoleFold
from watchline.projections.item_fold import SNAPSHOT_ENTRIES, ItemFold
from watchline.projections.rows import Rows
from watchline.projections.source_keys import SourceKeys
from watchline.projections.state import SourceState
from watchline.projections.work_fold import WorkFold

_ABOUT_A_SOURCE = {SourceListed, SourceImported, SourceChecked, CoverageGap, ItemsRekeyed, ItemsDamped}
_RESULTS = {DeliveryMade, DeliveryFailed, WorkParked, WorkReleased}
# The common events that need none of the rows that `ItemFold` holds back.
_AMID_ITEMS = {SourceChecked, CoverageGap, SourcesUnchanged, KfmCandidate, ReportPublished, DeliveryMade}
_COLUMNS = ", ".join(name.removesuffix("_json") for name in SourceState._fields[1:])


class Fold:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._run = db.cursor().execute
        self._lines = Rows(db, "INSERT OR FAIL INTO lines VALUES {}", "(?, ?, ?)")
        self._last: tuple[int, int, bytes] | None = None
        [self._timestamp] = self._run("SELECT at FROM head").fetchone()
        self._keys = SourceKeys(db)
        self._items = ItemFold(db, self._keys)
        self._work = WorkFold(db)
        self._holes = HoleFold(db)
        self._steps: dict[type[Payload], Callable[[int, Any], None]] = {
            **self._items.steps,
            **self._work.steps,
            **ClaimFold(db).steps,
            LogOpened: self._log_opened,
            SourceListed: self._source_listed,
            SourceImported: self._source_imported,
            CoverageGap: self._coverage_gap,
            CatalogSeen: self._catalog_seen,
            SourceChecked: self._source_checked,
            SourcesUnchanged: self._sources_unchanged,
            ReportPublished: self._report_published,
        }

    def apply(self, block: Block) -> list[tuple[int, str]]:
        """Returns the position and the problem of each line that cannot be read."""
        unreadable = []
        lines, items, work = self._lines.values, self._items, self._work
        for position, start, event in zip(block.positions, block.starts, block.events, strict=True):
            payload: Payload | Seen | Classed
            if type(event) is Seen:
                items.seen(position, payload := event)
            elif type(event) is Classed:
                items.classified(position, payload := event)
            elif isinstance(event, Event):
                self._apply(event)
                payload = event.payload
            else:
                lines += (position, start, None)
                if isinstance(event, Unreadable):
                    unreadable.append((position, event.problem))
                continue
            lines += (position, start, payload.type)
            if work.routes:
                work.route(position, payload)
        if block.starts:
            self._last = block.positions[-1], block.starts[-1], block.last_line
        self._items.write_some()
        self._lines.write_some()
        return unreadable

    def finish(self) -> None:
        if self._last:
            position, start, line = self._last
            head = (position, start, line_hash(line), self._timestamp)
            self._run("UPDATE head SET position = ?, start = ?, hash = ?, at = ?", head)
        self._lines.flush()
        self._items.finish()

    def _apply(self, event: Event[Payload]) -> None:
        if event.timestamp < self._timestamp:
            self._run("INSERT INTO setbacks VALUES (?, ?)", (event.position, event.timestamp))
        self._timestamp, kind = event.timestamp, type(payload := event.payload)
        if kind not in _AMID_ITEMS:
            self._items.settle()
        if step := self._steps.get(kind):
            step(event.position, payload)
        if kind in _ABOUT_A_SOURCE:
            self._items.end_check()
            self._about_a_source(self._keys.touch(source_of(payload) or ""), event.position, payload)
        elif kind in _RESULTS:
            self._run("INSERT INTO results VALUES (?, ?)", (vars(payload)["cause"], event.position))
            self._work.count_attempt(event)

    def _about_a_source(self, key: int, position: int, payload: Payload) -> None:
        self._run("INSERT INTO source_events VALUES (?, ?)", (key, position))
        if isinstance(payload, ItemsRekeyed | ItemsDamped):
            for item in payload.items:
                self._run("INSERT OR IGNORE INTO item_events VALUES (?, ?, ?)", (key, item.item_id, position))

    def _update(self, source_id: str, assignments: str, *values: object) -> None:
        self._run(f"UPDATE sources SET {assignments} WHERE key = ?", (*values, self._keys.touch(source_id)))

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
            self._keys.forget()

    def _source_imported(self, position: int, imported: SourceImported) -> None:
        key, count = self._keys.touch(imported.source_id), len(imported.entries)
        for arrival, entry in enumerate(imported.entries, -count):
            self._run(
                "INSERT OR IGNORE INTO items (source, id, hash, link, arrival) VALUES (?, ?, ?, '', ?)",
                (key, entry.id, entry.hash, arrival),
            )
        self._update(
            imported.source_id,
            "seeded_position = 0, covered_at = ?, watched_since = ?, pruned_before = ?",
            imported.last_fetched_at,
            imported.last_fetched_at,
            imported.last_fetched_at if count >= SNAPSHOT_ENTRIES else None,
        )

    def _coverage_gap(self, position: int, gap: CoverageGap) -> None:
        self._update(gap.source_id, "gap_version = ?", gap.version)
        self._holes.gap(self._keys.touch(gap.source_id), position, gap)

    def _catalog_seen(self, position: int, catalog: CatalogSeen) -> None:
        self._update(catalog.source_id, "catalog_position = ?", position)

    def _source_checked(self, position: int, checked: SourceChecked) -> None:
        source, at = checked.source_id, checked.checked_at
        self._items.checked(checked)
        status = (at, checked.outcome, checked.reason, checked.retry_at, checked.errors, checked.holds, checked.due_at)
        self._update(
            source,
            "checked_at = ?, outcome = ?, reason = ?, retry_at = ?, errors = ?, holds = ?, due_at = ?,"
            " watched_since = min(coalesce(watched_since, ?1), ?1)",
            *status,
        )
        key = self._keys.touch(source)
        [(failures,)] = self._run("SELECT failures FROM sources WHERE key = ?", (key,))
        self._holes.checked(key, position, checked, was_failing=bool(failures))
        if checked.outcome in SUCCESSES:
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

    def _sources_unchanged(self, position: int, batch: SourcesUnchanged) -> None:
        for source_id, back in batch.set_back.items():
            self._set_back(self._keys.touch(source_id), back)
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

    def _set_back(self, key: int, back: SetBack) -> None:
        [row] = self._run(f"SELECT key, {_COLUMNS} FROM sources WHERE key = ?", (key,))
        values = corrected(past := SourceState._make(row), back)[1:]
        self._run(f"UPDATE sources SET ({_COLUMNS}) = ({', '.join('?' * len(values))}) WHERE key = ?", (*values, key))
        self._holes.set_back(key, back.at, back.to)
        if back.watermark is not None and past.url.partition(" ")[0] == f"{WATCH_SCHEME}schedule":
            # Only the false clock made these ticks fire, so each is still owed at its true time.
            self._items.settle()
            after = times.whole_seconds(times.from_micros(back.watermark))
            self._run("UPDATE items SET untold = 1 WHERE source = ? AND published > ?", (key, after))

    def _advance(self, source_id: str, watermark: int, at: str | None) -> None:
        self._run(
            f"UPDATE sources SET progress_at = :at, cursor = json_set(cursor, '$.{WATERMARK}', :watermark)"
            f" WHERE id = :id AND :watermark > coalesce(json_extract(cursor, '$.{WATERMARK}'), -1)",
            {"at": at, "id": source_id, "watermark": watermark},
        )

    def _report_published(self, position: int, report: ReportPublished) -> None:
        self._run("INSERT INTO reports VALUES (?, ?, ?)", (position, report.report_id, report.end))
