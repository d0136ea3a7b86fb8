"""Whether entries may have come and gone between two checks. Pure.

A document is a window on a source. If it reaches back to nothing known, more may have passed than it holds.
"""

from collections.abc import Sequence

from watchline.consumers.identity import Match
from watchline.events.checks import Check
from watchline.events.payloads import CoverageGap
from watchline.events.times import whole_seconds
from watchline.projections.state import Item, SourceState

_PINNED_AT_MOST = 3


def last_success(source: SourceState, check: Check) -> str | None:
    """Whoever asked may know of a quiet check that the log does not hold yet."""
    return max(source.covered_at or "", check.covered_at or "") or None


def possible_gap(
    source: SourceState, history: Sequence[Item], check: Check, matches: Sequence[Match]
) -> CoverageGap | None:
    last = last_success(source, check) or source.unread_since
    new = [match.entry for match in matches if not match.known]
    if not last or not new or check.ask.refresh or source.gap_version == source.version:
        return None
    oldest = min(filter(None, (entry.published for entry in new)), default=None)
    if not oldest or oldest < whole_seconds(last):
        # A 304 or an empty document said that there was nothing new, and no date bears that out.
        last = source.read_at or last
        if oldest and oldest < whole_seconds(last):
            return None
    reason = f"none of its {len(matches)} entries was seen before or is dated before the last check"
    if known := [match.known for match in matches if match.known]:
        is_full = source.pace is not None and len(matches) >= source.pace.window
        if not (oldest and is_full and _are_pinned(known, history)):
            return None
        reason += f", apart from {len(known)} that outlasted later ones"
    return CoverageGap(
        source_id=check.source_id, start=last, end=check.checked_at, reason=reason, version=source.version
    )


def _are_pinned(known: Sequence[Item], history: Sequence[Item]) -> bool:
    """An entry that stays while later ones leave says nothing about how far back the window reaches."""
    if len(known) > _PINNED_AT_MOST or not all(item.published for item in known):
        return False
    latest = max(item.published or "" for item in known)
    return sum((item.published or "") > latest for item in history) >= 2  # One alone may have been withdrawn.
