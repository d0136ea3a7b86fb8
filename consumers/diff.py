"""A source's whole history and one fetched document in; its gap notice and items out. Pure."""

from collections.abc import Callable, Collection, Sequence

from watchline.consumers import damping
from watchline.consumers.gaps import last_success, possible_gap
from watchline.consumers.identity import Match, has_moved, identify
from watchline.events.checks import Check
from watchline.events.entries import Entry
from watchline.events.escaping import web_uri
from watchline.events.kfm import has_kfm_title
from watchline.events.payloads import Change, Cursor, ItemsDamped, ItemSeen, ItemsRekeyed, Payload, Rekeyed
from watchline.events.times import whole_seconds
from watchline.projections.item_fold import SNAPSHOT_ENTRIES
from watchline.projections.state import Item, SourceState


def diff(
    source: SourceState,
    history: Sequence[Item],
    answered: Collection[tuple[str, str]],
    check: Check,
    entries: Sequence[Entry],
    cursor: Cursor,
) -> list[Payload]:
    """`answered` holds the item versions already surfaced for the check's `--since` boundary."""
    matches = identify(history, entries, (last := last_success(source, check)) and whole_seconds(last))
    rehashed = source.cursor.get("extractor", cursor.get("extractor")) != cursor.get("extractor")
    events: list[Payload] = [gap] if (gap := possible_gap(source, history, check, matches)) else []
    is_news, moved, restless = _news(source, check, matches), [], []
    for match in _oldest_first(matches):
        entry, since, changes = match.entry, check.ask.since, 1
        change = _change(match, silent=not is_news(entry.published), rehashed=rehashed)
        if change == "edited" and match.known:
            changes = damping.streak(source, check, match.known)
            if damped := damping.damped(match.known, entry, changes):
                restless.append(damped)
                change = None if damped.shape == match.known.shape else "baseline"  # New words are kept, silently.
        asked = since is not None and entry.published is not None and entry.published > since
        if asked and change in (None, "baseline") and (match.item_id, entry.hash) not in answered:
            change = "backlog"
        if change:
            events.append(item_seen(source, check, match, change, since if asked else None, changes))
        elif has_moved(match):
            moved.append(Rekeyed(item_id=match.item_id, entry_id=entry.id, link=entry.link))
    if moved:
        events.append(ItemsRekeyed(source_id=check.source_id, items=moved))
    if restless:
        events.append(ItemsDamped(source_id=check.source_id, check_id=check.check_id, items=restless))
    return events


def item_seen(
    source: SourceState, check: Check, match: Match, change: Change, since: str | None, streak: int = 1
) -> ItemSeen:
    entry = match.entry
    return ItemSeen(
        source_id=check.source_id,
        item_id=match.item_id,
        hash=entry.hash,
        title=entry.title,
        summary=entry.summary,
        link=entry.link,
        published=entry.published,
        change=change,
        check_id=check.check_id,
        kind=source.kind,
        entry_id="" if match.item_id == entry.id else entry.id,
        homepage=source.homepage if has_kfm_title(entry.title) and not web_uri(entry.link) else "",
        zoned=entry.zoned,
        tags=entry.tags,
        since=since,
        streak=streak,
    )


def _change(match: Match, *, silent: bool, rehashed: bool) -> Change | None:
    entry, known = match.entry, match.known
    if known and known.position is None:
        return "baseline"  # Imported: its hash came from other text, and proves no edit.
    if known and known.hash == entry.hash:
        return None
    if silent or (known and rehashed):
        return "baseline"
    return "edited" if known else "new"


def _news(source: SourceState, check: Check, matches: Sequence[Match]) -> Callable[[str | None], bool]:
    """Given its date, whether an entry that is not known is news, or belongs to the baseline."""
    if check.ask.refresh:
        return lambda date: False
    if not source.seeded:
        # It was down when it was added, or its first check was cut short. What it has published since is news.
        listed, now = whole_seconds(source.listed_at or check.checked_at), whole_seconds(check.checked_at)
        down = source.unread_since and whole_seconds(source.unread_since)
        return lambda date: date is not None and (listed < date < now or bool(down and date >= down))
    if source.pruned_before and len(matches) > SNAPSHOT_ENTRIES:
        # A full snapshot had dropped the oldest entries of so long a document.
        kept = [one.entry.published for one in matches if one.known and one.known.imported and one.entry.published]
        edge = min(*kept, source.pruned_before) if kept else ""
        return lambda date: date is None or date > edge
    return lambda date: True


def _oldest_first(matches: Sequence[Match]) -> list[Match]:
    """Documents are taken to list the newest first; an undated entry stays after the one below it."""
    date, keyed = "", []
    for match in reversed(matches):
        date = match.entry.published or date
        keyed.append((date, match))
    return [match for _, match in sorted(keyed, key=lambda pair: pair[0])]
