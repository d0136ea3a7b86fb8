"""One source as the log shows it: the items that a review must compare, and how far the source is covered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from watchline.app.ops import Row
from watchline.app.ops.coverage import BEST_EFFORT, DAMAGED_LOG, GAP, PUSHED, SKIPPED, coverage_of
from watchline.app.ops.health import Watched
from watchline.events import times
from watchline.events.checks import FetchResult
from watchline.events.entries import Details, Entry
from watchline.events.envelope import Event
from watchline.events.item_events import ItemsDamped, ItemSeen
from watchline.events.sources import Source
from watchline.events.word_diff import diff_of
from watchline.features.review.sightings import Observation, is_window
from watchline.features.review.state import SourceMark
from watchline.features.review.versions import ItemVersions, SeenVersion
from watchline.projections.items.queries import Item
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState


@dataclass
class SourceContext:
    """What a review knows of one source, besides the events in its draft store."""

    since: str
    """The time from which the source's history is needed."""
    mark: SourceMark | None
    head: int
    """The last position of the workspace's log. Later positions are the review's own checks."""
    log_id: str | None
    past: SourceState
    """The source's state before those checks."""
    watched_since: str | None
    failure: str | None = None
    is_fresh: bool = False
    details: dict[str, Details | None] = field(default_factory=dict)
    """The details of each entry of the fresh check, by id. The log does not keep them."""

    def is_recent(self, event: Event[ItemSeen] | Event[ItemsDamped]) -> bool:
        """Whether the event came after the last review.

        A later position shows that, whatever the clocks said. The time counts too: a restored log reuses positions.
        """
        last = self.head
        if self.mark and self.mark.log_id == self.log_id and self.mark.log_position is not None:
            last = min(last, self.mark.log_position)
        return event.position > last or times.whole_seconds(event.timestamp) >= self.since

    def note_check(self, result: FetchResult) -> None:
        self.is_fresh, self.details = True, {entry.id: entry.details for entry in result.entries or ()}
        if result.coverage and not self.past.seeded:
            self.watched_since = times.from_micros(result.coverage.watermark)


def observation(state: ReadModel, watched: Watched, source: Source, context: SourceContext, as_of: str) -> Observation:
    row = watched.row(state, source, past := state.sources.get(source.id), times.parse(as_of))
    history = [item for item in state.items.history(past) if item.position] if past else []
    if not past or not (history or (row["last_success"] and row["outcome"])):
        reason = "the log has no good check of it" + (f" ({row['reason']})" if row["reason"] else "")
        return Observation(source, None, context.failure or reason)
    coverage = coverage_of(state, row)
    holes = [
        (times.whole_seconds(span["from"]), times.whole_seconds(span["to"]), GAP if span["state"] == "gap" else SKIPPED)
        for span in coverage["spans"]
        if span["state"] in ("gap", "skipped")
    ]
    was_refreshed = any(kind == SKIPPED and end >= context.since for _, end, kind in holes)
    records = list(_records(state, source, past, history, context, was_refreshed=was_refreshed))
    through = times.whole_seconds(row["last_success"] or context.since)
    damped = takewhile(context.is_recent, state.versions.damping_events(past.key))
    logged = context.past
    reached = logged.covered_at if logged.watermark is None else times.from_micros(logged.watermark)
    if not logged.seeded and source.watch and source.watch.start is not None:
        reached = times.from_micros(source.watch.start)
    if source.is_push:  # The log already has everything that was pushed to this source.
        through = reached = as_of
    return Observation(
        source,
        [entry for entry, _ in records],
        context.failure or _shortfall(source, row, coverage["not_covered"], context, through, as_of),
        through,
        holes,
        context.watched_since and times.whole_seconds(context.watched_since),
        records=[versions for _, versions in records],
        is_fresh=context.is_fresh,
        has_failed=context.failure is not None,
        keep_from=None if is_window(source) and context.is_fresh else reached and times.whole_seconds(reached),
        damped=sum(len(event.payload.items) for event in damped),
        last_activity=_last_activity(state, history, context),
        log_id=context.log_id,
        log_position=context.head if context.log_id else None,
    )


def _shortfall(source: Source, row: Row, reasons: list[str], context: SourceContext, through: str, as_of: str) -> str:
    """Why the source is not covered up to now, or empty. `compare` judges holes, since it knows the boundary."""
    if DAMAGED_LOG in reasons:
        return "the log may have lost some of its items; run `watchline log repair`"
    if BEST_EFFORT in reasons or PUSHED in reasons:
        return str(row["reason"])
    if source.type == "openrouter" and not context.past.catalog_position:
        return "the log has no earlier catalog to compare it with; `watchline run` records one"
    if not (left := [reason for reason in reasons if reason not in (GAP, SKIPPED)]):
        return ""
    if context.is_fresh:
        return f"{', '.join(left)}: {row['reason'] or f'it has been read only up to {through}'}"
    since_then = f"; since then: {row['reason']}" if row["reason"] else ""
    return f"the log's last good check of it was at {through}{since_then}" if through < as_of else ""


def _records(
    state: ReadModel,
    source: Source,
    past: SourceState,
    history: list[Item],
    context: SourceContext,
    *,
    was_refreshed: bool,
) -> Iterator[tuple[Entry, ItemVersions]]:
    """Yield the items that the source lists, or that were recorded or dated after the boundary, newest first."""
    recent: dict[str, list[Event[ItemSeen]]] = defaultdict(list)
    for event in takewhile(context.is_recent, state.versions.items_seen(past.key)):
        recent[event.payload.item_id].append(event)

    def is_listed(item: Item) -> bool:
        return not item.left_at if is_window(source) else item.entry_id in context.details

    def is_wanted(item: Item) -> bool:
        has_news = any(event.payload.change != "backlog" for event in recent.get(item.id, ()))
        return has_news or is_listed(item) or (item.published or "") > context.since

    wanted = [item for item in reversed(history) if is_wanted(item)]
    older = state.versions.items_at([item.position for item in wanted if item.position and item.id not in recent])
    latest, revised = {event.payload.item_id: event for event in older}, state.versions.first_positions(past.key)
    for item in wanted:
        events = recent.get(item.id, [])[::-1]
        first = revised.get(item.id, item.position)
        # A repeated baseline is only a new extractor rereading the text, so skip it, unless --refresh may hide an edit.
        kept = [one for one in events if one.payload.change != "baseline" or one.position == first or was_refreshed]
        versions = [_version(state, past, event, context) for event in kept]
        last = events[-1] if events else latest[item.id]
        is_last_kept = bool(kept) and kept[-1] is last
        yield (
            _entry(item, last.payload, context.details.get(item.entry_id)),
            ItemVersions(
                versions[-1] if is_last_kept else SeenVersion(last.payload, last.timestamp),
                versions,
                was_known=not events or events[0].position != first,
                is_listed=is_listed(item),
                is_current=context.is_fresh and is_listed(item) and (is_last_kept or not events),
            ),
        )


def _entry(item: Item, seen: ItemSeen, details: Details | None) -> Entry:
    return Entry(
        item.entry_id, seen.hash, seen.title, seen.summary, item.link, seen.published, seen.zoned, seen.tags, details
    )


def _version(state: ReadModel, past: SourceState, event: Event[ItemSeen], context: SourceContext) -> SeenVersion:
    item, is_logged, changed = event.payload, event.position <= context.head, ""
    if item.change == "edited" and (before := state.versions.item_seen_before(past.key, item.item_id, event.position)):
        diffs = (diff_of(before, item) or {}).values()
        changed = " … ".join(diff.new_words for diff in diffs)
    # A watch's first check records everything as new, however old it is.
    is_news = item.change in ("new", "edited") and (is_logged or context.past.seeded)
    return SeenVersion(item, event.timestamp if is_logged else None, is_news, changed)


def _last_activity(state: ReadModel, history: list[Item], context: SourceContext) -> str | None:
    """The source's newest entry date, or when it last changed. With no dates, the time of its last recorded item."""
    moments = [item.published for item in history if item.published]
    if not history:
        return context.past.watched_since and times.whole_seconds(context.past.watched_since)
    [event] = state.versions.items_at([max(item.position or 0 for item in history)])
    if not moments or (event.payload.change in ("new", "edited") and context.past.seeded):
        moments.append(times.whole_seconds(event.timestamp))
    return max(moments)
