"""The holes in each source's coverage: gaps, refreshes, pauses and failures. A run of failures is one row."""

import sqlite3
from collections.abc import Sequence
from typing import Literal, NamedTuple

import orjson

from watchline.events.envelope import Event
from watchline.events.report_events import ReportPublished
from watchline.events.source_events import (
    SUCCESSES,
    Batch,
    CoverageGap,
    SourceChecked,
    SourcePaused,
    SourceResumed,
    SourcesUnchanged,
)
from watchline.projections.sources.keys import KeyedProjection
from watchline.projections.sources.sets import keys_in, members_of
from watchline.store.queries import Queries

_OPEN = "9999"
"""The end of a run of failures that no success has ended yet, and of a pause that still lasts."""
_RECOVERED = "entries that had dropped off were read from older pages"

_TABLES = """
-- Gaps, refreshes, pauses and runs of failures. `position` is that of the event that opened each.
-- For a gap that older pages narrowed, `until` is when it was found, and `narrowed_to` is its end.
CREATE TABLE holes (
    source INTEGER, position INTEGER, since TEXT, until TEXT, state TEXT, reason TEXT,
    checks INTEGER DEFAULT 0, caught_up INTEGER DEFAULT 0, narrowed_to TEXT, PRIMARY KEY (source, position)
) WITHOUT ROWID;
CREATE INDEX holes_by_end ON holes (source, until);
"""


class Hole(NamedTuple):
    start: str
    end: str
    state: Literal["gap", "recovered", "failed", "skipped", "paused"]
    reason: str
    checks: int
    """How many checks failed."""
    caught_up: bool
    """Whether the success that ended the failures reached back to before them."""

    @property
    def is_open(self) -> bool:
        return self.end == _OPEN


class HoleProjection(KeyedProjection):
    name, version, tables = "holes", 4, _TABLES

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({CoverageGap: self._gap, SourceChecked: self._checked, SourcesUnchanged: self._unchanged})
        self.handle({SourcePaused: self._paused, SourceResumed: self._resumed})
        self.handle({ReportPublished: lambda event: self._failed_again(event.payload.unchanged)})

    def _paused(self, event: Event[SourcePaused]) -> None:
        reason = f"paused by {event.payload.by}" if event.payload.by else "paused"
        self._add(self._key(event.payload.source_id), event.position, event.timestamp, _OPEN, "paused", reason)

    def _resumed(self, event: Event[SourceResumed]) -> None:
        self._run(
            "UPDATE holes SET until = ?1, since = min(since, ?1) WHERE source = ?2 AND until = ?3 AND state = 'paused'",
            (event.timestamp, self._key(event.payload.source_id), _OPEN),
        )

    def _gap(self, event: Event[CoverageGap]) -> None:
        gap = event.payload
        self._add(self._key(gap.source_id), event.position, gap.start, gap.found_at or gap.end, "gap", gap.reason)
        if gap.found_at:
            query = "UPDATE holes SET narrowed_to = ? WHERE source = ? AND position = ?"
            self._run(query, (gap.end, self._key(gap.source_id), event.position))

    def _checked(self, event: Event[SourceChecked]) -> None:
        position, checked = event.position, event.payload
        source = self._key(checked.source_id)
        at, failures = checked.checked_at, f"WHERE source = :source AND until = '{_OPEN}' AND state = 'failed'"
        values = {"source": source, "at": at, "reason": checked.reason}
        was_failing = bool(self._run(f"SELECT 1 FROM holes {failures}", values).fetchall())
        if checked.outcome not in SUCCESSES:
            if not was_failing:
                self._add(source, position, at, _OPEN, "failed", "")
            self._run(f"UPDATE holes SET reason = :reason, checks = checks + 1 {failures}", values)
            return
        if checked.skipped_from:
            self._add(source, position, checked.skipped_from, at, "skipped", "--refresh took what was there as seen")
        if was_failing:
            self._run(
                "UPDATE holes SET until = :at, since = min(since, :at), caught_up = NOT EXISTS"
                " (SELECT 1 FROM holes AS later WHERE later.source = holes.source AND later.position > holes.position"
                " AND later.state != 'paused')"
                f" {failures}",
                values,
            )
        if checked.recovered_from:
            self._add(source, position, checked.recovered_from, at, "recovered", _RECOVERED)
        if checked.archive_from:
            query = "UPDATE holes SET state = 'recovered', reason = ? WHERE source = ? AND state = 'gap' AND since >= ?"
            self._run(query, (_RECOVERED, source, checked.archive_from))

    def _unchanged(self, event: Event[SourcesUnchanged]) -> None:
        for source_id, back in event.payload.set_back.items():
            self._set_back(self._key(source_id), back.at, back.to)
        for batch in event.payload.batches:
            self._failed_again(batch)

    def _failed_again(self, batch: Batch | None) -> None:
        if not batch:
            return
        for repeat in batch.failed:
            self._run(
                "UPDATE holes INDEXED BY holes_by_end SET checks = checks + 1"
                " WHERE source IN (SELECT value FROM json_each(?)) AND until = ? AND state = 'failed'",
                (str(keys_in(members_of(self._db, batch.roster, repeat.sources) or 0)), _OPEN),
            )

    def _set_back(self, source: int | None, now: str, trusted: str) -> None:
        """Correct the holes that are dated in the future.

        Their true times are unknown, so make them as wide as possible.
        """
        self._run("UPDATE holes SET since = ? WHERE source = ? AND since > ?", (trusted, source, now))
        self._run("UPDATE holes SET until = ?1 WHERE source = ?2 AND until > ?1 AND until != ?3", (now, source, _OPEN))

    def _add(self, *hole: object) -> None:
        self._run("INSERT INTO holes (source, position, since, until, state, reason) VALUES (?, ?, ?, ?, ?, ?)", hole)


class Holes(Queries):
    def since(self, source_id: str, since: str, limit: int = -1) -> list[Hole]:
        """The source's holes that end, or were found, at or after `since`, sorted by end with the latest first."""
        query = (
            "SELECT since, min(until, coalesce(narrowed_to, until)), state, reason, checks, caught_up"
            " FROM holes INDEXED BY holes_by_end"
            " WHERE source = (SELECT key FROM sources WHERE id = ?) AND until >= ? ORDER BY until DESC LIMIT ?"
        )
        return list(map(Hole._make, self._db.execute(query, (source_id, since, limit))))

    def failing_since(self, source: int) -> str | None:
        """When the source's current run of failures began. None if it is not failing."""
        query = "SELECT since FROM holes INDEXED BY holes_by_end WHERE source = ? AND until = ? AND state = 'failed'"
        return self._value(query, source, _OPEN) or None

    def missed(self, source_ids: Sequence[str], since: str, until: str, *, or_found: bool) -> list[tuple[str, str]]:
        """The sources that have a gap or a refresh in this span, each as its id and the hole's state.

        With `or_found`, an earlier gap counts too if it was found in this span.
        """
        query = (
            "SELECT DISTINCT id, state FROM sources CROSS JOIN holes INDEXED BY holes_by_end ON source = key"
            " WHERE id IN (SELECT value FROM json_each(?)) AND until > ? AND since < ?"
            " AND state IN ('gap', 'skipped') AND (? OR coalesce(narrowed_to, until) > ?2)"
        )
        return self._db.execute(query, (orjson.dumps(source_ids).decode(), since, until, or_found)).fetchall()

    def is_recovered(self, gap: Event[CoverageGap]) -> bool:
        """Whether a later reading of the source's archive has closed the gap."""
        query = "SELECT state FROM holes WHERE source IN (SELECT key FROM sources WHERE id = ?) AND position = ?"
        return bool(self._value(query, gap.payload.source_id, gap.position) == "recovered")
