"""The changes that were held back as noise, as plain data."""

from watchline.app.ops import Row
from watchline.app.ops.reports import find_report
from watchline.events.errors import UsageError
from watchline.events.noise import REASONS
from watchline.events.word_diff import diff_of
from watchline.projections.items.versions import DampedChange
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.text.headings import heading
from watchline.text.masking import masked


def held_back(
    state: ReadModel, source_id: str | None, report: str | None, count: int, before: int | None = None
) -> Row:
    """Return a page of the damped changes, newest first. An event is never split, so a page may exceed `count`."""
    first, last = 1, state.log.position
    if report is not None:
        if not (published := find_report(state, report)):
            raise UsageError(f'there is no report "{report}"; `watchline report --list` shows them')
        first, last = published.payload.start, published.payload.end
    key = None if source_id is None else (state.sources.get(source_id) or SourceState()).key
    changes: list[Row] = []
    more_before = None
    for some in state.versions.damped_changes(first, last if before is None else min(last, before - 1), key):
        if len(changes) >= count:
            more_before = changes[-1]["position"]
            break
        changes += (_row(state, change) for change in some)
    return {"total": state.versions.damped_count(first, last, key), "changes": changes, "more_before": more_before}


def _row(state: ReadModel, change: DampedChange) -> Row:
    version, source = change.version, state.sources.keyed(change.source) or SourceState()
    item = version.item
    item_position = state.versions.item_position(change.source, item.item_id)
    return {
        "id": state.items.stable_id(item_position),
        "position": version.position,
        "seen_at": version.timestamp,
        "source_id": source.id or item.source_id,
        "source": source.title,
        "item_id": item.item_id,
        "item_position": item_position,
        "title": item.title,
        "heading": heading(item.title, item.summary, masked(item.link)),
        "link": item.link,
        "reason": version.reason,
        "why": REASONS[version.reason or "noise"],
        "diff": diff_of(change.before.item, item) or {},
    }
