"""One source as the log shows it: the items that a review must compare, and how far the source is covered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from watchline.app.ops.coverage import BEST_EFFORT, GAP, SKIPPED, Row, coverage_of
from watchline.app.ops.health import Watched
from watchline.app.ops.word_diff import diff_of
from watchline.events import times
from watchline.events.checks import FetchResult
from watchline.events.entries import Details, Entry
from watchline.events.envelope import Event
from watchline.events.payloads import ItemsDamped, ItemSeen
from watchline.events.sources import CATALOG_ID, Source
from watchline.features.review.records import Record, SeenVersion
from watchline.features.review.sightings import Observation, is_window
from watchline.projections.items.queries import Item
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState


@dataclass
class Findings:
    """What a review knows of a source besides what its private log says."""

    since: str
    head: int
    """The end of the workspace's log. Later positions are the review's own checks."""
    past: SourceState
    """As of that position."""
    watched_since: str | None
    log_id: str | None
    compared_to: int | None
    """The position at which the last review left this log. It holds whatever the clocks said."""
    failure: str | None = None
    is_fresh: bool = False
    details: dict[str, Details | None] = field(default_factory=dict)
    """By id, for each entry of the fresh check. The log does not keep them."""

    def is_recent(self, event: Event[ItemSeen] | Event[ItemsDamped]) -> bool:
        """The time counts too, since a restored log may have grown back past the position."""
        last = self.head if self.compared_to is None else min(self.head, self.compared_to)
        return event.position > last or times.whole_seconds(event.timestamp) >= self.since

    def take(self, reading: FetchResult) -> None:
        self.is_fresh, self.details = True, {entry.id: entry.details for entry in reading.entries or ()}
        if reading.reach and not self.past.seeded:
            self.watched_since = times.from_micros(reading.reach.watermark)


def observation(state: ReadModel, watched: Watched, source: Source, findings: Findings, as_of: str) -> Observation:
    row = watched.row(state, source, past := state.sources.get(source.id), times.parse(as_of))
    history = [item for item in state.items.history(past) if item.position] if past else []
    if not past or not (history or (row["last_success"] and row["outcome"])):
        reason = "the log has no good check of it" + (f" ({row['reason']})" if row["reason"] else "")
        return Observation(source, None, findings.failure or reason)
    coverage = coverage_of(state, row)
    holes = [
        (times.whole_seconds(span["from"]), times.whole_seconds(span["to"]), GAP if span["state"] == "gap" else SKIPPED)
        for span in coverage["spans"]
        if span["state"] in ("gap", "skipped")
    ]
    was_refreshed = any(kind == SKIPPED and end >= findings.since for _, end, kind in holes)
    records = dict(_records(state, source, past, history, findings, was_refreshed=was_refreshed))
    through = times.whole_seconds(row["last_success"] or findings.since)
    damped = takewhile(findings.is_recent, state.versions.damping_events(past.key))
    logged = findings.past
    reached = logged.covered_at if logged.watermark is None else times.from_micros(logged.watermark)
    if not logged.seeded and source.watch and source.watch.start is not None:
        reached = times.from_micros(source.watch.start)
    return Observation(
        source,
        list(records),
        findings.failure or _shortfall(source, row, coverage["not_covered"], findings, through, as_of),
        through,
        holes,
        findings.watched_since and times.whole_seconds(findings.watched_since),
        records=records,
        is_fresh=findings.is_fresh,
        has_failed=findings.failure is not None,
        keep_from=None if is_window(source) and findings.is_fresh else reached and times.whole_seconds(reached),
        damped=sum(len(event.payload.items) for event in damped),
        last_activity=_last_activity(state, history, findings),
        log_id=findings.log_id,
        log_position=findings.head if findings.log_id else None,
    )


def _shortfall(source: Source, row: Row, reasons: list[str], findings: Findings, through: str, as_of: str) -> str:
    """Why it is not covered up to now. A hole counts only if it is after the boundary, so the comparison judges it."""
    if BEST_EFFORT in reasons:
        return str(row["reason"])
    if source.id == CATALOG_ID and not findings.past.catalog_position:
        return "the log has no earlier catalog to compare it with; `watchline run` records one"
    if not (left := [reason for reason in reasons if reason not in (GAP, SKIPPED)]):
        return ""
    if findings.is_fresh:
        return f"{', '.join(left)}: {row['reason'] or f'it has been read only up to {through}'}"
    since_then = f"; since then: {row['reason']}" if row["reason"] else ""
    return f"the log's last good check of it was at {through}{since_then}" if through < as_of else ""


def _records(
    state: ReadModel, source: Source, past: SourceState, history: list[Item], findings: Findings, *, was_refreshed: bool
) -> Iterator[tuple[Entry, Record]]:
    """The items that the source lists, and all that were recorded or are dated after the boundary. Newest first."""
    recent: dict[str, list[Event[ItemSeen]]] = defaultdict(list)
    for event in takewhile(findings.is_recent, state.versions.items_seen(past.key)):
        recent[event.payload.item_id].append(event)

    def is_listed(item: Item) -> bool:
        return not item.left_at if is_window(source) else item.entry_id in findings.details

    def is_wanted(item: Item) -> bool:
        has_news = any(event.payload.change != "backlog" for event in recent.get(item.id, ()))
        return has_news or is_listed(item) or (item.published or "") > findings.since

    wanted = [item for item in reversed(history) if is_wanted(item)]
    older = state.versions.items_at([item.position for item in wanted if item.position and item.id not in recent])
    latest, revised = {event.payload.item_id: event for event in older}, state.versions.first_positions(past.key)
    for item in wanted:
        events = recent.get(item.id, [])[::-1]
        first = revised.get(item.id, item.position)
        # A known item is a baseline again when its text is read in another way, or when a refresh takes an edit.
        kept = [one for one in events if one.payload.change != "baseline" or one.position == first or was_refreshed]
        versions = [_version(state, past, event, findings) for event in kept]
        last = events[-1] if events else latest[item.id]
        is_last_kept = bool(kept) and kept[-1] is last
        yield (
            _entry(item, last.payload, findings.details.get(item.entry_id)),
            Record(
                versions[-1] if is_last_kept else SeenVersion(last.payload, last.timestamp),
                versions,
                was_known=not events or events[0].position != first,
                is_listed=is_listed(item),
                is_current=findings.is_fresh and is_listed(item) and (is_last_kept or not events),
            ),
        )


def _entry(item: Item, seen: ItemSeen, details: Details | None) -> Entry:
    return Entry(
        item.entry_id, seen.hash, seen.title, seen.summary, item.link, seen.published, seen.zoned, seen.tags, details
    )


def _version(state: ReadModel, past: SourceState, event: Event[ItemSeen], findings: Findings) -> SeenVersion:
    item, is_logged, changed = event.payload, event.position <= findings.head, ""
    if item.change == "edited" and (before := state.versions.item_seen_before(past.key, item.item_id, event.position)):
        diffs = (diff_of(before, item) or {}).values()
        changed = " … ".join(" ".join(filter(None, (one.same or one.come for one in diff.pieces))) for diff in diffs)
    # To a log that has never read a watch, all that it answers is new, however old.
    is_news = item.change in ("new", "edited") and (is_logged or findings.past.seeded)
    return SeenVersion(item, event.timestamp if is_logged else None, is_news, changed)


def _last_activity(state: ReadModel, history: list[Item], findings: Findings) -> str | None:
    """Its newest date, or when it was last seen to change. An undated baseline counts from when it was taken."""
    moments = [item.published for item in history if item.published]
    if not history:
        return findings.past.watched_since and times.whole_seconds(findings.past.watched_since)
    [event] = state.versions.items_at([max(item.position or 0 for item in history)])
    if not moments or (event.payload.change in ("new", "edited") and findings.past.seeded):
        moments.append(times.whole_seconds(event.timestamp))
    return max(moments)
