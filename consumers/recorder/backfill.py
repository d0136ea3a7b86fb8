"""What a check's older pages add: the entries that were missed, an archive, and whether a gap is closed. Pure."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from watchline.consumers.recorder.edits import Recall
from watchline.consumers.recorder.gaps import at_the_latest, last_success, newest_known, possible_gap
from watchline.consumers.recorder.identity import Match
from watchline.consumers.recorder.ignoring import Ignoring
from watchline.events.checks import Check, Paging
from watchline.events.entries import Entry
from watchline.events.order import OUT_OF_PLACE, newest_first
from watchline.events.source_events import CoverageGap
from watchline.events.times import parse, stamp, whole_seconds
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import UNFINISHED, SourceState
from watchline.text.plurals import counted


class Backfill(NamedTuple):
    """What a check's older pages add. `missed` and `archive` are newest first."""

    missed: Sequence[Entry] = ()
    archive: Sequence[Entry] = ()
    """The entries that `--since` asks for, apart from those in `missed`."""
    gap: CoverageGap | None = None
    recovered_from: str | None = None
    archive_from: str | None = None
    note: str = ""


def backfill(
    source: SourceState, history: Sequence[Item], check: Check, window: Sequence[Entry], paging: Paging, recall: Recall
) -> Backfill | None:
    """Decide what the older pages that have been read add to the check. Return None if another page is needed."""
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
    gap = plain_gap = possible_gap(source, history, check, listed)
    if not gap and at and history and not check.options.refresh and _ends_unknown(window, listed):
        # The document's dates, or a pinned post, suggest no gap. Older pages may still show that there was one.
        newest = newest_known(history, whole_seconds(source.version_at or at)) or ""
        may_be_new = any(not one.known and (one.entry.published or newest) >= newest for one in further)
        if may_be_new or (not further and (has_more or paging.problem)):
            reason = f"most of its {len(listed)} entries are new, including the last"
            gap = CoverageGap(
                source_id=check.source_id, start=at, end=check.checked_at, reason=reason, version=source.version
            )
    if gap:
        edge = _edge(source, history, gap, further)
        is_late = partial(_is_late, edge=edge)
        is_open = not further or is_late(further[-1]) or bool(possible_gap(source, history, check, matches))
        unlisted = len(history) - sum(bool(match.known) for match in listed)
        is_sure = _has_passed(further, gap, edge, unlisted, is_all=not (has_more or why))
        is_sure = is_sure or (not has_more and _has_reached_cut(source, history, gap, further))
        if has_more and (is_open or not is_sure):
            return None
        missed = _missed(source, gap, further, is_late, is_open=is_open and bool(plain_gap))
        if further and _may_be_reversed(history, further, len(paging.pages[-1])):
            is_open, why = True, "it had an undated page that may list its oldest entry first"
        if is_open or not is_sure or paging.doubt:
            gap = _explained(gap, missed, paging.doubt or why or "it has no older page")
            # A check that was cut off may have recorded some of the missed entries, which then count as known.
            finds = set(map(id, missed))
            read = [one.entry for one in further if id(one.entry) in finds or (one.entry.published or "") > gap.start]
            gap = gap if paging.doubt else _narrowed(gap, window, read)
            found = Backfill(missed, gap=gap, recovered_from=gap.end if gap.found_at else None)
        elif missed or plain_gap:
            found = Backfill(missed, recovered_from=gap.start)
    if since is None:
        return found
    taken = set(map(id, found.missed))
    if (paging.next or paging.read) and window and not any(entry.published for entry in window):
        is_short, why = True, "its entries have no dates"
    note = f"--since did not reach back to {since}: {why}" if is_short and why else ""
    return found._replace(
        archive=[entry for entry in older if id(entry) not in taken and (entry.published or "") > since],
        archive_from=None if found.gap else _whole_from(since, paging),
        note=note or (paging.doubt and f"--since may have left entries out: {paging.doubt}"),
    )


def _ends_unknown(window: Sequence[Entry], matches: Sequence[Match]) -> bool:
    """Whether most of a document is new, down to its oldest entry."""
    unknown = {id(match.entry) for match in matches if not match.known}
    return 2 * len(unknown) > len(matches) and id(newest_first(window)[-1]) in unknown


def _may_be_reversed(history: Sequence[Item], older: Sequence[Match], last_page: int) -> bool:
    """Whether the last page may be oldest first: it is undated, and starts with known entries but ends unknown."""
    before, page = older[:-last_page], older[-last_page:]
    if any(match.entry.published for match in page) or not page[0].known or page[-1].known:
        return False
    return not (before and before[-1].known) and sum(bool(match.known) for match in page) < len(history)


def _has_passed(older: Sequence[Match], gap: CoverageGap, edge: str, unlisted: int, *, is_all: bool) -> bool:
    """Whether the pages show that no missed entry lies beyond them. `unlisted` counts known items not in the window.

    One known entry does not show that, since it may be pinned or moved up by an edit. Nor do old dates alone, since
    posts may be backdated. It takes a run that starts with a known entry, and has only known and older ones.
    """
    run = old = 0
    is_long = False
    for match in (match for match in older if not match.entry.is_ignored):
        date = match.entry.published
        if date and date > (max(edge, whole_seconds(gap.start)) if match.known else edge):
            run, old, is_long = 0, 0, False
        elif match.known or (date and date < edge):
            run, old = run + bool(run or match.known), old + 1
            is_long = is_long or run >= min(OUT_OF_PLACE + 1, max(unlisted, 1))
        else:
            run = old = 0
    return is_long or (is_all and (run > 0 or old > OUT_OF_PLACE))


def _has_reached_cut(source: SourceState, history: Sequence[Item], gap: CoverageGap, older: Sequence[Match]) -> bool:
    """Whether the pages list the last item of a cut-off check.

    That check has already recorded the older entries, or a gap for them.
    """
    if not history or not source.version.endswith(UNFINISHED):
        return False
    last = history[-1]
    return any(match.known is last for match in older) and not (last.published and last.published < gap.start)


def _missed(
    source: SourceState, gap: CoverageGap, older: Sequence[Match], is_late: Callable[[Match], bool], *, is_open: bool
) -> list[Entry]:
    """The unknown entries on the older pages, except those from before the baseline."""

    def may_be_after(match: Match, time: str) -> bool:
        return is_late(match) or at_the_latest(match.entry) > whole_seconds(time)

    first = next((number for number, match in enumerate(older) if match.known), len(older))
    is_edge = partial(may_be_after, time=gap.start) if first == len(older) else is_late
    began = source.watched_since or gap.start

    def is_reached(match: Match) -> bool:
        return bool(is_open or match.known or is_edge(match) or (match.entry.published or "") > began)

    end = max((number for number, one in enumerate(older, 1) if is_reached(one)), default=0)
    # A post that was once pinned is known, and stands among far older ones.
    further = [one for one in older[first:end] if not one.entry.published or may_be_after(one, began)]
    return [one.entry for one in (*older[: min(first, end)], *further) if not one.known]


def _whole_from(since: str, paging: Paging) -> str | None:
    """The time since which the pages that were read have left nothing out. None if their dates do not show it."""
    older = [entry for page in paging.pages for entry in page]
    if paging.doubt or not older or not all(entry.published for entry in older):
        return None
    left_out = [entry for entry in older if (entry.published or "") <= since]
    return stamp(parse(max(since, *map(at_the_latest, [*left_out, *older[-OUT_OF_PLACE - 1 :]]))))


def _edge(source: SourceState, history: Sequence[Item], gap: CoverageGap, older: Sequence[Match]) -> str:
    """The date of the newest known item."""
    start = whole_seconds(gap.start)
    newest = newest_known(history, whole_seconds(source.version_at or start)) or start
    return max([newest, *(match.known.published or "" for match in older if match.known)])


def _is_late(match: Match, edge: str) -> bool:
    return not match.known and (match.entry.published or "") > edge


def _explained(gap: CoverageGap, missed: Sequence[Entry], why: str) -> CoverageGap:
    gave = f"older pages gave {counted(len(missed), 'more entry', 'more entries')}, and then " if missed else ""
    return gap.model_copy(update={"reason": f"{gap.reason}; {gave}{why}"})


def _narrowed(gap: CoverageGap, window: Sequence[Entry], older: Sequence[Entry]) -> CoverageGap:
    """Shorten the gap to end at the latest date among the last few entries found, since some may be backdated."""
    dates = [stamp(parse(at_the_latest(entry))) for entry in (*newest_first(window), *older) if entry.published]
    end = max([date for date in dates if date > gap.start][-OUT_OF_PLACE - 1 :], default=gap.end)
    if not older or len(dates) < len(window) + len(older) or end >= gap.end:
        return gap
    return gap.model_copy(update={"end": end, "found_at": gap.end})
