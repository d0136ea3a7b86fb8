"""What batches of quiet checks do to their sources.

Batches wait in memory, and only each source's latest time is written.
A replay's cost therefore grows with sources plus runs, and not with sources times runs.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from watchline.events import times
from watchline.events.source_events import WATERMARK, Batch
from watchline.projections.sources import sets

TABLES = """
-- In epoch milliseconds. They are apart from `sources`, so that a batch changes few pages.
CREATE TABLE quiet_checks (key INTEGER PRIMARY KEY, quiet_at INTEGER, quiet_read_at INTEGER);
"""

_LATEST = "INSERT INTO quiet_checks (key, {0}) VALUES (?, ?) ON CONFLICT DO UPDATE SET {0} = max(ifnull({0}, 0), ?2)"
_MARK = f"coalesce(json_extract(cursor, '$.{WATERMARK}'), -1)"
_ADVANCE = (
    f"UPDATE sources SET progress_at = ?2, cursor = json_set(cursor, '$.{WATERMARK}', ?3)"
    f" WHERE key = ?1 AND (?3 > {_MARK} OR ?3 = {_MARK} AND ?2 < progress_at)"
)


class _Claim(NamedTuple):
    """Some of a batch's sources. Their checks began between `first` and `last`, in epoch milliseconds."""

    first: int
    last: int
    members: int
    checked: int
    offsets: str

    def times_of(self, members: int) -> Iterator[tuple[int, int]]:
        if not self.offsets:
            return ((key, self.first) for key in sets.keys_in(members))
        keys = sets.keys_in(self.checked)
        seconds = dict(zip(keys, sets.seconds_in(self.offsets, len(keys)), strict=True))
        return ((key, min(self.first + 1000 * seconds[key], self.last)) for key in sets.keys_in(members))


def _latest(claims: Sequence[_Claim]) -> list[tuple[int, int]]:
    """Each source's latest time. A claim is not unpacked for sources that a wholly later claim already covers."""
    found: dict[int, int] = {}
    overlapping: list[tuple[int, int]] = []
    decided = 0
    for claim in sorted(claims, key=lambda claim: -claim.last):
        while overlapping and -overlapping[0][0] >= claim.last:
            decided |= heappop(overlapping)[1]
        if members := claim.members & ~decided:
            for key, at in claim.times_of(members):
                found[key] = max(at, found.get(key, at))
            heappush(overlapping, (-claim.first, members))
    return sorted(found.items())


class Batches:
    """Collects the batches of one transaction.

    The tables end up the same however the log is split into transactions.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._sets: dict[tuple[str, str], int] = {}
        self._used: dict[str, int] = {}
        self._times: defaultdict[str, list[_Claim]] = defaultdict(list)
        self._lags: defaultdict[int, list[_Claim]] = defaultdict(list)
        self._moving = self._furthest = 0
        """The set of watches whose watermarks are not written yet, and the latest of those watermarks."""

    def add(self, batch: Batch, position: int) -> None:
        def members(spelled: str) -> int:
            return self.members(batch.roster, spelled, 0 if batch.offsets else position)

        first, checked = times.unix_ms(batch.at), members(batch.checked)
        claim = _Claim(first, first + 1000 * batch.seconds, checked, checked, batch.offsets)
        watches = 0
        for lag, spelled in batch.lags.items():
            watches |= (moved := members(spelled) & checked)
            self._lags[lag].append(claim._replace(members=moved))
            self._furthest = max(self._furthest, 1000 * claim.last - lag * times.MICROS)
        self._moving |= watches
        self._times["quiet_at"].append(claim)
        if read := members(batch.read) & checked & ~watches:
            self._times["quiet_read_at"].append(claim._replace(members=read))

    def members(self, roster: str, spelled: str, position: int) -> int:
        """Decode a set of sources. If `position` is not 0, store a long set, so that later events can refer to it."""
        if (members := self._sets.get((roster, spelled))) is None:
            if not spelled or (members := sets.members_of(self._db, roster, spelled)) is None:
                return 0
            self._sets[roster, spelled] = members
        if position and (base := sets.parts_of(spelled)[0]):
            self._used[base] = position
        if position and sets.is_long(spelled):
            self._used[name := sets.name_of(bits := sets.as_bytes(members))] = position
            self._db.execute("INSERT OR IGNORE INTO source_sets VALUES (?, 0, ?)", (name, bits))
        return members

    def before_watermark(self, key: int, watermark: int) -> None:
        """Flush the waiting watermarks if one of them could otherwise overwrite this one, which is later in the log."""
        if watermark <= self._furthest and self._moving >> key & 1:
            self._flush_watermarks()

    def flush(self) -> None:
        for column, claims in self._times.items():
            self._db.executemany(_LATEST.format(column), _latest(claims))
        self._db.executemany("UPDATE source_sets SET used = ?2 WHERE name = ?1", self._used.items())
        self._flush_watermarks()
        for waiting in (self._times, self._used, self._sets):
            waiting.clear()

    def _flush_watermarks(self) -> None:
        for lag, claims in self._lags.items():
            moved = ((key, times.from_micros(1000 * at), 1000 * at - lag * times.MICROS) for key, at in _latest(claims))
            self._db.executemany(_ADVANCE, moved)
        self._lags.clear()
        self._moving = self._furthest = 0
