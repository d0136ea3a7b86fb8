"""A source's whole history and one fetched document in; its gap notice and items out. Pure."""

from collections.abc import Callable, Collection, Sequence

from watchline.consumers.identity import Match, has_moved, identify
from watchline.events.checks import Check
from watchline.events.entries import Entry
from watchline.events.escaping import web_uri
from watchline.events.kfm import has_kfm_title
from watchline.events.payloads import Change, CoverageGap, Cursor, ItemSeen, ItemsRekeyed, Payload, Rekeyed
from watchline.events.times import whole_seconds
from watchline.projections.fold import SNAPSHOT_ENTRIES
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
    matches = identify(history, entries)
    rehashed = source.cursor.get("extractor", cursor.get("extractor")) != cursor.get("extractor")
    events: list[Payload] = [gap] if (gap := _gap(source, check, matches)) else []
    is_news, moved = _news(source, check, matches), []
    for match in _oldest_first(matches):
        entry, since = match.entry, check.ask.since
        asked = since is not None and entry.published is not None and entry.published > since
        change = _change(match, silent=not is_news(entry.published), rehashed=rehashed)
        if asked and change in (None, "baseline") and (match.item_id, entry.hash) not in answered:
            change = "backlog"
        if change:
            needs_homepage = has_kfm_title(entry.title) and not web_uri(entry.link)
            events.append(
                ItemSeen(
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
                    homepage=source.homepage if needs_homepage else "",
                    zoned=entry.zoned,
                    tags=entry.tags,
                    since=since if asked else None,
                )
            )
        elif has_moved(match):
            moved.append(Rekeyed(item_id=match.item_id, entry_id=entry.id, link=entry.link))
    return [*events, ItemsRekeyed(source_id=check.source_id, items=moved)] if moved else events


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


def _gap(source: SourceState, check: Check, matches: Sequence[Match]) -> CoverageGap | None:
    """A document is a window on a source. If it reaches back to nothing known, more may have passed."""
    last = source.covered_at or source.unread_since
    if not last or not matches or check.ask.refresh or source.gap_version == source.version:
        return None
    for match in matches:
        if match.known or (match.entry.published and match.entry.published < whole_seconds(last)):
            return None
    return CoverageGap(
        source_id=check.source_id,
        start=last,
        end=check.checked_at,
        reason=f"none of its {len(matches)} entries was seen before or is dated before the last check",
        version=source.version,
    )
