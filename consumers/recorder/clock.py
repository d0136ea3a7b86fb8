"""Correct the times that a fast clock recorded. A time in the future must not delay a check or count as coverage."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from watchline.events import times
from watchline.events.checks import Check, Failed
from watchline.events.source_events import SetBack, SourcesUnchanged
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.clock import corrected
from watchline.projections.sources.state import SourceState
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_UNSET = "2020"
"""A clock that reads an earlier year has not been set since boot, so it cannot show that the log's times are wrong."""
_UNKNOWN = timedelta(days=1)
"""How far to go back for a source whose recorded times are all in the future."""


def is_unset(now: str) -> bool:
    return now < _UNSET


def set_back(state: ReadModel, source: Source | None, past: SourceState, now: str) -> SetBack | None:
    """The correction for a source that has a time after `now`, else None.

    We do not know how far the clock was ahead, or for how long, so the time of an earlier check cannot be trusted.
    An item's own date can, if the item was recorded after that date and before `now`.
    """
    start = source.watch.start if source and source.watch else None
    was_listed_ahead = (past.listed_at or "") > now
    # The user may have set a start in the future on purpose, unless the fast clock also dated the listing.
    is_mark_ahead = (
        past.is_watch
        and (mark := past.watermark or start or 0) > times.micros(now)
        and (was_listed_ahead or mark != start)
    )
    latest = max(past.checked_at or "", past.covered_at or "", past.read_at or "", past.resumed_at or "")
    if not (was_listed_ahead or is_mark_ahead or latest > now) or is_unset(now):
        return None
    newest = next((date for date, seen in state.items.dates_seen(past.key, now) if date <= seen <= now), None)
    # An imported source was last read before it was listed.
    listed_at = None if past.seeded and not past.version else past.listed_at
    known = [newest, listed_at, times.from_micros(start) if start else None]
    doubtful, _ = next(state.items.dates_seen(past.key, now), (now, now))
    guess = min(doubtful, times.stamp(times.parse(now) - _UNKNOWN))
    to = max((at for at in known if at and at <= now), default=guess)
    watermark = max(times.micros(to), 0 if was_listed_ahead else start or 0)
    return SetBack(at=now, to=to, watermark=watermark if is_mark_ahead else None)


def trusted(state: ReadModel, source: Source, past: SourceState | None, now: str) -> SourceState:
    """The source's state as `correct_clock` would leave it, for a command that writes nothing."""
    past = past or SourceState()
    return corrected(past, back) if (back := set_back(state, source, past, now)) else past


def correct_clock(store: Store, sources: Sequence[Source]) -> dict[str, SetBack]:
    """Record the corrections now, because once the clock has passed a false time, that time looks like a true one."""
    if found := store.write(partial(_corrections, {source.id: source for source in sources})):
        logger.warning("the log has times in the future for %s; they no longer count", counted(len(found), "source"))
    return found


def _corrections(listed: dict[str, Source], state: ReadModel) -> tuple[list[SourcesUnchanged], dict[str, SetBack]]:
    now, found = times.stamp(times.now()), {}
    for past in state.sources.all():
        if past.id and (back := set_back(state, listed.get(past.id), past, now)):
            found[past.id] = back
    return [SourcesUnchanged(checks={}, set_back=found)] if found else [], found


def on_our_clock(check: Check, now: str) -> Check:
    """If a worker's clock dated the check in the future, or before it was requested, date it from the request.

    A check that kept a slow clock's date would be due again at once, and would cut a Retry-After short.
    """
    began, result = min(check.asked_at or now, now), check.result
    is_early = check.checked_at < (check.asked_at or "") <= now
    if check.checked_at <= now and not is_early:
        return check

    def moved(retry_at: str | None) -> dict[str, str | None]:
        wait = retry_at and times.parse(retry_at) - times.parse(check.checked_at)
        return {"retry_at": times.stamp(times.parse(now) + wait) if wait else None}

    if isinstance(result, Failed) or result.retry_at:
        result = result.model_copy(update=moved(result.retry_at))
    elif coverage := result.coverage:
        result = result.model_copy(update={"coverage": coverage.model_copy(update=moved(coverage.retry_at))})
    if is_early and not isinstance(result, Failed) and (coverage := result.coverage):
        # The worker looked only as far as its own clock, so the watermark may go no further.
        seen_to = max(0, times.micros(check.checked_at) - coverage.lag * times.MICROS)
        advance_to = seen_to if coverage.advance_to is None else min(coverage.advance_to, seen_to)
        result = result.model_copy(update={"coverage": coverage.model_copy(update={"advance_to": advance_to})})
    return check.model_copy(update={"checked_at": began, "result": result})
