"""Each source against the checkpoint: how far it is covered, and which of its entries are new."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from watchline.curation.review.sightings import Observation, Sighting, sightings_of
from watchline.curation.review.state import Compared, Keyed, MonitorState, Pending, SourceMark
from watchline.events import times

LIMIT, UNDATED = "cut by the limit", "its date is missing or has no zone"
_PLAYLIST_ENTRIES = 15

Coverage = Literal["complete", "baseline", "accepted", "truncated", "stale", "new", "unavailable"]
GAPS = ("truncated", "stale", "new", "unavailable")
Novelty = Literal["new", "late", "by key", "held over", "known", "old", "undated", "ahead"]
CANDIDATES = ("new", "late", "by key", "held over")


@dataclass(frozen=True)
class Checkpoint:
    """With neither a cutoff nor a state, the review takes a baseline."""

    shown: str = "new"
    cutoff: str | None = None
    state: MonitorState | None = None
    error: str | None = None


@dataclass
class Lane:
    """One source's part of a review."""

    observation: Observation
    mark: SourceMark | None
    compared: Sequence[Compared]
    pending: Sequence[Pending]
    boundary: str | None
    coverage: Coverage = "unavailable"
    why: str = ""
    sightings: dict[Sighting, Novelty] = field(default_factory=dict)
    rows: dict[Sighting, Keyed] = field(default_factory=dict)
    """What the checkpoint has of each."""

    @property
    def covered_through(self) -> str | None:
        return (self.mark and self.mark.covered_through) or self.boundary

    @property
    def has_keys(self) -> bool:
        return bool(self.compared or self.pending or (self.mark and self.mark.covered_through))

    def departed(self) -> list[Pending]:
        """Pending items that the source no longer lists."""
        listed = set(map(id, self.rows.values()))
        return [row for row in self.pending if id(row) not in listed] if self.observation.entries else []


def boundary_of(mark: SourceMark, state: MonitorState) -> str | None:
    return mark.comparison_from or (state.as_of if mark.coverage == "complete" else None)


def compare(
    observations: Sequence[Observation], checkpoint: Checkpoint, ceiling: str | None, accepted: Collection[str]
) -> list[Lane]:
    """Entries dated after `ceiling` are left for a later review."""
    state, lanes = checkpoint.state, []
    compared, pending = defaultdict(list), defaultdict(list)
    for row in state.items if state else ():
        compared[row.source_id].append(row)
    for waiting in state.pending_items if state else ():
        pending[waiting.source_id].append(waiting)
    seen = {key for rows in compared.values() for row in rows for key in (row.key, *row.aliases)}
    marks = {mark.id: mark for mark in (state.sources if state else ())}
    requested = {observation.source.id for observation in observations}
    renamed = {mark.locator: mark for mark in marks.values() if mark.id not in requested}
    for observation in observations:
        mark = marks.get(observation.source.id) or renamed.pop(observation.source.address, None)
        boundary = boundary_of(mark, state) if mark and state else checkpoint.cutoff
        lanes.append(
            lane := Lane(
                observation, mark, compared[mark.id] if mark else (), pending[mark.id] if mark else (), boundary
            )
        )
        if observation.entries is None:
            lane.why = observation.reason
            continue
        _sort(lane, seen, ceiling)
        lane.coverage, lane.why = _coverage(lane, is_baseline=not state and not checkpoint.cutoff)
        if lane.coverage == "truncated" and observation.source.id in accepted:
            lane.coverage, lane.why = "accepted", f"gap accepted: {lane.why}"
    return lanes


def _sort(lane: Lane, seen: Collection[str], ceiling: str | None) -> None:
    source = lane.observation.source
    own: list[Keyed] = [*lane.pending, *lane.compared]
    rows = {key: row for row in own for key in (*row.aliases, row.key)}
    # Another tool's keys are not ours, but its locators are the entries' links.
    by_locator = {row.locator: row for row in own if not row.aliases}
    for sighting in sightings_of(source, lane.observation.entries or ()):
        by_text = f"text:{source.id}:{sighting.fingerprint[5:]}"
        names = (*sighting.keys, sighting.fingerprint if sighting.keys[0] == by_text else by_text, sighting.entry.id)
        row = next((rows[name] for name in names if name in rows), None) or by_locator.pop(sighting.entry.link, None)
        if row:
            lane.rows[sighting] = row
        is_known = isinstance(row, Compared) or any(key in seen for key in sighting.keys)
        lane.sightings[sighting] = "known" if is_known else _novelty(lane, sighting.date, row, ceiling)


def _novelty(lane: Lane, date: str | None, row: Keyed | None, ceiling: str | None) -> Novelty:
    if isinstance(row, Pending) and row.reason == LIMIT:
        return "held over"
    if ceiling and date and date > ceiling:
        return "ahead"
    if isinstance(row, Pending):
        return "undated" if not date else "new" if date > (row.comparison_from or lane.boundary or "") else "old"
    if not lane.has_keys:
        return "old" if not lane.boundary else "undated" if not date else "new" if date > lane.boundary else "old"
    return "by key" if not (date and lane.boundary) else "new" if date > lane.boundary else "late"


def _coverage(lane: Lane, *, is_baseline: bool) -> tuple[Coverage, str]:
    observation, since = lane.observation, lane.covered_through
    if is_baseline:
        return "baseline", ""
    if not since and not lane.has_keys:
        return "new", "the checkpoint has no boundary for it, so nothing was compared; its entries are now its baseline"
    count = len(observation.entries or ())
    if (
        "/feeds/videos.xml" in observation.source.url
        and "playlist_id=" in observation.source.url
        and count >= _PLAYLIST_ENTRIES
    ):
        return "truncated", f"a playlist's feed shows only its first {_PLAYLIST_ENTRIES} videos"
    if gap := next((gap for gap in observation.gaps if gap[1] > (since or "")), None):
        return "truncated", f"the log has a possible gap from {gap[0]} to {gap[1]}"
    if not _reaches_back(lane, since):
        oldest = min(filter(None, (sighting.date for sighting in lane.sightings)), default=None)
        reach = f"go back only to {oldest}" if oldest else "have no sure date"
        return (
            "truncated",
            f"its {count} entries {reach}, and none was known at {since}" if count else "it is suddenly empty",
        )
    return ("stale", observation.reason) if observation.reason else ("complete", "")


def _reaches_back(lane: Lane, since: str | None) -> bool:
    if not lane.sightings:
        return not (lane.compared or lane.pending)
    # A key first seen after a gap opened says nothing about that gap.
    if not since or any(row.observed_at <= since for row in lane.rows.values()):
        return bool(lane.rows)
    if lane.observation.watched_since and lane.observation.watched_since <= since:
        return True
    in_any_zone = times.stamp(times.parse(since) - timedelta(hours=12))
    entries = (sighting.entry for sighting in lane.sightings)
    return any(entry.published and entry.published <= (since if entry.zoned else in_any_zone) for entry in entries)
