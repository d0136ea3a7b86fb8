"""A dry run: every check is made and judged, and nothing is recorded or sent."""

from collections.abc import Sequence
from functools import partial

from watchline.app.application import Watchline
from watchline.app.engine.run_plan import requests_for
from watchline.app.engine.unqueued import finished_checks
from watchline.app.ops import Row
from watchline.app.run import require_sources
from watchline.consumers.recorder.clock import trusted
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, CheckResult, RunOptions
from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading


def preview(app: Watchline, options: RunOptions, feeds: Sequence[str]) -> list[Row]:
    """Return a row for each source. Checks run in this process even with a fleet, as a worker's would be recorded."""
    config, workspace, store = app.configuration, app.workspace, app.store
    require_sources(app)
    listed, wanted = {source.id: source for source in config.sources}, [feed.strip().lower() for feed in feeds]
    for name in wanted:
        if name not in listed:
            raise UsageError(f'there is no source "{name}"; {suggest(name, listed)}')
    sources = {name: source for name, source in listed.items() if (not wanted or name in wanted) and not source.is_push}
    requests, held = store.read(partial(requests_for, config, list(sources.values()), options))
    rows = {one.source_id: _row(one.source_id, one.outcome, one.reason, []) for one in held}
    seen: dict[str, list[ItemSeen]] = {}

    def judge(check: Check) -> CheckResult:
        events, result = store.read(partial(_judged, app.recorder, sources[check.source_id], check))
        seen[check.source_id] = [event for event in events if isinstance(event, ItemSeen)]
        return result

    for _, result in finished_checks(workspace, requests, lambda checks: list(map(judge, checks))):
        rows[result.source_id] = _row(result.source_id, result.outcome, result.reason, seen.pop(result.source_id))
    return [rows[name] for name in sources]


def _judged(recorder: Recorder, source: Source, check: Check, state: ReadModel) -> tuple[list[Payload], CheckResult]:
    past = trusted(state, source, state.sources.get(source.id), times.stamp(times.now()))
    past = past._replace(kind=source.kind, url=source.address)
    return recorder.judge(state, past, check)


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
