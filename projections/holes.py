"""The holes in each source's coverage. A run of failures is one row, so reading a week costs the same in any log."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import orjson

from watchline.events import times
from watchline.events.payloads import SUCCESSES, CoverageGap, SourceChecked
from watchline.store.lines import Lines

_OPEN = "9999"
"""The end of a run of failures that no success has ended yet."""


class Hole(NamedTuple):
    start: str
    end: str
    state: Literal["gap", "failed", "skipped"]
    reason: str
    checks: int
    """How many failed."""
    caught_up: bool
    """Whether the success that ended the failures reached back to before them."""

    @property
    def is_open(self) -> bool:
        return self.end == _OPEN


class HoleFold:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._run = db.cursor().execute

    def gap(self, source: int, position: int, gap: CoverageGap) -> None:
        self._add(source, position, gap.start, gap.end, "gap", gap.reason)

    def checked(self, source: int, position: int, checked: SourceChecked, *, was_failing: bool) -> None:
        at, failures = checked.checked_at, f"WHERE source = {source} AND until = '{_OPEN}'"
        if checked.outcome not in SUCCESSES:
            if not was_failing:
                self._add(source, position, at, _OPEN, "failed", "")
            self._run(f"UPDATE holes SET reason = ?, checks = checks + 1 {failures}", (checked.reason,))
            return
        if checked.skipped_from:
            self._add(source, position, checked.skipped_from, at, "skipped", "--refresh took what was there as seen")
        if was_failing:
            self._run(
                "UPDATE holes SET until = :at, since = min(since, :at), caught_up = NOT EXISTS"
                " (SELECT 1 FROM holes AS later WHERE later.source = holes.source AND later.position > holes.position)"
                f" {failures}",
                {"at": at},
            )

    def set_back(self, source: int, now: str, trusted: str) -> None:
        """When such a hole really began or ended is not known, so it is taken at its widest."""
        self._run("UPDATE holes SET since = ? WHERE source = ? AND since > ?", (trusted, source, now))
        self._run("UPDATE holes SET until = ?1 WHERE source = ?2 AND until > ?1 AND until != ?3", (now, source, _OPEN))

    def _add(self, *hole: object) -> None:
        self._run("INSERT INTO holes (source, position, since, until, state, reason) VALUES (?, ?, ?, ?, ?, ?)", hole)


class HoleState(Lines):
    def holes(self, source_id: str, since: str, limit: int = -1) -> list[Hole]:
        """Those that end at or after `since`, the last to end first."""
        query = (
            "SELECT since, until, state, reason, checks, caught_up FROM holes INDEXED BY holes_by_end"
            " WHERE source = (SELECT key FROM sources WHERE id = ?) AND until >= ? ORDER BY until DESC LIMIT ?"
        )
        return list(map(Hole._make, self._db.execute(query, (source_id, since, limit))))

    def missed(self, source_ids: Sequence[str], since: str, until: str) -> list[tuple[str, str]]:
        """Each of these sources that has a gap or a refresh in this time, with which of the two."""
        query = (
            "SELECT DISTINCT id, state FROM sources CROSS JOIN holes INDEXED BY holes_by_end ON source = key"
            " WHERE id IN (SELECT value FROM json_each(?)) AND until > ? AND since < ? AND state != 'failed'"
        )
        return self._db.execute(query, (orjson.dumps(source_ids).decode(), since, until)).fetchall()

    def refused(self) -> list[str]:
        """The sources whose last check ended in a `Retry-After`."""
        return [name for (name,) in self._db.execute("SELECT id FROM sources WHERE retry_at != '' AND id != ''")]

    def has_entries(self, source: int) -> bool:
        return bool(self._value("SELECT 1 FROM items WHERE source = ? LIMIT 1", source))

    def dates_seen(self, source: int, until: str) -> Iterator[tuple[str, str]]:
        """The date of each of its items, newest first, with the time at which the item was recorded."""
        query = "SELECT published, position FROM items WHERE source = ? AND published <= ? ORDER BY 1 DESC"
        for date, position in self._db.execute(query, (source, until)).fetchall():
            if position:
                yield times.stamp(times.parse(date)), self.event_at(position).timestamp
