"""From a check's result, decide its outcome, the source's next cursor and when to check again. Pure."""

from datetime import timedelta
from typing import NamedTuple

from watchline.events import times
from watchline.events.checks import Failed, FetchResult
from watchline.events.source_events import LOOK_BACK_FROM, WATERMARK, Cursor, Outcome
from watchline.projections.sources.state import SourceState

PROMOTION = 6
"""After this many errors in a row, waiting is unlikely to help, and the outcome becomes `misconfig`."""
STALL = 3
"""After this many checks without progress, a source is reported as stalled."""
STALL_SECONDS = times.HOUR


class NextCheck(NamedTuple):
    outcome: Outcome
    reason: str
    cursor: Cursor
    errors: int = 0
    holds: int = 0
    due_at: str | None = None
    """None after a success, when the source's usual interval applies."""


def next_step(source: SourceState, result: Failed | FetchResult, surfaced: int, started: str) -> NextCheck:
    """`surfaced` counts the items that were not known, and `started` is the time taken before the query."""
    if isinstance(result, Failed):
        return _after_failure(source, result, started)
    if not (coverage := result.coverage):
        return NextCheck("dirty" if surfaced else "clean", "", result.cursor)
    if not coverage.complete and not surfaced:
        reason = coverage.note or "it could not show that it saw everything since its watermark"
        return _after_failure(source, Failed(outcome="hold", reason=reason), started)
    watermark = max(coverage.watermark, source.watermark or 0)
    if coverage.complete:
        # What is younger than the lag may not be in the source's index yet, so it is asked for again.
        horizon = times.micros(started) - coverage.lag * times.MICROS
        watermark = max(watermark, horizon if coverage.advance_to is None else min(coverage.advance_to, horizon))
    marks = result.cursor if coverage.complete else source.cursor
    if LOOK_BACK_FROM in result.cursor:
        # Keep it after an incomplete check too: the next may move the watermark too far for a new look-back.
        marks = marks | {LOOK_BACK_FROM: result.cursor[LOOK_BACK_FROM]}
    return NextCheck("dirty" if surfaced else "clean", coverage.note, {**marks, WATERMARK: watermark})


def _after_failure(source: SourceState, failed: Failed, started: str) -> NextCheck:
    outcome: Outcome = failed.outcome
    reason, errors, holds = failed.reason, source.errors + (outcome == "error"), source.holds + (outcome == "hold")
    since = source.progress_at or source.covered_at or source.listed_at or started
    waited = (times.parse(started) - times.parse(since)).total_seconds()
    stalled = holds >= STALL or (source.failures + 1 >= STALL and waited > STALL_SECONDS)
    if outcome == "hold":
        wait = _doubling(5 * times.MINUTE, holds - STALL + 1, times.DAY) if holds >= STALL else times.MINUTE
    else:
        longest = 5 * times.MINUTE if outcome == "ratelimited" and source.is_watch else times.HOUR
        wait = _doubling(times.MINUTE, errors if outcome == "error" else source.failures + 1, longest)
    if outcome == "error" and errors >= PROMOTION:
        outcome, reason = "misconfig", f"{reason} ({PROMOTION} or more errors running; it is still tried)"
    elif outcome in ("hold", "ratelimited") and stalled:
        reason = f"stalled, with no progress since {times.whole_seconds(since)}: {reason}"
    due_at = max(times.stamp(times.parse(started) + timedelta(seconds=wait)), failed.retry_at or "")
    return NextCheck(outcome, reason, source.cursor, errors, holds, due_at)


def _doubling(first: int, count: int, longest: int) -> int:
    return min(first << min(max(count - 1, 0), 20), longest)
