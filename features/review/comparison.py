"""Compares each source with the checkpoint: how far it is covered, and which of its entries are new."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from watchline.events import playlists
from watchline.events.entries import Entry
from watchline.events.erasures import ERASED, is_erased
from watchline.features.review.options import ReviewOptions
from watchline.features.review.profile import SELF
from watchline.features.review.sightings import Observation, Sighting, comparable, is_window, sightings_of
from watchline.features.review.state import Compared, Keyed, Pending, SourceMark, shifted
from watchline.features.review.versions import SeenVersion
from watchline.text.links import link_key

LIMIT, UNDATED = "cut by the limit", "its date is missing or has no zone"
UNCOMPARED = "listed when its source was added"

Coverage = Literal["complete", "baseline", "accepted", "truncated", "stale", "new", "unavailable"]
GAPS = ("truncated", "stale", "new", "unavailable")
Novelty = Literal["new", "late", "by key", "edited", "held over", "known", "old", "undated", "ahead"]
CANDIDATES = ("new", "late", "by key", "edited", "held over")


@dataclass
class Comparison:
    """One source compared with the checkpoint. `mark`, `compared` and `pending` are the state's rows for it."""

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
    """The state's row for each sighting that has one."""
    unseen: dict[Sighting, Sequence[SeenVersion]] = field(default_factory=dict)
    """Each sighting's versions that no review has shown, oldest first."""

    @property
    def covered_through(self) -> str | None:
        return (self.mark and self.mark.covered_through) or self.boundary

    @property
    def due(self) -> list[Sighting]:
        """The sightings that this review deals with. Those dated after `--as-of` are left for the next."""
        return [sighting for sighting, novelty in self.sightings.items() if novelty != "ahead"]

    @property
    def has_keys(self) -> bool:
        return bool(self.compared or self.pending or (self.mark and self.mark.covered_through))

    @property
    def lists_something(self) -> bool:
        """Whether the source answered with any entry. An empty or failed answer does not show that an item has gone."""
        return self.observation.is_available and any(sighting.is_listed for sighting in self.sightings)

    def departed(self) -> list[Pending]:
        """The pending items that the source no longer lists. An audience other than `self` gets only its own."""
        listed = set(map(id, self.rows.values()))
        ours = (row for row in self.pending if self.audience in (SELF, row.audience or SELF))
        return [row for row in ours if id(row) not in listed] if self.lists_something else []


def compare(observations: Sequence[Observation], options: ReviewOptions) -> list[Comparison]:
    checkpoint, state, comparisons = options.checkpoint, options.checkpoint.state, []
    compared, pending, holders = defaultdict(list), defaultdict(list), defaultdict(set)
    for row in state.items if state else ():
        compared[row.source_id].append(row)
        # A newly added source's entries were never compared, so they do not make another source's entry known.
        for key in (row.key, *row.aliases) if row.observed_state != UNCOMPARED else ():
            holders[comparable(key)].add(row.source_id)
    for waiting in state.pending_items if state else ():
        pending[waiting.source_id].append(waiting)
    marks = checkpoint.marks([observation.source for observation in observations])
    for observation in observations:
        mark = marks[observation.source.id]
        boundary = state.boundary_of(mark) if mark and state else checkpoint.cutoff
        if state and not mark and observation.watched_since and observation.watched_since <= state.as_of:
            boundary = state.as_of  # The state lacks the source, but the log reaches back that far.
        own = (compared[mark.id], pending[mark.id]) if mark else ([], [])
        comparisons.append(comparison := Comparison(observation, mark, *own, boundary, options.audience))
        if observation.entries is None:
            comparison.why = observation.reason
            continue
        _classify(comparison, holders, options)
        comparison.coverage, comparison.why = _coverage(comparison, is_baseline=checkpoint.is_baseline)
        if comparison.coverage == "truncated" and observation.source.id in options.accepted_gaps:
            comparison.coverage, comparison.why = "accepted", f"gap accepted: {comparison.why}"
    return comparisons


def _classify(comparison: Comparison, holders: Mapping[str, set[str]], options: ReviewOptions) -> None:
    """Give each sighting its novelty. `holders` has the ids of the sources that each key was compared in."""
    source, own_id = comparison.observation.source, comparison.mark and comparison.mark.id
    own: list[Keyed] = [*comparison.pending, *comparison.compared]
    rows = {key: row for row in own for key in (*row.aliases, row.key)}
    # A state from another tool has keys of its own, so its rows are matched by their links.
    by_locator = defaultdict(list)
    for foreign in (row for row in own if not row.aliases):
        by_locator[link_key(foreign.locator)].append(foreign)
    for sighting in sightings_of(comparison.observation):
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
            comparison.rows[sighting] = row
        comparison.unseen[sighting] = unseen = [] if options.checkpoint.is_baseline else _unseen(sighting, row)
        other_holders = (holders.get(comparable(key), set()) - {own_id} for key in sighting.keys if holders)
        is_edit = bool(unseen) and (isinstance(row, Compared) or unseen[0].item.change == "edited")
        if sighting.entry.title == ERASED and is_erased(sighting.entry.id):
            comparison.sightings[sighting] = "old"  # Erasure changed its keys, and left nothing to read.
        elif is_edit:
            comparison.sightings[sighting] = "edited"
        elif isinstance(row, Compared):
            comparison.sightings[sighting] = "old" if row.observed_state == UNCOMPARED else "known"
        elif is_window(source) and any(other_holders):
            comparison.sightings[sighting] = "known"
        else:
            comparison.sightings[sighting] = _novelty(comparison, sighting, row, options)


def _unseen(sighting: Sighting, row: Keyed | None) -> list[SeenVersion]:
    if not (record := sighting.record):
        return []
    if isinstance(row, Compared):
        return record.edits_since(row)
    return [version for version in record.after(row) if version.is_news]


def _reuses_link(sighting: Sighting, row: Keyed) -> bool:
    """Whether a known link has a new id, text and date, and so is a new item. A new id alone is not enough."""
    has_other_id = len(sighting.keys) > 1 and len(row.aliases) > 1 and sighting.keys[0] not in (row.key, *row.aliases)
    return (
        has_other_id
        and sighting.fingerprint not in row.aliases
        and (not row.published or row.published != sighting.date)
    )


def _novelty(comparison: Comparison, sighting: Sighting, row: Keyed | None, options: ReviewOptions) -> Novelty:
    entry, date = sighting.entry, sighting.date
    if isinstance(row, Pending) and row.reason != UNDATED:
        return "held over"
    if options.is_as_of_given and date and date > options.as_of:
        return "ahead"
    if comparison.unseen[sighting]:
        return "by key" if not date else "late" if date <= (comparison.boundary or "") else "new"
    if isinstance(row, Pending):
        # The entry was pending because it had no reliable date. Show it once now, unless it is clearly old.
        return (
            "old"
            if _is_published_by(entry, row.comparison_from or comparison.boundary)
            else "new"
            if date
            else "by key"
        )
    if sighting.record and sighting.record.was_known and comparison.boundary and (date or "") <= comparison.boundary:
        return "old"
    if not comparison.has_keys:
        since = comparison.boundary or (comparison.mark and comparison.mark.last_observed_at)
        return "old" if not since else "undated" if not date else "new" if date > since else "old"
    return "by key" if not (date and comparison.boundary) else "new" if date > comparison.boundary else "late"


def _is_published_by(entry: Entry, moment: str | None) -> bool:
    """Whether the entry was published by that moment, even if its date has no zone."""
    if not moment or not entry.published:
        return False
    return entry.published <= moment if entry.zoned else entry.published < shifted(moment, hours=-12)


def _coverage(comparison: Comparison, *, is_baseline: bool) -> tuple[Coverage, str]:
    observation, since = comparison.observation, comparison.covered_through
    if observation.has_failed:
        return "unavailable", observation.reason
    if is_baseline:
        return "baseline", ""
    if not since and not comparison.has_keys:
        return "new", "the checkpoint has no boundary for it, so its entries are taken as its baseline"
    listed = [sighting for sighting in comparison.sightings if sighting.is_listed]
    if playlists.is_full_playlist(observation.source.url, len(listed)):
        return "truncated", playlists.FULL
    for start, end, why in observation.holes:
        if end >= (since or "") and not _is_closed(comparison, listed, start, end):
            return "truncated", f"{why}, from {start} to {end}"
    if (
        is_window(observation.source)
        and observation.is_fresh
        and not listed
        and (comparison.compared or comparison.pending)
    ):
        return "truncated", "it is suddenly empty"
    if shortfall := _short_of_boundary(comparison):
        return "truncated", shortfall
    return ("stale", observation.reason) if observation.reason else ("complete", "")


def _is_closed(comparison: Comparison, listed: Sequence[Sighting], start: str, end: str) -> bool:
    """Whether a hole in the log can hide only items from before the boundary.

    That happens when reviews are more frequent than runs.
    """
    since = comparison.covered_through
    if not since or start > since:
        return False
    if not is_window(comparison.observation.source):
        return end == since
    return (comparison.observation.is_fresh or end == since) and _reaches_back(comparison, listed)


def _short_of_boundary(comparison: Comparison) -> str:
    """Why neither the log nor the entries reach back to the boundary; empty if one does."""
    observation, since, began = comparison.observation, comparison.covered_through, comparison.observation.watched_since
    if began and since and began <= since:
        return ""
    if not is_window(observation.source):
        return f"it has been watched only since {began}" if began else observation.reason
    if not comparison.sightings or _reaches_back(comparison, list(comparison.sightings)):
        return ""
    oldest = min(filter(None, (sighting.date for sighting in comparison.sightings)), default=None)
    reach = f"goes back only to {oldest[:16]}Z" if oldest else "has no sure dates"
    return f"it {reach}, and lists no known key" + (f"; the log has it only since {began}" if began else "")


def _reaches_back(comparison: Comparison, sightings: Sequence[Sighting]) -> bool:
    since, rows = (
        comparison.covered_through,
        [comparison.rows[sighting] for sighting in sightings if sighting in comparison.rows],
    )
    # A key first seen after a gap opened says nothing about that gap.
    if not since or any(row.observed_at <= since for row in rows):
        return bool(rows)
    return any(_is_published_by(sighting.entry, since) for sighting in sightings)
