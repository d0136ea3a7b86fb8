"""Builds the state for the next review. A source's boundary moves only if all its new items were seen and shown."""

from collections.abc import Iterator, Sequence
from typing import Any

from watchline.features.review.comparison import LIMIT, UNCOMPARED, UNDATED, Comparison
from watchline.features.review.profile import SELF
from watchline.features.review.selection import Shortlist
from watchline.features.review.sightings import Sighting, is_window, locator_of
from watchline.features.review.state import (
    SCHEMA,
    Compared,
    Criterion,
    Keyed,
    MonitorState,
    Pending,
    SourceMark,
    shifted,
)

# No interest is written here: the next review may be for another audience.
_WATCH = Criterion(
    key="new-items",
    criterion="an item whose key has not been compared",
    materiality="no rule excludes it, and it matches an interest if any is given",
)
_OUR_KEYS = ("id:", "url:", "text:", "yt:video:")
_FIELDS = {
    word for kind in (Compared, Pending) for name, field in kind.model_fields.items() for word in (name, field.alias)
}
_DAYS_TO_WAIT = 90


def next_state(
    before: MonitorState | None, comparisons: Sequence[Comparison], selection: Shortlist, as_of: str
) -> MonitorState:
    waiting = {sighting: UNDATED for item in selection.undated for sighting in item.sightings}
    waiting |= {sighting: LIMIT for pick in selection.held_over for sighting in pick.item.sightings}
    cut = {sighting.source.id for sighting, reason in waiting.items() if reason == LIMIT}
    marks = [_mark(comparison, as_of, is_cut=comparison.observation.source.id in cut) for comparison in comparisons]
    # Sources that were not asked for this time keep their place.
    reviewed = {comparison.mark.id for comparison in comparisons if comparison.mark}
    others = [
        mark.model_copy(update={"comparison_from": before.boundary_of(mark)})
        for mark in (before.sources if before else ())
        if before and mark.id not in reviewed
    ]
    # Keep a key while any source's boundary is before the item's date: that source may carry the same item.
    earliest = min((mark.comparison_from or as_of for mark in (*marks, *others)), default=as_of)
    earliest = max(earliest, shifted(as_of, days=-_DAYS_TO_WAIT))
    rows: list[Keyed] = []
    left = [one for pick in (*selection.queue, *selection.held_over) if pick.has_left for one in pick.item.sightings]
    for comparison, mark in zip(comparisons, marks, strict=True):
        departed = [one for one in left if one.source.id == mark.id]
        rows += _seen_rows(comparison, departed, waiting, as_of)
        rows += _carried_rows(comparison, min(earliest, mark.comparison_from or ""), as_of)
    if before:
        rows += (row for row in (*before.items, *before.pending_items) if row.source_id not in reviewed)
    watch = list(before.watch) if before else []
    fields: dict[str, Any] = {
        "as_of": max(as_of, before.as_of if before else ""),
        "watch": watch if any(one.key == _WATCH.key for one in watch) else [*watch, _WATCH],
        "sources": [*marks, *others],
        "items": [row for row in rows if isinstance(row, Compared)],
        "pending_items": [row for row in rows if isinstance(row, Pending)],
    }
    if before:
        return before.model_copy(update=fields)
    return MonitorState(schema=SCHEMA, schema_version=1, subject="watchlist", **fields)


def _mark(comparison: Comparison, as_of: str, *, is_cut: bool) -> SourceMark:
    observation, boundary = comparison.observation, comparison.boundary
    through, covered = min(as_of, observation.through or as_of), comparison.mark and comparison.mark.covered_through
    place: dict[str, Any] = {}
    if comparison.coverage in ("complete", "baseline", "accepted", "new", "stale"):
        place = {} if is_cut else {"log_id": observation.log_id, "log_position": observation.log_position}
        covered = max(through, covered or "")
        boundary = boundary if is_cut else max(through, boundary or "")
    elif not boundary and not comparison.has_keys:
        boundary = as_of  # The source could not be read for its baseline, so whatever it publishes later is new.
    was_read = observation.is_available
    fields: dict[str, Any] = {
        "id": observation.source.id,
        "locator": locator_of(observation.source),
        "last_observed_at": through if was_read else comparison.mark.last_observed_at if comparison.mark else as_of,
        "access": "available" if was_read else "unavailable",
        "comparison_from": boundary,
        "coverage": "complete" if comparison.coverage in ("baseline", "accepted", "new") else comparison.coverage,
        "covered_through": covered or None,
        **place,
    }
    if not is_window(observation.source):
        fields["watched_from"] = (comparison.mark and comparison.mark.watched_from) or comparison.boundary or boundary
    return comparison.mark.model_copy(update=fields) if comparison.mark else SourceMark(**fields)


def _compared_version(comparison: Comparison, sighting: Sighting, *, is_waiting: bool) -> dict[str, str | None]:
    row, record = comparison.rows.get(sighting), sighting.record
    before = {"version": row.version, "recorded_at": row.recorded_at} if row else {}
    if not record or is_waiting:
        return before
    digest = before.get("version")
    # Without a fresh check, the log may have an older version than an earlier review fetched.
    is_behind = not (comparison.observation.is_fresh and record.is_listed) and not comparison.unseen[sighting]
    if not digest or not (is_behind or record.latest.has_digest(digest)):
        digest = record.latest.digest
    return {"version": digest, "recorded_at": record.last_recorded_at}


def _seen_rows(
    comparison: Comparison, departed: Sequence[Sighting], waiting: dict[Sighting, str], as_of: str
) -> Iterator[Keyed]:
    """A row for each item that this review dealt with."""
    first_seen = min(as_of, comparison.observation.through or as_of)
    if comparison.coverage == "truncated" and comparison.covered_through:
        # Date new keys after the gap's start, or the next review would conclude that the gap is closed.
        first_seen = max(first_seen, shifted(comparison.covered_through, seconds=1))
    for sighting in (*comparison.due, *departed):
        row, is_edit = comparison.rows.get(sighting), comparison.sightings.get(sighting) == "edited"
        # Keep a key that another tool wrote, so that the tool still finds its row.
        key = row.key if row and not row.key.startswith(_OUR_KEYS) else sighting.keys[0]
        aliases = [
            name for name in (*sighting.keys, sighting.entry.hash and sighting.fingerprint) if name and name != key
        ]
        fields: dict[str, Any] = {
            **{name: value for name, value in ((row and row.model_extra) or {}).items() if name not in _FIELDS},
            "key": key,
            "source_id": comparison.observation.source.id,
            # Where a source reports events, an edit is a new event, whose key must be kept until a run records it.
            "observed_at": row.observed_at if row and (is_window(sighting.source) or not is_edit) else first_seen,
            "locator": sighting.locator,
            "aliases": aliases,
            "published": sighting.date,
        }
        fields |= _compared_version(comparison, sighting, is_waiting=sighting in waiting)
        if reason := waiting.get(sighting):
            held_against = (row.comparison_from if isinstance(row, Pending) else None) or comparison.boundary
            audience = None if comparison.audience == SELF else comparison.audience
            yield Pending(**fields, reason=reason, comparison_from=held_against, audience=audience)
        elif isinstance(row, Compared):
            yield Compared(**fields, watch_key=row.watch_key, observed_state=row.observed_state)
        else:
            is_compared = comparison.coverage != "new" or comparison.sightings.get(sighting) != "old"
            yield Compared(**fields, watch_key=_WATCH.key, observed_state="compared" if is_compared else UNCOMPARED)


def _carried_rows(comparison: Comparison, forget_before: str, as_of: str) -> Iterator[Keyed]:
    """Yield the previous state's rows for this source that this review did not deal with, and that are still needed."""
    listed = {id(row) for sighting, row in comparison.rows.items() if comparison.sightings[sighting] != "ahead"}
    gone = {id(row) for row in comparison.departed()}
    if comparison.lists_something or (
        comparison.observation.is_available and not is_window(comparison.observation.source)
    ):
        keep_from = comparison.observation.keep_from or "9999"
        if not is_window(comparison.observation.source):
            # The next review's look-back may list these again.
            keep_from = min(keep_from, shifted(comparison.boundary or as_of, days=-1))
        old = (row for row in comparison.compared if (row.published or row.observed_at) < forget_before)
        gone |= {id(row) for row in old if row.observed_at < keep_from}
    for row in (*comparison.compared, *comparison.pending):
        if id(row) not in listed and id(row) not in gone:
            yield row.model_copy(update={"source_id": comparison.observation.source.id})
