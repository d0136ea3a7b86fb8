"""Compare one fetched document with its source's history, and return the gap and the items to record. Pure."""

from collections.abc import Callable, Collection, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from watchline.consumers.recorder import edits
from watchline.consumers.recorder.articles import with_article_of
from watchline.consumers.recorder.backfill import Backfill
from watchline.consumers.recorder.edits import Recall
from watchline.consumers.recorder.gaps import last_success, possible_gap
from watchline.consumers.recorder.identity import Match, has_moved, reissued
from watchline.consumers.recorder.ignoring import Ignoring, held_back
from watchline.events.checks import Check, FetchResult
from watchline.events.entries import Entry
from watchline.events.item_events import (
    Change,
    Damped,
    ItemsCompleted,
    ItemsDamped,
    ItemSeen,
    ItemsRekeyed,
    Rekeyed,
    Revision,
)
from watchline.events.payloads import Payload
from watchline.events.source_events import Cursor
from watchline.events.times import whole_seconds
from watchline.events.versions import recorded_fields, revision_fields
from watchline.projections.items.projection import SNAPSHOT_ENTRIES
from watchline.projections.items.queries import Item
from watchline.projections.sources.state import SourceState

_REVISIONS_A_LINE = 20
"""Lines are kept short, because reading one revision decodes its whole line."""


class Changes(NamedTuple):
    events: list[Payload]
    left: tuple[str, ...] = ()
    returned: tuple[str, ...] = ()
    older: Backfill | None = None


def diff(
    source: SourceState,
    history: Sequence[Item],
    answered: Collection[tuple[str, str]],
    check: Check,
    entries: Sequence[Entry],
    cursor: Cursor,
    recall: Recall,
    older: Backfill | None = None,
) -> Changes:
    """Return the events for what differs between the fetched entries and the source's history.

    `answered` holds the item versions already surfaced for the check's `--since` boundary.
    `older` is given for a source with paging, and then says whether there is a gap.
    """
    last = (at := last_success(source, check)) and whole_seconds(at)
    missed, archive = (older.missed, older.archive) if older else ((), ())
    ignoring = Ignoring(check, recall)
    matches = ignoring.identify(history, [*entries, *missed, *archive], last)
    archived = set(map(id, archive))
    paged = archived | set(map(id, missed))
    window = [match for match in matches if id(match.entry) not in paged] if paged else matches
    extractors = source.cursor.get("extractor", cursor.get("extractor")), cursor.get("extractor")
    gap = older.gap if older else possible_gap(source, history, check, matches)
    events: list[Payload] = [gap] if gap else []
    has_articles = isinstance(check.result, FetchResult) and check.result.articles is not None
    is_news, again, since = _news(source, check, matches), reissued(history, matches, last), check.options.since
    moved, damped, completed = [], [], []
    # Record older pages first, from the oldest on. Wherever the log is cut, the next check then pages back to the cut.
    in_order = [*reversed(matches[len(window) :]), *_oldest_first(window)]
    for match in in_order if since is not None or again else _unsettled(in_order):
        entry, known, streak = match.entry, match.known, 1
        change = _change(
            match, is_again=match.item_id in again, silent=id(entry) in archived or not is_news(entry.published)
        )
        asked = since is not None and entry.published is not None and entry.published > since
        unanswered = asked and (match.item_id, entry.hash) not in answered and not entry.is_ignored
        if entry.is_ignored and change and (change == "new" or match.item_id in again):
            change = "baseline"
            damped.append(held_back(match))
        if known and change == "edited" and match.item_id not in again:
            streak = _streak(source, check, known)
            past = recall(known)
            now = with_article_of(past.told.item, item_seen(source, check, match, change, None))
            # A hash that differs only in how the document was read says nothing about an edit.
            judged = known._replace(hash=entry.hash) if known.hash == entry.earlier_hash else known
            outcome = edits.outcome(
                judged, past, now, streak - 1, extractors, watches_content=entry.watches_content, ignoring=ignoring
            )
            if outcome in ("edited", "baseline"):
                change = outcome
            elif unanswered:
                change = "backlog"
            elif outcome == "completed":
                change = None
                completed.append(Revision.model_validate(revision_fields(past.base, now)))
            else:
                change = None
                fields = revision_fields(past.base, now) | {"streak": streak, "reason": outcome}
                damped.append(Damped.model_validate(fields))
        elif known and change is None and _has_settled(known, check):
            change, streak = "edited", _streak(source, check, known)
        if unanswered and change in (None, "baseline"):
            change = "backlog"
        if change:
            seen = item_seen(source, check, match, change, since if asked else None, streak)
            is_recorded = has_articles and known and known.position
            events.append(with_article_of(recall(known).told.item, seen) if known and is_recorded else seen)
        elif has_moved(match):
            moved.append(Rekeyed(item_id=match.item_id, entry_id=entry.id, link=entry.link))
    listed = {match.item_id for match in window}
    read = {match.item_id for match in matches} if paged else listed
    events += settled(source, [item for item in history if item.untold and item.id not in read], check, recall)
    if moved:
        events.append(ItemsRekeyed(source_id=check.source_id, items=moved))
    for first in range(0, len(completed), _REVISIONS_A_LINE):
        some = completed[first : first + _REVISIONS_A_LINE]
        events.append(ItemsCompleted(source_id=check.source_id, check_id=check.check_id, items=some))
    for first in range(0, len(damped), _REVISIONS_A_LINE):
        few = damped[first : first + _REVISIONS_A_LINE]
        events.append(ItemsDamped(source_id=check.source_id, check_id=check.check_id, items=few))
    return Changes(
        events,
        left=tuple([item.id for item in history if not item.left_at and item.id not in listed]),
        returned=tuple([item.id for item in history if item.left_at and item.id in listed]),
        older=older,
    )


def settled(source: SourceState, items: Sequence[Item], check: Check, recall: Recall) -> Iterator[ItemSeen]:
    """Report the damped edits of items that this check did not show: their words have stopped changing."""
    for item in items:
        if _has_settled(item, check):
            yield (
                recall(item)
                .recent[-1]
                .item.model_copy(
                    update={
                        "source_id": check.source_id,
                        "kind": source.kind,
                        "entry_id": "" if item.entry_id == item.id else item.entry_id,
                        "link": item.link,
                        "change": "edited",
                        "check_id": check.check_id,
                        "streak": _streak(source, check, item),
                    }
                )
            )


def item_seen(
    source: SourceState, check: Check, match: Match, change: Change, since: str | None, streak: int = 1
) -> ItemSeen:
    entry = match.entry
    return ItemSeen(
        source_id=check.source_id,
        item_id=match.item_id,
        change=change,
        check_id=check.check_id,
        kind=source.kind,
        entry_id="" if match.item_id == entry.id else entry.id,
        since=since,
        streak=streak,
        **recorded_fields(entry),
    )


def _unsettled(matches: Sequence[Match]) -> list[Match]:
    """The matches that may need an event. Most entries are as they were recorded and reported, and are left out."""
    return [
        match
        for match in matches
        if not (known := match.known)
        or known.hash != (entry := match.entry).hash
        or known.content_hash != entry.content_hash
        or known.entry_id != entry.id
        or known.link != entry.link
        or known.untold
        or known.position is None
    ]


def _has_settled(item: Item, check: Check) -> bool:
    """Whether an unchanged item's damped edit is now due. Not if this is a retry of the check that damped it."""
    return item.untold and item.changed_by != check.check_id and not check.options.refresh


def _streak(source: SourceState, check: Check, known: Item) -> int:
    """At how many checks in a row the item has changed, counting this one."""
    nothing_between = (last_success(source, check) or "") <= (source.version_at or "")
    return known.streak + 1 if nothing_between and known.changed_by == source.version else 1


def _change(match: Match, *, is_again: bool, silent: bool) -> Change | None:
    """How the entry differs from its record, or None. The caller may still damp an `edited`."""
    entry, known = match.entry, match.known
    if known and known.position is None:
        return "baseline"  # Imported: its hash came from other text, and proves no edit.
    same_content = ("", entry.content_hash, entry.earlier_content_hash)
    if known and known.hash == entry.earlier_hash != entry.hash and known.content_hash in same_content:
        return "baseline"  # The document is as it was, and only the way to read it has changed.
    if known and (known.hash, known.content_hash) == (entry.hash, entry.content_hash) and not is_again:
        return None
    if silent and not (known and known.hash == entry.hash and not known.content_hash):
        return "baseline"
    return "edited" if known else "new"


def _news(source: SourceState, check: Check, matches: Sequence[Match]) -> Callable[[str | None], bool]:
    """Return a function that tells from an unknown entry's date whether it is news or belongs to the baseline."""
    if check.options.refresh:
        return lambda date: False
    if not source.seeded:
        # The source was down when it was added, or its first check was cut off. What it has published since is news.
        listed, now = whole_seconds(source.listed_at or check.checked_at), whole_seconds(check.checked_at)
        down = source.unread_since and whole_seconds(source.unread_since)
        return lambda date: date is not None and (listed < date < now or bool(down and date >= down))
    if source.pruned_before and len(matches) > SNAPSHOT_ENTRIES:
        # The imported snapshot was full, so it lacks the oldest entries of a document this long.
        kept = [one.entry.published for one in matches if one.known and one.known.imported and one.entry.published]
        edge = min(*kept, source.pruned_before) if kept else ""
        return lambda date: date is None or date > edge
    return lambda date: True


def _oldest_first(matches: Sequence[Match]) -> list[Match]:
    """Sort by date. Documents are assumed to be newest first, so an undated entry follows the one listed below it."""
    date, keyed = "", []
    for match in reversed(matches):
        date = match.entry.published or date
        keyed.append((date, match))
    return [match for _, match in sorted(keyed, key=itemgetter(0))]
