"""Compare one answer of a watch with its history, and return the gap and the items to record. Pure.

A watch's ids come from the service, so unlike a feed's they are trusted to identify an item.
"""

from collections.abc import Callable, Collection, Sequence

from watchline.consumers.recorder.diff import item_seen
from watchline.consumers.recorder.identity import Match
from watchline.events import times
from watchline.events.checks import Check, WatchCoverage
from watchline.events.entries import Entry
from watchline.events.item_events import Change
from watchline.events.payloads import Payload
from watchline.events.source_events import CoverageGap
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState


def activity(
    source: SourceState,
    history: Sequence[Item],
    answered: Collection[tuple[str, str]],
    check: Check,
    entries: Sequence[Entry],
    coverage: WatchCoverage,
) -> list[Payload]:
    events: list[Payload] = []
    since, start = check.options.since, times.from_micros(coverage.watermark)
    if coverage.gap and source.gap_version != source.version:
        gap = CoverageGap(
            source_id=check.source_id, start=start, end=check.checked_at, reason=coverage.gap, version=source.version
        )
        events.append(gap)
    # A sender is told that a repeat is in the log, which has no text for an item that only a snapshot knew.
    recorded = {item.id: item for item in history if item.position or not coverage.is_pushed}
    for entry in {entry.id: entry for entry in entries}.values():
        known, date = recorded.get(entry.id), entry.published or ""
        change: Change | None = "edited" if known else "new"
        # An index that lags may show an earlier version after a later one.
        is_earlier = known and coverage.is_dated_by_update and "" < date < (known.published or "")
        is_repeat = known and (not coverage.has_edits or known.hash == entry.hash or is_earlier)
        if known and is_repeat and not known.untold:
            change = None
        elif check.options.refresh:
            change = "baseline"
        asked = since is not None and date > since and (entry.id, entry.hash) not in answered
        if asked and (change is None or date < times.whole_seconds(start)):
            change = "backlog"
        if change:
            events.append(item_seen(source, check, Match(entry, entry.id, known), change, since if asked else None))
    return events


def under_former_names(
    source: SourceState, known: Sequence[Item], entries: Sequence[Entry], history: Callable[[], Sequence[Item]]
) -> list[Item]:
    """The records of the entries that were recorded before their GitHub repository was renamed, with today's ids.

    A rename changes every id, such as `owner/name#12`, and the look-back would fire the past day again. The number
    and the hash must both be equal, and the hash covers the time of the last update.
    """
    ids, last = {item.id for item in known}, source.covered_at and times.whole_seconds(source.covered_at)
    old = [one for one in entries if "#" in one.id and one.id not in ids and "" < (one.published or "") <= (last or "")]
    recorded = {(item.id.partition("#")[2], item.hash): item for item in history()} if old else {}
    return [item._replace(id=one.id) for one in old if (item := recorded.get((one.id.partition("#")[2], one.hash)))]
