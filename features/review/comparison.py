"""Each source against the checkpoint: how far it is covered, and which of its entries are new."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from watchline.events import playlists, times
from watchline.events.entries import Entry
from watchline.events.sources import Source
from watchline.features.review.profile import SELF
from watchline.features.review.records import SeenVersion
from watchline.features.review.sightings import Observation, Sighting, comparable, is_window, locator_of, sightings_of
from watchline.features.review.state import Compared, Keyed, MonitorState, Pending, SourceMark
from watchline.text.links import link_key

LIMIT, UNDATED = "cut by the limit", "its date is missing or has no zone"
UNCOMPARED = "listed when its source was added"

Coverage = Literal["complete", "baseline", "accepted", "truncated", "stale", "new", "unavailable"]
GAPS = ("truncated", "stale", "new", "unavailable")
Novelty = Literal["new", "late", "by key", "edited", "held over", "known", "old", "undated", "ahead"]
CANDIDATES = ("new", "late", "by key", "edited", "held over")


@dataclass(frozen=True)
class Checkpoint:
    """With neither a cutoff nor a state, the review takes a baseline."""

    shown: str = "new"
    cutoff: str | None = None
    state: MonitorState | None = None
    error: str | None = None

    @property
    def is_baseline(self) -> bool:
        return not self.state and not self.cutoff

    def marks(self, sources: Sequence[Source]) -> list[SourceMark | None]:
        """What the state has of each source: under its id, or else at its address."""
        marks = {mark.id: mark for mark in (self.state.sources if self.state else ())}
        requested = {source.id for source in sources}
        renamed = {mark.locator: mark for mark in marks.values() if mark.id not in requested}
        return [marks.get(source.id) or renamed.pop(locator_of(source), None) for source in sources]

    def since(self, mark: SourceMark | None) -> str | None:
        """From when a source's history is needed."""
        if not self.state:
            return self.cutoff
        return (mark and (boundary_of(mark, self.state) or mark.last_observed_at)) or self.state.as_of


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
    unseen: dict[Sighting, Sequence[SeenVersion]] = field(default_factory=dict)
    """The versions of each that are news, oldest first."""

    @property
    def covered_through(self) -> str | None:
        return (self.mark and self.mark.covered_through) or self.boundary

    @property
    def has_keys(self) -> bool:
        return bool(self.compared or self.pending or (self.mark and self.mark.covered_through))

    @property
    def lists_something(self) -> bool:
        """An empty or failed answer does not show that any item has gone."""
        return self.observation.is_available and any(sighting.is_listed for sighting in self.sightings)

    def departed(self) -> list[Pending]:
        """Pending items that the source no longer lists. They cannot be ranked again, so each awaits its audience."""
        listed = set(map(id, self.rows.values()))
        ours = (row for row in self.pending if self.audience in (SELF, row.audience or SELF))
        return [row for row in ours if id(row) not in listed] if self.lists_something else []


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
            holders[comparable(key)].add(row.source_id)
    for waiting in state.pending_items if state else ():
        pending[waiting.source_id].append(waiting)
    marks = checkpoint.marks([observation.source for observation in observations])
    for observation, mark in zip(observations, marks, strict=True):
        boundary = boundary_of(mark, state) if mark and state else checkpoint.cutoff
        if state and not mark and observation.watched_since and observation.watched_since <= state.as_of:
            boundary = state.as_of  # The state never heard of it, but the log reaches back that far.
        own = (compared[mark.id], pending[mark.id]) if mark else ([], [])
        lanes.append(lane := Lane(observation, mark, *own, boundary, audience))
        if observation.entries is None:
            lane.why = observation.reason
            continue
        _sort(lane, holders, ceiling, is_baseline=checkpoint.is_baseline)
        lane.coverage, lane.why = _coverage(lane, is_baseline=checkpoint.is_baseline)
        if lane.coverage == "truncated" and observation.source.id in accepted:
            lane.coverage, lane.why = "accepted", f"gap accepted: {lane.why}"
    return lanes


def _sort(lane: Lane, holders: Mapping[str, set[str]], ceiling: str | None, *, is_baseline: bool) -> None:
    source, own_id = lane.observation.source, lane.mark and lane.mark.id
    own: list[Keyed] = [*lane.pending, *lane.compared]
    rows = {key: row for row in own for key in (*row.aliases, row.key)}
    # Another tool's keys are not ours, but its locators are the entries' links.
    by_locator = defaultdict(list)
    for foreign in (row for row in own if not row.aliases):
        by_locator[link_key(foreign.locator)].append(foreign)
    for sighting in sightings_of(lane.observation):
        by_text = f"text:{source.id}:{sighting.fingerprint[5:]}"
        names = (*sighting.keys, sighting.fingerprint if sighting.keys[0] == by_text else by_text, sighting.entry.id)
        found = (rows[name] for name in names if name in rows and not _reuses_link(sighting, rows[name]))
        if is_window(source):
            row = next(found, None)
            if not row and by_locator and (located := by_locator.get(link_key(sighting.entry.link))):
                row = located.pop()
        else:
            row = rows.get(sighting.keys[0])  # Many events are about one link, so only the id tells them apart.
        if row:
            lane.rows[sighting] = row
        lane.unseen[sighting] = unseen = [] if is_baseline else _unseen(sighting, row)
        is_edit = bool(unseen) and (isinstance(row, Compared) or unseen[0].item.change == "edited")
        if is_edit:
            lane.sightings[sighting] = "edited"
        elif isinstance(row, Compared):
            lane.sightings[sighting] = "old" if row.observed_state == UNCOMPARED else "known"
        elif is_window(source) and any(holders.get(comparable(key), set()) - {own_id} for key in sighting.keys):
            lane.sightings[sighting] = "known"
        else:
            lane.sightings[sighting] = _novelty(lane, sighting, row, ceiling)


def _unseen(sighting: Sighting, row: Keyed | None) -> list[SeenVersion]:
    if not (record := sighting.record):
        return []
    if isinstance(row, Compared):
        return record.edits_since(row)
    return [version for version in record.after(row) if version.is_news]


def _reuses_link(sighting: Sighting, row: Keyed) -> bool:
    """Another id, text and date is another item. Another id alone was only reissued."""
    has_other_id = len(sighting.keys) > 1 and len(row.aliases) > 1 and sighting.keys[0] not in (row.key, *row.aliases)
    return (
        has_other_id
        and sighting.fingerprint not in row.aliases
        and (not row.published or row.published != sighting.date)
    )


def _novelty(lane: Lane, sighting: Sighting, row: Keyed | None, ceiling: str | None) -> Novelty:
    entry, date = sighting.entry, sighting.date
    if isinstance(row, Pending) and row.reason != UNDATED:
        return "held over"
    if ceiling and date and date > ceiling:
        return "ahead"
    if lane.unseen[sighting]:
        return "by key" if not date else "late" if date <= (lane.boundary or "") else "new"
    if isinstance(row, Pending):
        # There is a baseline now, and its key is not in it.
        return "old" if _is_surely_by(entry, row.comparison_from or lane.boundary) else "new" if date else "by key"
    if sighting.record and sighting.record.was_known and lane.boundary and (date or "") <= lane.boundary:
        return "old"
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
    if observation.has_failed:
        return "unavailable", observation.reason
    if is_baseline:
        return "baseline", ""
    if not since and not lane.has_keys:
        return "new", "the checkpoint has no boundary for it, so its entries are taken as its baseline"
    listed = [sighting for sighting in lane.sightings if sighting.is_listed]
    if playlists.is_full_playlist(observation.source.url, len(listed)):
        return "truncated", playlists.FULL
    for start, end, why in observation.holes:
        if end >= (since or "") and not _is_closed(lane, listed, start, end):
            return "truncated", f"{why}, from {start} to {end}"
    if is_window(observation.source) and observation.is_fresh and not listed and (lane.compared or lane.pending):
        return "truncated", "it is suddenly empty"
    if shortfall := _short_of_boundary(lane):
        return "truncated", shortfall
    return ("stale", observation.reason) if observation.reason else ("complete", "")


def _is_closed(lane: Lane, listed: Sequence[Sighting], start: str, end: str) -> bool:
    """A hole that began before the boundary may lie wholly before it, as when reviews come more often than runs."""
    since = lane.covered_through
    if not since or start > since:
        return False
    if not is_window(lane.observation.source):
        return end == since
    return (lane.observation.is_fresh or end == since) and _reaches_back(lane, listed)


def _short_of_boundary(lane: Lane) -> str:
    """Why neither the log nor the entries reach back to the boundary; empty if one does."""
    observation, since, began = lane.observation, lane.covered_through, lane.observation.watched_since
    if began and since and began <= since:
        return ""
    if not is_window(observation.source):
        return f"it has been watched only since {began}" if began else observation.reason
    if not lane.sightings or _reaches_back(lane, list(lane.sightings)):
        return ""
    oldest = min(filter(None, (sighting.date for sighting in lane.sightings)), default=None)
    reach = f"goes back only to {oldest[:16]}Z" if oldest else "has no sure dates"
    return f"it {reach}, and lists no known key" + (f"; the log has it only since {began}" if began else "")


def _reaches_back(lane: Lane, sightings: Sequence[Sighting]) -> bool:
    since, rows = lane.covered_through, [lane.rows[sighting] for sighting in sightings if sighting in lane.rows]
    # A key first seen after a gap opened says nothing about that gap.
    if not since or any(row.observed_at <= since for row in rows):
        return bool(rows)
    return any(_is_surely_by(sighting.entry, since) for sighting in sightings)
