"""Checks that changed nothing, in as few bytes as stay true: a time may be rounded, but only to an earlier one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from math import ceil

import orjson

from watchline.events import times
from watchline.events.checks import CheckResult
from watchline.events.routing import chosen_as
from watchline.events.source_events import WATERMARK, Batch, Repeat, SourceChecked, SourcesUnchanged, validators_in
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.sets import is_long, packed_seconds, set_of
from watchline.projections.sources.state import SourceState

_NAMED_AT_MOST = 10
"""More checks than this are written as sets."""
_ODD_MARKS = 2
_NEARLY_ON_TIME = 15 * times.MINUTE
_LAG_STEP = 10
_READ_CHARS = 24

_Known = Mapping[str | None, SourceState]


def is_repeat(state: ReadModel, source: SourceState, failed: SourceChecked) -> bool:
    """Whether the failure says only what the last one said, and no route is to be sent it."""
    return (
        (source.outcome, source.reason) == (failed.outcome, failed.reason)
        and not (source.retry_at or failed.retry_at)
        and not any(chosen_as(route.filter, failed) for route in state.work.routes().values())
    )


def after(past: SourceState | None, result: CheckResult | None) -> SourceState | None:
    """How the source stands once a check that is still to be recorded counts."""
    if not (past and result) or result.status != "unchanged" or result.checked_at < (past.checked_at or ""):
        return past
    if (result.watermark or 0) > (past.watermark or 0):
        cursor = orjson.dumps(past.cursor | {WATERMARK: result.watermark}).decode()
        past = past._replace(cursor_json=cursor, progress_at=result.checked_at)
    return past._replace(checked_at=result.checked_at, covered_at=result.checked_at)


def at_their_own_times(state: ReadModel, results: Iterable[CheckResult]) -> list[SourcesUnchanged]:
    """Events for unchanged checks that were made one by one. If there are many, their times are kept to the second."""
    quiet = [one for one in results if one.status == "unchanged"]
    if len(quiet) <= _NAMED_AT_MOST:
        return [_by_name(quiet)] if quiet else []
    known, named, batches = state.sources.named([one.source_id for one in quiet]), [], []
    for read in (False, True):
        in_order = sorted((one for one in quiet if one.read == read), key=lambda one: one.checked_at)
        latest = {one.source_id: one for one in in_order if one.source_id in known}
        if checks := sorted(latest.values(), key=lambda one: known[one.source_id].key):
            lags, odd = _lags(state, known, checks)
            named += odd + [one for one in checks if _follows_a_resume(known[one.source_id], one)]
            at = min(one.checked_at for one in checks)
            first = times.unix_ms(at)
            seconds = [(times.unix_ms(one.checked_at) - first) // 1000 for one in checks]
            checked = state.source_sets.spelled(_set(known, checks))
            batch = Batch(roster=state.source_sets.roster(), at=at, checked=checked, read=checked * read, lags=lags)
            batches.append(batch.model_copy(update={"seconds": max(seconds), "offsets": packed_seconds(seconds)}))
    return [_by_name(named).model_copy(update={"batches": tuple(batches)})]


def _follows_a_resume(past: SourceState, result: CheckResult) -> bool:
    """Whether rounding could date the check before the end of a pause, and so leave the source unread since."""
    return bool(past.resumed_at) and 0 <= times.unix_ms(result.checked_at) - times.unix_ms(past.resumed_at or "") < 1000


def of_a_run(state: ReadModel, results: Sequence[CheckResult]) -> list[SourcesUnchanged]:
    """For a run that has something to report. It spells out the long sets, so that a quiet run need only name them."""
    if len(results) <= _NAMED_AT_MOST and not any(one.failure for one in results):
        return at_their_own_times(state, results)
    waiting = any(one.status in ("unchanged", "repeated") for one in results)
    if (batch := run_batch(state, results)) and (waiting or is_long(batch.checked) or is_long(batch.read)):
        return [SourcesUnchanged(checks={}, batches=(batch,))]
    return []


def run_batch(state: ReadModel, results: Sequence[CheckResult]) -> Batch | None:
    """All of a run's checks, as made when the first of them was. With the recorded ones, its sets seldom change."""
    known = state.sources.named([one.source_id for one in results if one.checked_at])
    made = [one for one in results if one.source_id in known]
    checks = [one for one in made if one.succeeded and one.status in ("unchanged", "recorded")]
    repeats = _repeats(state, known, made)
    if not (checks or repeats):
        return None
    at = min(one.checked_at for one in (*checks, *(one for one in made if one.failure)))
    lags, odd = _lags(state, known, checks)
    return Batch(
        roster=state.source_sets.roster(),
        at=at,
        checked=state.source_sets.spelled(_set(known, checks)),
        read=_read(state, known, checks, {one.source_id for one in odd}, at),
        lags=lags,
        watermarks={one.source_id: one.watermark for one in odd if one.watermark},
        failed=repeats,
    )


def _by_name(results: Iterable[CheckResult]) -> SourcesUnchanged:
    quiet = sorted(results, key=lambda one: one.checked_at)
    return SourcesUnchanged(
        checks={one.source_id: one.checked_at for one in quiet},
        read={one.source_id: one.checked_at for one in quiet if one.read},
        watermarks={one.source_id: one.watermark for one in quiet if one.watermark is not None},
    )


def _set(known: _Known, results: Iterable[CheckResult]) -> int:
    return set_of(known[one.source_id].key for one in results)


def _has_moved(known: _Known, result: CheckResult) -> bool:
    return result.watermark is not None and result.watermark > (known[result.source_id].watermark or 0)


def _lags(state: ReadModel, known: _Known, checks: Sequence[CheckResult]) -> tuple[dict[int, str], list[CheckResult]]:
    """The watches whose watermarks keep up with the clock, by their lag, and the others that have moved."""
    moved = [one for one in checks if _has_moved(known, one)]
    behind = [(times.micros(one.checked_at) - (one.watermark or 0)) / times.MICROS for one in moved]
    are_many = sum(not seconds.is_integer() for seconds in behind) > _ODD_MARKS
    by_lag, odd = defaultdict(list), []
    for one, seconds in zip(moved, behind, strict=True):
        if seconds >= 0 and seconds.is_integer():
            by_lag[int(seconds)].append(one)
        elif are_many and 0 <= seconds <= _NEARLY_ON_TIME:
            by_lag[_LAG_STEP * ceil(seconds / _LAG_STEP)].append(one)
        else:
            odd.append(one)
    return {lag: state.source_sets.spelled(_set(known, by_lag[lag])) for lag in sorted(by_lag)}, odd


def _read(state: ReadModel, known: _Known, checks: Sequence[CheckResult], odd: set[str], at: str) -> str:
    """Those that got a whole document. If that is a long list, it leaves out those that might have got a 304.

    Such a source then counts as having had one, which proves less.
    """
    read, certain, a_day_ago = [], [], times.stamp(times.parse(at) - timedelta(days=1))
    for one in checks:
        past = known[one.source_id]
        if one.read or (one.status == "recorded" and past.read_at == one.checked_at):
            # A sitemap that has the same `content` as before is not read either.
            is_conditional = validators_in(cursor := past.cursor) or "content" in cursor
            read += [one] if one.read or not is_conditional else []
            certain += [one] if not is_conditional or (past.read_at or "") < a_day_ago else []
    # A watch with a lag never counts as read, so the set may have it or not.
    watches = _set(known, (one for one in checks if _has_moved(known, one) and one.source_id not in odd))
    spelled, members = state.source_sets.spelled, _set(known, read)
    exact = min(spelled(members), spelled(members | watches), key=len)
    return exact if len(exact) <= _READ_CHARS else min(exact, spelled(_set(known, certain)), key=len)


def _repeats(state: ReadModel, known: _Known, results: Iterable[CheckResult]) -> tuple[Repeat, ...]:
    """One that another process has checked meanwhile is left out: the log has that check in its place."""
    alike = defaultdict(list)
    for one in results:
        past, failed = known[one.source_id], one.failure
        if failed and failed.failures == past.failures + 1 and is_repeat(state, past, failed):
            wait = (times.unix_ms(failed.due_at or one.checked_at) - times.unix_ms(one.checked_at)) // 1000
            alike[wait, failed.errors - past.errors, failed.holds - past.holds].append(one)
    return tuple(Repeat(state.source_sets.spelled(_set(known, alike[how])), *how) for how in sorted(alike))
