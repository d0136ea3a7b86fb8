"""What the sources of a review show: fetched, or read from the log. Nothing is written, not even an index."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from watchline.consumers.ledger import Ledger
from watchline.curation.review.sightings import Observation
from watchline.events import times
from watchline.events.checks import Failed, Request
from watchline.events.entries import Entry
from watchline.events.log import Log
from watchline.events.payloads import ItemSeen
from watchline.events.sources import Source
from watchline.ops.coverage import BEST_EFFORT, GAP, SKIPPED, coverage_of
from watchline.ops.health import Watched
from watchline.projections.state import State
from watchline.running import Progress
from watchline.settings import Settings
from watchline.workspace import Workspace

_LATEST = 1000
"""Items of one source that are read from the log."""


def fetched(
    workspace: Workspace, settings: Settings, sources: Sequence[Source], progress: Progress
) -> dict[str, Observation]:
    from watchline.producers.fetcher import check_all
    from watchline.producers.spacing import LocalSpacing

    by_id, found = {source.id: source for source in sources}, {}
    requests = [
        Request(source=source, details=True, limits=settings.limits, policy=settings.fetch) for source in sources
    ]
    with closing(check_all(requests, LocalSpacing(), workspace.root)) as batches:
        for check in (check for batch in batches for check in batch):
            source, result = by_id[check.source_id], check.result
            found[source.id] = (
                Observation(source, None, result.reason)
                if isinstance(result, Failed)
                else Observation(source, result.entries or ())
            )
            progress(len(found), len(sources))
    return found


def from_log(workspace: Workspace, sources: Sequence[Source], as_of: str) -> dict[str, Observation]:
    watched = Watched(workspace, may_be_empty=True)
    with Ledger(Log(workspace.log), None) as ledger:
        return {source.id: ledger.read(partial(_logged, source, watched, as_of)) for source in sources}


def _logged(source: Source, watched: Watched, as_of: str, state: State) -> Observation:
    row = watched.row(state, source, past := state.source(source.id), times.parse(as_of))
    if not past or not row["last_success"] or not row["outcome"]:
        return Observation(
            source, None, "the log has no good check of it" + (f" ({row['reason']})" if row["reason"] else "")
        )
    items = [event.payload for event in state.latest_items(past, _LATEST) if isinstance(event.payload, ItemSeen)]
    entries = [
        Entry(one.item_id, one.hash, one.title, one.summary, one.link, one.published, one.zoned, one.tags)
        for one in items
    ]
    coverage, through, reason = coverage_of(state, row), times.whole_seconds(row["last_success"]), ""
    if BEST_EFFORT in coverage["not_covered"]:
        reason = row["reason"]
    # A gap counts only if it is after the checkpoint, and what a refresh took as seen is among the entries.
    elif through < as_of and {*coverage["not_covered"]} - {GAP, SKIPPED}:
        reason = f"the log's last good check of it was at {through}" + (
            f"; since then: {row['reason']}" if row["reason"] else ""
        )
    gaps = [
        (times.whole_seconds(span["from"]), times.whole_seconds(span["to"]))
        for span in coverage["spans"]
        if span["state"] == "gap"
    ]
    since = times.whole_seconds(row["watched_since"]) if len(items) < _LATEST else None
    return Observation(source, entries, reason, through, gaps, since)
