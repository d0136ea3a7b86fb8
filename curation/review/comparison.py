"""Each source against the checkpoint: how far it is covered, and which of its entries are new."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from watchline.curation.review.profile import SELF
from watchline.curation.review.sightings import Observation, Sighting, locator_of, sightings_of
from watchline.curation.review.state import Compared, Keyed, MonitorState, Pending, SourceMark
from watchline.events import playlists, times
from watchline.events.entries import Entry
from watchline.events.links import canonical

LIMIT, UNDATED = "cut by the limit", "its date is missing or has no zone"
UNCOMPARED = "listed when its source was added"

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
    audience: str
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
        """Pending items that the source no longer lists. They cannot be ranked again, so each awaits its audience."""
        listed = set(map(id, self.rows.values()))
        ours = (row for row in self.pending if self.audience in (SELF, row.audience or SELF))
        return [row for row in ours if id(row) not in listed] if self.observation.entries else []


def boundary_of(mark: SourceMark, state: MonitorState) -> str | None:
    return mark.comparison_from or (state.as_of if mark.coverage == "complete" else None)


def compare(
    observations: Sequence[Observation],
    checkpoint: Checkpoint,
    ceiling: str | None,
    accepted: Collection[str],
    audience: str,
) -> list[Lane]:
    """Entries dated after `ceiling` are left for a later review."""
    state, lanes = checkpoint.state, []
    compared, pending, holders = defaultdict(list), defaultdict(list), defaultdict(set)
    for row in state.items if state else ():
        compared[row.source_id].append(row)
        # What an added source listed was never compared, so it vouches for no other source's entry.
        for key in (row.key, *row.aliases) if row.observed_state != UNCOMPARED else ():
            holders[key].add(row.source_id)
    for waiting in state.pending_items if state else ():
        pending[waiting.source_id].append(waiting)
    marks = {mark.id: mark for mark in (state.sources if state else ())}
    requested = {observation.source.id for observation in observations}
    renamed = {mark.locator: mark for mark in marks.values() if mark.id not in requested}
    for observation in observations:
        mark = marks.get(observation.source.id) or renamed.pop(locator_of(observation.source), None)
        boundary = boundary_of(mark, state) if mark and state else checkpoint.cutoff
        own = (compared[mark.id], pending[mark.id]) if mark else ([], [])
        lanes.append(lane := Lane(observation, mark, *own, boundary, audience))
        if observation.entries is None:
            lane.why = observation.reason
            continue
        _sort(lane, holders, ceiling)
        lane.coverage, lane.why = _coverage(lane, is_baseline=not state and not checkpoint.cutoff)
        if lane.coverage == "truncated" and observation.source.id in accepted:
            lane.coverage, lane.why = "accepted", f"gap accepted: {lane.why}"
    return lanes


def _sort(lane: Lane, holders: Mapping[str, set[str]], ceiling: str | None) -> None:
    source, own_id = lane.observation.source, lane.mark and lane.mark.id
    own: list[Keyed] = [*lane.pending, *lane.compared]
    rows = {key: row for row in own for key in (*row.aliases, row.key)}
    # Another tool's keys are not ours, but its locators are the entries' links.
    by_locator = {canonical(row.locator): row for row in own if not row.aliases}
    for sighting in sightings_of(source, lane.observation.entries or ()):
        by_text = f"text:{source.id}:{sighting.fingerprint[5:]}"
        names = (*sighting.keys, sighting.fingerprint if sighting.keys[0] == by_text else by_text, sighting.entry.id)
        found = (rows[name] for name in names if name in rows and not _reuses_link(sighting, rows[name]))
        if row := next(found, None) or by_locator.pop(canonical(sighting.entry.link), None):
            lane.rows[sighting] = row
        if isinstance(row, Compared) and row.observed_state == UNCOMPARED:
            lane.sightings[sighting] = "old"
        elif isinstance(row, Compared) or any(
            holder != own_id for key in sighting.keys for holder in holders.get(key, ())
        ):
            lane.sightings[sighting] = "known"
        else:
            lane.sightings[sighting] = _novelty(lane, sighting.entry, row, ceiling)


def _reuses_link(sighting: Sighting, row: Keyed) -> bool:
    """Another id, text and date is another item. Another id alone was only reissued."""
    has_other_id = len(sighting.keys) > 1 and len(row.aliases) > 1 and sighting.keys[0] not in (row.key, *row.aliases)
    return (
        has_other_id
        and sighting.fingerprint not in row.aliases
        and (not row.published or row.published != sighting.date)
    )


def _novelty(lane: Lane, entry: Entry, row: Keyed | None, ceiling: str | None) -> Novelty:
    date = entry.published if entry.zoned else None
    if isinstance(row, Pending) and row.reason != UNDATED:
        return "held over"
    if ceiling and date and date > ceiling:
        return "ahead"
    if isinstance(row, Pending):
        # There is a baseline now, and its key is not in it.
        return "old" if _is_surely_by(entry, row.comparison_from or lane.boundary) else "new" if date else "by key"
    if not lane.has_keys:
        since = lane.boundary or (lane.mark and lane.mark.last_observed_at)
        return "old" if not since else "undated" if not date else "new" if date > since else "old"
    return "by key" if not (date and lane.boundary) else "new" if date > lane.boundary else "late"


def _is_surely_by(entry: Entry, moment: str | None) -> bool:
    """In whatever zone it was meant."""
    if not moment or not entry.published:
        return False
    return entry.published <= (moment if entry.zoned else times.stamp(times.parse(moment) - timedelta(hours=12)))


def _coverage(lane: Lane, *, is_baseline: bool) -> tuple[Coverage, str]:
    observation, since = lane.observation, lane.covered_through
    if is_baseline:
        return "baseline", ""
    if not since and not lane.has_keys:
        return "new", "the checkpoint has no boundary for it, so its entries are taken as its baseline"
    if playlists.is_full_playlist(observation.source.url, count := len(observation.entries or ())):
        return "truncated", playlists.FULL
    if gap := next((gap for gap in observation.gaps if gap[1] > (since or "")), None):
        return "truncated", f"the log has a possible gap from {gap[0]} to {gap[1]}"
    if not _reaches_back(lane, since):
        oldest = min(filter(None, (sighting.date for sighting in lane.sightings)), default=None)
        reach = f"goes back only to {oldest[:16]}Z" if oldest else "has no sure dates"
        return (
            "truncated",
            f"it {reach}, and lists no known key" if count else "it is suddenly empty",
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
    return any(_is_surely_by(sighting.entry, since) for sighting in lane.sightings)
