"""What a check's older pages add: the entries that were missed, an archive, and whether a gap is closed. Pure."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from watchline.consumers.recorder.edits import Recall
from watchline.consumers.recorder.gaps import at_the_latest, last_success, newest_known, possible_gap
from watchline.consumers.recorder.identity import Match
from watchline.consumers.recorder.ignoring import Ignoring
from watchline.events.checks import Check, Paging
from watchline.events.entries import Entry
from watchline.events.order import newest_first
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
    listed, own = identify(history, window, last), set(map(id, window))
    matches = identify(history, [*window, *older], last) if older else listed
    further = [match for match in matches if id(match.entry) not in own]
    if gap := possible_gap(source, history, check, listed):
        is_late = _lateness(source, history, gap, further)
        is_open = not further or is_late(further[-1]) or bool(possible_gap(source, history, check, matches))
        is_unsure = bool(further) and _is_unsure(further, len(paging.pages[-1]), is_late)
        if has_more and (is_open or is_unsure):
            return None
        missed = _missed(source, gap, further, is_late, is_open=is_open)
        if further and _may_be_reversed(history, further[-len(paging.pages[-1]) :]):
            is_open, why = True, "it had an undated page that may list its oldest entry first"
        if is_open or (is_unsure and why):
            gap = _narrowed(gap, window, missed, why or "it has no older page")
            found = Backfill(missed, gap=gap, recovered_from=gap.end if gap.found_at else None)
        else:
            found = Backfill(missed, recovered_from=gap.start)
    elif at and history and not check.options.refresh and _ends_unknown(window, listed):
        # Its dates, or a pinned post, speak against a gap. Older pages can show that there was one all the same.
        newest = newest_known(history, whole_seconds(source.version_at or at)) or ""
        unknown = [match.entry for match in takewhile(lambda match: not match.known, further)]
        may_be_new = [not entry.published or entry.published >= newest for entry in unknown]
        if len(unknown) < len(further):
            found = Backfill(unknown, recovered_from=at) if any(may_be_new) else found
        elif has_more and (not further or any(may_be_new[-len(paging.pages[-1]) :])):
            return None
    if since is None:
        return found
    taken = set(map(id, found.missed))
    if (paging.next or paging.read) and window and not any(entry.published for entry in window):
        is_short, why = True, "its entries have no dates"
    return found._replace(
        archive=[entry for entry in older if id(entry) not in taken and (entry.published or "") > since],
        archive_from=None if found.gap else _whole_from(since, paging),
        note=f"--since did not reach back to {since}: {why}" if is_short and why else "",
    )


def _ends_unknown(window: Sequence[Entry], matches: Sequence[Match]) -> bool:
    """Whether most of a document is new, down to its oldest entry."""
    unknown = {id(match.entry) for match in matches if not match.known}
    return 2 * len(unknown) > len(matches) and id(newest_first(window)[-1]) in unknown


def _may_be_reversed(history: Sequence[Item], page: Sequence[Match]) -> bool:
    """Whether the unknown entries that follow some of the known ones may be later than those, and not earlier."""
    if any(match.entry.published for match in page) or not page[0].known or page[-1].known:
        return False
    return sum(bool(match.known) for match in page) < len(history)


def _is_unsure(older: Sequence[Match], last_page: int, is_late: Callable[[Match], bool]) -> bool:
    """Whether missed entries may follow all the same.

    A page may end in a backdated post, or in a known one that an edit has moved up among the new.
    """
    known = [match for match in older if match.known]
    if len(known) > 1 or any(match.known and match.known.hash == match.entry.hash for match in known):
        return False
    return any(match.known or is_late(match) for match in older[-last_page:])


def _missed(
    source: SourceState, gap: CoverageGap, older: Sequence[Match], is_late: Callable[[Match], bool], *, is_open: bool
) -> list[Entry]:
    """The unknown entries, but for those from before the baseline."""

    def may_be_after(match: Match, time: str) -> bool:
        return is_late(match) or at_the_latest(match.entry) > whole_seconds(time)

    first = next((number for number, match in enumerate(older) if match.known), len(older))
    is_edge = partial(may_be_after, time=gap.start) if first == len(older) else is_late
    end = max((number for number, one in enumerate(older, 1) if is_open or one.known or is_edge(one)), default=0)
    # A post that was once pinned is known, and stands among far older ones.
    began = source.watched_since or gap.start
    further = [one for one in older[first:end] if not one.entry.published or may_be_after(one, began)]
    return [one.entry for one in (*older[: min(first, end)], *further) if not one.known]


def _whole_from(since: str, paging: Paging) -> str | None:
    """The time from which this reading of the archive has left nothing out, if its dates show one."""
    older = [entry for page in paging.pages for entry in page]
    if not older or not all(entry.published for entry in older):
        return None
    left_out = [entry for entry in older if (entry.published or "") <= since]
    return stamp(parse(max(since, *map(at_the_latest, [*left_out, *older[-2:]]))))


def _lateness(
    source: SourceState, history: Sequence[Item], gap: CoverageGap, older: Sequence[Match]
) -> Callable[[Match], bool]:
    """A test for an unknown entry that is dated after the known ones."""
    start = whole_seconds(gap.start)
    newest = newest_known(history, whole_seconds(source.version_at or start)) or start
    edge = max([newest, *(match.known.published or "" for match in older if match.known)])
    return lambda match: not match.known and (match.entry.published or "") > edge


def _narrowed(gap: CoverageGap, window: Sequence[Entry], missed: Sequence[Entry], why: str) -> CoverageGap:
    """It now ends where the oldest entry that was found was published."""
    if not missed:
        return gap.model_copy(update={"reason": f"{gap.reason}; {why}"})
    gave = counted(len(missed), "more entry", "more entries")
    gap = gap.model_copy(update={"reason": f"{gap.reason}; older pages gave {gave}, and then {why}"})
    dates = [stamp(parse(at_the_latest(entry))) for entry in (*window, *missed) if entry.published]
    end = min((date for date in dates if date > gap.start), default=gap.end)
    if len(dates) < len(window) + len(missed) or end >= gap.end:
        return gap
    return gap.model_copy(update={"end": end, "found_at": gap.end})
