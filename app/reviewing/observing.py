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
from watchline.projections.coverage import spans
from watchline.projections.state import State
from watchline.running import Progress
from watchline.serving.schedule import Schedule, is_overdue, next_check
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


def from_log(workspace: Workspace, schedule: Schedule, sources: Sequence[Source], as_of: str) -> dict[str, Observation]:
    with Ledger(Log(workspace.log), None) as ledger:
        return {source.id: ledger.read(partial(_logged, source, schedule, as_of)) for source in sources}


def _logged(source: Source, schedule: Schedule, as_of: str, state: State) -> Observation:
    past = state.source(source.id)
    if not past or not past.covered_at or not past.outcome:
        return Observation(
            source, None, "the log has no good check of it" + (f" ({past.reason})" if past and past.reason else "")
        )
    items = [event.payload for event in state.latest_items(past, _LATEST) if isinstance(event.payload, ItemSeen)]
    entries = [
        Entry(one.item_id, one.hash, one.title, one.summary, one.link, one.published, one.zoned, one.tags)
        for one in items
    ]
    history = spans([event.payload for event in state.source_events(past)], past.covered_at, past.covered_at)
    through, reason = times.whole_seconds(past.covered_at), ""
    if through < as_of and (
        past.failures
        or is_overdue(source, past, next_check(source, past, None, schedule), schedule, times.parse(as_of))
    ):
        reason = f"the log's last good check of it was at {through}" + (
            f"; since then: {past.reason}" if past.failures else ""
        )
    gaps = [(times.whole_seconds(span.start), times.whole_seconds(span.end)) for span in history if span.state == "gap"]
    since = times.whole_seconds(history[0].start if history else past.covered_at) if len(items) < _LATEST else None
    return Observation(source, entries, reason, through, gaps, since)
