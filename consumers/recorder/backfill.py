"""What a check's older pages add: the entries that were missed, an archive, and whether a gap is closed. Pure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from watchline.consumers.recorder.edits import Recall
from watchline.consumers.recorder.gaps import last_success, newest_known, possible_gap
from watchline.consumers.recorder.identity import Match
from watchline.consumers.recorder.ignoring import Ignoring
from watchline.events.checks import Check, Paging
from watchline.events.entries import Entry
from watchline.events.source_events import CoverageGap
from watchline.events.times import parse, stamp, whole_seconds
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState
from watchline.text.plurals import counted


class Backfill(NamedTuple):
    """Its entries are newest first."""

    missed: Sequence[Entry] = ()
    archive: Sequence[Entry] = ()
    """The others that `--since` asks for."""
    gap: CoverageGap | None = None
    recovered_from: str | None = None
    archive_from: str | None = None
    note: str = ""


def backfill(
    source: SourceState, history: Sequence[Item], check: Check, window: Sequence[Entry], paging: Paging, recall: Recall
) -> Backfill | None:
    """None while another page is wanted."""
    # A gap that a cut-off check recorded is paged through again, since the entries that it found may not be in the log.
    source = source._replace(gap_version=None)
    last = (at := last_success(source, check)) and whole_seconds(at)
    older, since = [entry for page in paging.pages for entry in page], check.options.since
    has_more, is_short = bool(paging.next and paging.next.target), paging.is_short_of(since, window)
    why = paging.problem or (paging.next.refusal if paging.next else "")
    if is_short and has_more:
        return None
    found, identify = Backfill(), Ignoring(check, recall).identify
    if gap := possible_gap(source, history, check, identify(history, window, last)):
        matches, own = identify(history, [*window, *older], last), set(map(id, window))
        further = [match for match in matches if id(match.entry) not in own]
        is_late = _lateness(source, history, gap, further)
        is_open = not further or is_late(further[-1]) or bool(possible_gap(source, history, check, matches))
        # A backdated post at the end of a page does not show that nothing later follows it.
        latest = further[-len(paging.pages[-1]) :] if further else []
        is_unsure = not any(match.known for match in further) and any(map(is_late, latest))
        if has_more and (is_open or is_unsure):
            return None
        if is_open:
            missed = [match.entry for match in further if not match.known]
            why = why or "it has no older page"
            why = (
                f"older pages gave {counted(len(missed), 'more entry', 'more entries')}, and then {why}"
                if missed
                else why
            )
            gap = gap.model_copy(update={"reason": f"{gap.reason}; {why}"})
            gap = _narrowed(gap, [*window, *missed]) if missed else gap
            found = Backfill(missed, gap=gap, recovered_from=gap.end if gap.found_at else None)
        else:
            # What lies beyond the last known or late entry is from before the baseline.
            end = max((number for number, one in enumerate(further, 1) if one.known or is_late(one)), default=0)
            found = Backfill([one.entry for one in further[:end] if not one.known], recovered_from=gap.start)
    if since is None:
        return found
    taken = set(map(id, found.missed))
    return found._replace(
        archive=[entry for entry in older if id(entry) not in taken and (entry.published or "") > since],
        archive_from=stamp(parse(since)) if older and not is_short else None,
        note=f"--since did not reach back to {since}: {why}" if is_short and why else "",
    )


def _lateness(
    source: SourceState, history: Sequence[Item], gap: CoverageGap, older: Sequence[Match]
) -> Callable[[Match], bool]:
    """A test for an unknown entry that is dated after the known ones."""
    start = whole_seconds(gap.start)
    newest = newest_known(history, whole_seconds(source.version_at or start)) or start
    edge = max([newest, *(match.known.published or "" for match in older if match.known)])
    return lambda match: not match.known and (match.entry.published or "") > edge


def _narrowed(gap: CoverageGap, found: Sequence[Entry]) -> CoverageGap:
    """It now ends where the oldest entry that was found was published."""
    dates = [stamp(parse(entry.published)) for entry in found if entry.published and entry.zoned]
    end = min((date for date in dates if date > gap.start), default=gap.end)
    if len(dates) < len(found) or end >= gap.end:
        return gap
    return gap.model_copy(update={"end": end, "found_at": gap.end})
