"""Times in the future were taken by a clock that was ahead. They hold back no check and vouch for nothing."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from watchline.events import times
from watchline.events.checks import Check, Failed
from watchline.events.payloads import SetBack, SourcesUnchanged
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.clock import corrected
from watchline.projections.sources.state import SourceState
from watchline.text.plurals import counted

logger = logging.getLogger(__name__)

_UNSET = "2020"
"""A clock that is earlier has not been set since its machine started, and proves nothing against the log."""
_UNKNOWN = timedelta(days=1)
"""How long ago, at least, a source is taken to have been listed, if every time that the log has of it is false."""


def set_back(state: ReadModel, source: Source | None, past: SourceState, now: str) -> SetBack | None:
    """None unless some time of the source is after `now`.

    How far the clock was ahead, and for how long, is not known, so none of our earlier checks is a safe place
    to go back to. An item's date is one, if a check that is not in the future saw the item after that date.
    """
    start = source.watch.start if source and source.watch else None
    was_listed_ahead = (past.listed_at or "") > now
    # A first watermark in the future is the owner's wish, unless the same false clock listed the watch.
    is_mark_ahead = (
        past.is_watch
        and (mark := past.watermark or start or 0) > times.micros(now)
        and (was_listed_ahead or mark != start)
    )
    latest = max(past.checked_at or "", past.covered_at or "", past.read_at or "")
    if not (was_listed_ahead or is_mark_ahead or latest > now) or now < _UNSET:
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
    """Its state as `correct_clock` would leave it, for a command that writes nothing."""
    past = past or SourceState()
    return corrected(past, back) if (back := set_back(state, source, past, now)) else past


def correct_clock(store: Store, sources: Sequence[Source]) -> dict[str, SetBack]:
    """It is recorded, because a false time cannot be told from a true one once the clock has passed it."""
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
    """A check that seems not to have begun yet, by a worker whose clock is ahead, counts from when it was asked for."""
    if check.checked_at <= now:
        return check
    began, result = min(check.asked_at or now, now), check.result

    def moved(retry_at: str | None) -> dict[str, str | None]:
        wait = retry_at and times.parse(retry_at) - times.parse(check.checked_at)
        return {"retry_at": times.stamp(times.parse(now) + wait) if wait else None}

    if isinstance(result, Failed):
        result = result.model_copy(update=moved(result.retry_at))
    elif reach := result.reach:
        result = result.model_copy(update={"reach": reach.model_copy(update=moved(reach.retry_at))})
    return check.model_copy(update={"checked_at": began, "result": result})
