"""Whether entries may have come and gone between two checks. Pure.

A feed lists only its latest entries. If none of them is known or older than the last check, others may have dropped
off unseen.
"""

from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

from watchline.consumers.recorder.identity import Match, identify
from watchline.events import times
from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.order import OUT_OF_PLACE, newest_first
from watchline.events.source_events import CoverageGap
from watchline.events.times import whole_seconds
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState

_SMALLEST_WINDOW = 5
_PROMPT_RETRY = timedelta(minutes=5)
"""A check that is made again this soon after it was cut off has missed nothing more."""


def last_success(source: SourceState, check: Check) -> str | None:
    """The time of the source's last success.

    Quiet checks are recorded in batches, so the check may carry a later time than the log has.
    """
    return max(source.covered_at or "", check.covered_at or "") or None


def possible_gap(
    source: SourceState, history: Sequence[Item], check: Check, matches: Sequence[Match]
) -> CoverageGap | None:
    if isinstance(check.result, FetchResult) and check.result.is_complete:
        return None
    matches = [match for match in matches if not match.entry.is_ignored]  # A lasting advert proves nothing.
    staying = (match.known for match in matches if match.known and not _is_replaced(match.known, match.entry))
    if len(known := list(islice(staying, OUT_OF_PLACE + 1))) > OUT_OF_PLACE:
        return None
    last = last_success(source, check) or source.unread_since
    new = [match.entry for match in matches if not match.known or _is_replaced(match.known, match.entry)]
    if not last or not new or check.options.refresh or source.gap_version == source.version:
        return None
    if source.seeded and not history and len(new) < _SMALLEST_WINDOW:
        return None  # These are the source's first posts.
    if history and all(item.left_at for item in history):
        last = source.read_at or last  # Its last document was empty, which showed nothing.
    oldest = _oldest_date([at_the_latest(entry) for entry in new if entry.published], whole_seconds(last), history)
    if not oldest or oldest < whole_seconds(last):
        # A 304 or an empty document said that there was nothing new, and no date bears that out.
        last = source.read_at or last
    edge = "before the last check"
    if oldest and oldest < whole_seconds(last):
        # The last check should have listed that entry. Its clock may have been ahead, or its copy stale.
        newest = newest_known(history, whole_seconds(source.version_at or last))
        if not newest or oldest <= newest:
            return None
        edge = "as early as a known one"
        last = max(times.stamp(times.parse(at)) for at in (newest, source.listed_at) if at and at <= oldest)
    reason = f"none of its {len(matches)} entries was seen before or is dated {edge}"
    if len(matches) == 1:
        reason = f"its only entry was not seen before and is not dated {edge}"
    if known:
        is_full = source.pace is not None and len(matches) >= 0.75 * source.pace.window
        if is_full and oldest and _are_pinned(known, history):
            reason += f", apart from {len(known)} that outlasted later ones"
        elif is_full and _stand_on_top(known, new, matches, history):
            reason += f", apart from {len(known)} at the top, which may be pinned"
        else:
            return None
    return CoverageGap(
        source_id=check.source_id, start=last, end=check.checked_at, reason=reason, version=source.version
    )


def gap_after(
    recorded_to: str, source: SourceState, history: Sequence[Item], check: Check, entries: Sequence[Entry]
) -> CoverageGap | None:
    """The further gap, if any, after a check that recorded a gap ending at `recorded_to` and was then cut off."""
    if times.parse(check.checked_at) - times.parse(recorded_to) < _PROMPT_RETRY:
        return None
    source = source._replace(gap_version=None, covered_at=recorded_to, read_at=recorded_to)
    gap = possible_gap(source, history, check, identify(history, entries))
    return gap if gap and gap.start >= recorded_to else None


def _oldest_date(dates: Sequence[str], last: str, history: Sequence[Item]) -> str | None:
    """How far back the document reaches: the oldest of its new entries' dates, which come in the document's order.

    A few entries dated before the last check, among more that are later, may be backdated. They count only if they
    stand at the document's old end, and no later entry has dropped off before them.
    """
    since = [date for date in dates if date >= last]
    early = len(dates) - len(since)
    if 0 < early <= OUT_OF_PLACE and early < len(since) and len(dates) >= _SMALLEST_WINDOW:
        old_end = dates[0] if since[0] < since[-1] else dates[-1] if since[0] > since[-1] else min(dates[0], dates[-1])
        if old_end >= last or _has_outlasted(old_end, history):
            return min(since)
    return min(dates, default=None)


def newest_known(history: Sequence[Item], recorded_by: str) -> str | None:
    """The date of the newest known item. An undated item, or one dated after `recorded_by`, counts as dated then."""
    return max((min(item.published or recorded_by, recorded_by) for item in history), default=None)


def _is_replaced(known: Item, entry: Entry) -> bool:
    """Whether the source has reused the item's id for an entry with another link, text and date."""
    return (
        known.hash != entry.hash and known.link != entry.link and "" < (known.published or "") < (entry.published or "")
    )


def at_the_latest(entry: Entry) -> str:
    """The latest time that the entry's date could mean.

    A day with no time, or a time with no zone, may mean hours later than it is read.
    """
    stated = entry.published or ""
    if not (hours := 24 * stated.endswith("T00:00:00Z") + 12 * (not entry.zoned)) or stated > "9999":
        return stated
    return whole_seconds(times.stamp(times.parse(stated) + timedelta(hours=hours)))


def _are_pinned(known: Sequence[Item], history: Sequence[Item]) -> bool:
    """Whether these entries stayed while later ones dropped off.

    If so, they do not show how far back the document reaches.
    """
    return _has_outlasted(max(item.published or "" for item in known), history)


def _stand_on_top(
    known: Sequence[Item], new: Sequence[Entry], matches: Sequence[Match], history: Sequence[Item]
) -> bool:
    """Whether the known entries stand above many new ones, while the others that were listed have dropped off."""
    top = newest_first([match.entry for match in matches])[: len(known)]
    dropped = sum(not item.left_at and item not in known for item in history)
    return len(new) > OUT_OF_PLACE and dropped >= 2 and set(map(id, new)).isdisjoint(map(id, top))


def _has_outlasted(date: str, history: Sequence[Item]) -> bool:
    return sum((item.published or "") > date for item in history) >= 2  # A single one may have been deleted.
