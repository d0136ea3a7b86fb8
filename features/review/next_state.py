"""The state that a review leaves: boundaries that moved only where all was seen and shown, and the keys."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from watchline.events import times
from watchline.features.review.comparison import LIMIT, UNCOMPARED, UNDATED, Lane, boundary_of
from watchline.features.review.profile import SELF
from watchline.features.review.selection import Selection
from watchline.features.review.sightings import Sighting, is_window, locator_of
from watchline.features.review.state import SCHEMA, Compared, Criterion, Keyed, MonitorState, Pending, SourceMark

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
_WAIT_FOR_OTHERS = timedelta(days=90)


def next_state(before: MonitorState | None, lanes: Sequence[Lane], selection: Selection, as_of: str) -> MonitorState:
    waiting = {sighting: UNDATED for item in selection.undated for sighting in item.sightings}
    waiting |= {sighting: LIMIT for pick in selection.held_over for sighting in pick.item.sightings}
    cut = {sighting.source.id for sighting, reason in waiting.items() if reason == LIMIT}
    marks = [_mark(lane, as_of, is_cut=lane.observation.source.id in cut) for lane in lanes]
    # Sources that were not asked for this time keep their place.
    reviewed = {lane.mark.id for lane in lanes if lane.mark}
    others = [
        mark.model_copy(update={"comparison_from": boundary_of(mark, before)})
        for mark in (before.sources if before else ())
        if before and mark.id not in reviewed
    ]
    # A key outlives its own source's boundary while another source, which may carry it too, is behind.
    earliest = min((mark.comparison_from or as_of for mark in (*marks, *others)), default=as_of)
    earliest = max(earliest, times.whole_seconds(times.stamp(times.parse(as_of) - _WAIT_FOR_OTHERS)))
    rows: list[Keyed] = []
    left = [one for pick in (*selection.queue, *selection.held_over) if pick.has_left for one in pick.item.sightings]
    for lane, mark in zip(lanes, marks, strict=True):
        rows += _rows(
            lane,
            [one for one in left if one.source.id == mark.id],
            waiting,
            min(earliest, mark.comparison_from or ""),
            as_of,
        )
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
    return (
        before.model_copy(update=fields)
        if before
        else MonitorState(schema=SCHEMA, schema_version=1, subject="watchlist", **fields)
    )


def _mark(lane: Lane, as_of: str, *, is_cut: bool) -> SourceMark:
    observation, boundary = lane.observation, lane.boundary
    through, covered = min(as_of, observation.through or as_of), lane.mark and lane.mark.covered_through
    place: dict[str, Any] = {}
    if lane.coverage in ("complete", "baseline", "accepted", "new", "stale"):
        place = {} if is_cut else {"log_id": observation.log_id, "log_position": observation.log_position}
        covered = max(through, covered or "")
        boundary = boundary if is_cut else max(through, boundary or "")
    elif not boundary and not lane.has_keys:
        boundary = as_of  # It was unread at its baseline: what it publishes from now on is new.
    was_read = observation.is_available
    fields: dict[str, Any] = {
        "id": observation.source.id,
        "locator": locator_of(observation.source),
        "last_observed_at": through if was_read else lane.mark.last_observed_at if lane.mark else as_of,
        "access": "available" if was_read else "unavailable",
        "comparison_from": boundary,
        "coverage": "complete" if lane.coverage in ("baseline", "accepted", "new") else lane.coverage,
        "covered_through": covered or None,
        **place,
    }
    if not is_window(observation.source):
        fields["watched_from"] = (lane.mark and lane.mark.watched_from) or lane.boundary or boundary
    return lane.mark.model_copy(update=fields) if lane.mark else SourceMark(**fields)


def _compared_version(lane: Lane, sighting: Sighting, *, is_waiting: bool) -> dict[str, str | None]:
    row, record = lane.rows.get(sighting), sighting.record
    before = {"version": row.version, "recorded_at": row.recorded_at} if row else {}
    if not record or is_waiting:
        return before
    digest = before.get("version")
    # The log alone may be behind what an earlier review saw for itself.
    is_behind = not (lane.observation.is_fresh and record.is_listed) and not lane.unseen[sighting]
    if not digest or not (is_behind or record.latest.has_digest(digest)):
        digest = record.latest.digest
    return {"version": digest, "recorded_at": record.last_recorded_at}


def _rows(
    lane: Lane, departed: Sequence[Sighting], waiting: dict[Sighting, str], forget_before: str, as_of: str
) -> Iterator[Keyed]:
    source_id = lane.observation.source.id
    first_seen = min(as_of, lane.observation.through or as_of)
    if lane.coverage == "truncated" and lane.covered_through:
        # A key that seemed to date from before the gap would close it.
        after_gap = times.stamp(times.parse(lane.covered_through) + timedelta(seconds=1))
        first_seen = max(first_seen, times.whole_seconds(after_gap))
    for sighting in (*(one for one, novelty in lane.sightings.items() if novelty != "ahead"), *departed):
        row, is_edit = lane.rows.get(sighting), lane.sightings.get(sighting) == "edited"
        # Another tool's key stays, so that it still knows its row.
        key = row.key if row and not row.key.startswith(_OUR_KEYS) else sighting.keys[0]
        aliases = [
            name for name in (*sighting.keys, sighting.entry.hash and sighting.fingerprint) if name and name != key
        ]
        fields: dict[str, Any] = {
            **{name: value for name, value in ((row and row.model_extra) or {}).items() if name not in _FIELDS},
            "key": key,
            "source_id": source_id,
            # The edit of an event is another event, whose key must last until a run has recorded it.
            "observed_at": row.observed_at if row and (is_window(sighting.source) or not is_edit) else first_seen,
            "locator": sighting.locator,
            "aliases": aliases,
            "published": sighting.date,
        }
        fields |= _compared_version(lane, sighting, is_waiting=sighting in waiting)
        if reason := waiting.get(sighting):
            held_against = (row.comparison_from if isinstance(row, Pending) else None) or lane.boundary
            audience = None if lane.audience == SELF else lane.audience
            yield Pending(**fields, reason=reason, comparison_from=held_against, audience=audience)
        elif isinstance(row, Compared):
            yield Compared(**fields, watch_key=row.watch_key, observed_state=row.observed_state)
        else:
            is_compared = lane.coverage != "new" or lane.sightings.get(sighting) != "old"
            yield Compared(**fields, watch_key=_WATCH.key, observed_state="compared" if is_compared else UNCOMPARED)
    listed = {id(row) for sighting, row in lane.rows.items() if lane.sightings[sighting] != "ahead"}
    gone = {id(row) for row in lane.departed()}
    if lane.lists_something or (lane.observation.is_available and not is_window(lane.observation.source)):
        keep_from = lane.observation.keep_from or "9999"
        if not is_window(lane.observation.source):
            # The next review's look-back may list these again.
            day_before = times.parse(lane.boundary or as_of) - timedelta(seconds=times.DAY)
            keep_from = min(keep_from, times.whole_seconds(times.stamp(day_before)))
        old = (row for row in lane.compared if (row.published or row.observed_at) < forget_before)
        gone |= {id(row) for row in old if row.observed_at < keep_from}
    for row in (*lane.compared, *lane.pending):
        if id(row) not in listed and id(row) not in gone:
            yield row.model_copy(update={"source_id": source_id})
