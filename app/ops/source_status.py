"""The status of one source: its state, its last check and its next."""

from datetime import datetime, timedelta

from watchline.app.config.schedule import Schedule, is_overdue, is_stale, next_check
from watchline.app.engine.heartbeat import ServeHeartbeat
from watchline.app.ops import Row
from watchline.consumers.recorder.clock import trusted
from watchline.consumers.recorder.contract import STALL_SECONDS
from watchline.events import playlists, times
from watchline.events.source_events import PAUSED, paused_reason
from watchline.events.sources import Source, Watch
from watchline.producers.registry import built_in
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

EMPTY = "it has never had an entry; check that this is the address of the feed that you want"
CLOCK_WAS_AHEAD = "its last check was dated in the future, by a clock that was ahead"
NEW_ADDRESS = "its new address has not been tried"
_ROUNDING = times.MINUTE
"""A watermark still counts as up to date if it trails its check by the watch's lag plus this many seconds."""
_PUSH_ROW = {
    "type": "push",
    "push": True,
    "state": "ok",
    "reason": "never fetched: programs send its items",
    **dict.fromkeys(("watermark", "next_check", "resumed_at")),
}


def source_row(
    state: ReadModel,
    source: Source,
    logged: SourceState | None,
    schedule: Schedule,
    heartbeat: ServeHeartbeat | None = None,
    as_of: datetime | None = None,
) -> Row:
    """`as_of` is the time at which to judge whether a check is overdue. It defaults to now."""
    stamp = times.stamp(now := times.now())
    past = trusted(state, source, logged, stamp)
    unlogged = at if heartbeat and (at := heartbeat.checked.get(source.id)) and at <= stamp else None
    if heartbeat and heartbeat.silence is None:  # `serve` is unreachable, and may have checks not yet in the log.
        as_of = (as_of or now) - timedelta(seconds=heartbeat.batch_seconds)
    checked_at = max(past.checked_at or "", unlogged or "") or None
    due, reason = next_check(source, past, unlogged, schedule), past.reason
    has_entries = bool(past.catalog_position) or state.items.has_entries(past.key)
    if past.failures:
        standing = "failing"
    elif not checked_at and past.version.strip("+") and past.watched_since:
        standing, reason = "overdue", CLOCK_WAS_AHEAD
    elif not checked_at:
        since = times.parse(past.resumed_at or past.listed_at or stamp)
        standing = "new" if heartbeat and now - since < timedelta(minutes=5) else "overdue"
    elif is_overdue(source, past, due, schedule, as_of or now):
        standing = "overdue"
    elif not has_entries and not (source.watch and not source.watch.is_window) and past.watermark is None:
        standing, reason = "empty", EMPTY
    else:
        standing = "stale" if is_stale(past.pace, checked_at) else "ok"
    row: Row = {
        "id": source.id,
        "title": source.title,
        "kind": source.kind,
        "url": source.address,
        "state": standing,
        "outcome": past.outcome,
        "reason": reason,
        "failures": past.failures,
        "failing_since": state.holes.failing_since(past.key) if past.failures else None,
        "watched_since": past.watched_since,
        "last_check": checked_at,
        "last_success": past.covered_at if past.failures else checked_at or past.covered_at,
        "has_entries": has_entries,
        "newest_entry": past.pace and past.pace.newest,
        "window": past.pace and past.pace.window,
        "next_check": times.stamp(due) if due else None,
        "paused_at": past.paused_at,
        "resumed_at": past.resumed_at if (checked_at or "") < (past.resumed_at or "") else None,
        "muted_at": past.muted_at,
    }
    if past.pace and playlists.is_full_playlist(source.url, past.pace.window):
        row |= {"best_effort": True, "reason": reason or f"best effort: {playlists.FULL}"}
    if source.is_push:
        row |= _PUSH_ROW
    elif source.watch:
        row |= _watch_row(source.watch, past, row, stamp)
        if not row["reason"] and _is_too_late(state, source.watch, past, row["watermark"]):
            row["reason"] = "its next_fire_ts was before its watermark, so it will never fire; set a later time"
    is_edited = checked_at and not source.is_push and (past.has_untried_address or past.url not in ("", source.address))
    # A running `serve` checks an edited source at once, so one that was being read does not count as overdue meanwhile.
    if is_edited and (past.failures or not heartbeat):
        of_old_address = dict.fromkeys(("outcome", "failing_since", "next_check"))
        row |= {"state": "overdue", "reason": NEW_ADDRESS, "failures": 0, **of_old_address}
    if past.paused_at:
        not_failing = {"failures": 0, "failing_since": None, "next_check": None}
        refusing = f"it is paused; to take items again: watchline sources resume {source.id}"
        row |= {"state": PAUSED, "reason": refusing if source.is_push else paused_reason(source.id), **not_failing}
    return row


def single_time(watch: Watch | None) -> int | None:
    """The `next_fire_ts` of a `schedule` watch, in microseconds since the epoch."""
    if not (watch and watch.is_built_in and watch.type == "schedule"):
        return None
    once: int | None = built_in(watch.type).fields.model_validate(watch.fields).once()
    return once


def _is_too_late(state: ReadModel, watch: Watch, past: SourceState, watermark: str | None) -> bool:
    """Whether the watermark has passed a schedule's single time, though that time never fired."""
    if not watermark or (once := single_time(watch)) is None or once > times.micros(watermark):
        return False
    return once < 0 or not state.items.history(past, ids=[times.whole_seconds(times.from_micros(once))])


def _watch_row(watch: Watch, past: SourceState, row: Row, now: str) -> Row:
    mark = watch.start if past.watermark is None else past.watermark
    more: Row = {"type": watch.type, "watermark": None if mark is None else times.from_micros(mark)}
    if watch.is_built_in and built_in(watch.type).best_effort:
        more["best_effort"] = True
        more["reason"] = row["reason"] or "best effort: its search cannot prove that it saw everything"
    if watch.start is not None and mark is not None and mark >= watch.start and past.watched_since:
        more["watched_since"] = max(past.watched_since, times.from_micros(watch.start))
        if more["watched_since"] > now and not row["reason"]:
            more["reason"] = f"nothing fires until its last_checked_ts, {times.whole_seconds(more['watched_since'])}"
    if mark is not None and past.covered_at and not watch.is_window:
        behind = (times.micros(past.covered_at) - mark) / times.MICROS - watch.lag
        if behind > _ROUNDING:
            # The checks succeed, but the source is covered only up to its watermark.
            more["last_success"] = more["watermark"]
        since = past.progress_at or past.covered_at
        waited = (times.parse(past.covered_at) - times.parse(since)).total_seconds()
        if row["state"] == "ok" and min(behind, waited) > STALL_SECONDS:
            more["state"] = "stalled"
            more["reason"] = f"its checker has not moved the watermark since {times.whole_seconds(since)}"
    return more | ({"state": "stalled"} if past.failures and past.reason.startswith("stalled") else {})
