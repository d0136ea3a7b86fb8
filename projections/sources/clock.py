"""A source's state after its times in the future have been corrected. Pure."""

import orjson

from watchline.events import times
from watchline.events.source_events import WATERMARK, SetBack
from watchline.projections.sources.state import SourceState

_SINCE = ("covered_at", "listed_at", "unread_since", "pruned_before", "version_at", "progress_at")
_SWITCHED = ("paused_at", "resumed_at", "muted_at")


def corrected(past: SourceState, back: SetBack) -> SourceState:
    """Correct the source's future times, and forget its last check.

    The source is then due at once, is read whole, and has its result recorded.
    """
    past = past._replace(checked_at=None, outcome=None, read_at=None, retry_at=None, due_at=None)
    past = past._replace(**{name: back.to for name in _SINCE if (getattr(past, name) or "") > back.at})  # type: ignore[arg-type]
    past = past._replace(**{name: back.at for name in _SWITCHED if (getattr(past, name) or "") > back.at})  # type: ignore[arg-type]
    if past.watched_since:
        past = past._replace(watched_since=min(past.watched_since, back.at))
    if (pace := past.pace) and (pace.newest or "") > times.whole_seconds(back.at):
        pace = pace.model_copy(update={"newest": times.whole_seconds(back.to)})
        past = past._replace(pace_json=pace.model_dump_json(exclude_defaults=True))
    if back.watermark is not None:
        past = past._replace(
            cursor_json=orjson.dumps(past.cursor | {WATERMARK: back.watermark}).decode(),
            covered_at=past.covered_at and min(past.covered_at, back.to),
            look_back_floor=past.look_back_floor and min(past.look_back_floor, back.watermark),
        )
    return past
