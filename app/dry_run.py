"""A dry run: every check is made and judged, and nothing is recorded or sent."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from watchline.app.application import Watchline
from watchline.app.engine.run_plan import requests_for
from watchline.app.ops import Row
from watchline.app.run import require_sources
from watchline.consumers.recorder.clock import trusted
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, RunOptions
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import ItemSeen
from watchline.events.sources import Source
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading


def preview(app: Watchline, options: RunOptions, feeds: Sequence[str]) -> list[Row]:
    """The checks are made in this process even where there is a fleet, because a worker's would be recorded."""
    config, workspace, store = app.configuration, app.workspace, app.store
    require_sources(app)
    listed, wanted = {source.id: source for source in config.sources}, [feed.strip().lower() for feed in feeds]
    for name in wanted:
        if name not in listed:
            raise UsageError(f'there is no source "{name}"; {suggest(name, listed)}')
    sources = {name: source for name, source in listed.items() if not wanted or name in wanted}
    requests, held = store.read(partial(requests_for, config, list(sources.values()), options))
    rows = {one.source_id: _row(one.source_id, one.outcome, one.reason, []) for one in held}
    with closing(check_all(requests, LocalSpacing(), workspace.root, checkers=workspace.checkers)) as batches:
        for check in (check for batch in batches for check in batch):
            rows[check.source_id] = store.read(partial(_judged, app.recorder, sources[check.source_id], check))
    return [rows[name] for name in sources]


def _judged(recorder: Recorder, source: Source, check: Check, state: ReadModel) -> Row:
    past = trusted(state, source, state.sources.get(source.id), times.stamp(times.now()))
    past = past._replace(kind=source.kind, url=source.address)
    events, result = recorder.judge(state, past, check)
    return _row(source.id, result.outcome, result.reason, [event for event in events if isinstance(event, ItemSeen)])


def _row(source_id: str, outcome: str, reason: str, items: list[ItemSeen]) -> Row:
    surfaced = [
        item.model_dump(include={"item_id", "title", "link", "change"}) | {"heading": heading(item.title, item.summary)}
        for item in items
        if item.change != "baseline"
    ]
    return {
        "source_id": source_id,
        "outcome": outcome,
        "reason": reason,
        "items": surfaced,
        "baseline": len(items) - len(surfaced),
    }
