"""The inbox's entries as plain data, for one person."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import cast

from pyroaring import BitMap

from watchline.app.ops import Row
from watchline.app.ops.stories import Classes
from watchline.events.item_events import ItemSeen
from watchline.events.word_diff import diff_of, without_repeats
from watchline.projections.inbox import sets
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.text.headings import cut, heading
from watchline.text.masking import masked

_SUMMARY_CHARS = 280
_COMPARED_CHARS = 50_000
"""A list shows no diff of a longer text, so that fifty large pages cannot slow it. The item's own page shows it."""

Holders = Callable[[str], Mapping[str, BitMap]]


def entry_rows(
    state: ReadModel, views: Views, entries: Sequence[InboxEntry], classes: Classes | None = None
) -> list[Row]:
    classes = classes or Classes(views)
    source_of = cache(lambda key: state.sources.keyed(key) or SourceState())
    events = state.log.events_at([entry.position for entry in entries])
    holders = cache(views.sets.under)
    stories = state.stories.story_ids(entry.id for entry in entries)
    return [
        _row(state, views, holders, classes, entry, cast(ItemSeen, event.payload), source_of(entry.source))
        | {"story": stories.get(entry.id, entry.id)}
        for entry, event in zip(entries, events, strict=True)
    ]


def _row(
    state: ReadModel,
    views: Views,
    holders: Holders,
    classes: Classes,
    entry: InboxEntry,
    item: ItemSeen,
    source: SourceState,
) -> Row:
    position, link = entry.position, masked(state.items.present_link(entry.source, item.item_id) or item.link)
    title = state.versions.title_as_reread(entry.source, item.item_id, item.title)
    return {
        "id": entry.id,
        "title": title,
        "heading": heading(title, item.summary, link),
        "link": link,
        "source_id": source.id or item.source_id,
        "source": source.title or item.source_id,
        "classification": classes.of(entry),
        "corrected": classes.corrected(entry) is not None,
        "labels": [label for label, members in holders(sets.LABELLED).items() if position in members],
        "read": position in views.ever_read,
        "starred": entry.id in views.sets[sets.STARRED + views.person],
        "done": position in views.sets[sets.DONE],
        "muted": item.muted,
        "snoozed_until": _holder(views.snoozes, position),
        "assignee": _holder(holders(sets.ASSIGNED), entry.id),
        "notes": state.inbox.note_count(entry.id),
        "change": item.change,
        "edit": short_edit_of(state, views, entry, item),
        "author": item.author,
        "published": item.published,
        "seen_at": entry.seen_at,
        "position": position,
        "summary": cut(item.summary, _SUMMARY_CHARS),
    }


def short_edit_of(state: ReadModel, views: Views, entry: InboxEntry, item: ItemSeen) -> Row | None:
    return edit_of(state, views, entry, item) if is_quick_to_compare(item) else None


def is_quick_to_compare(item: ItemSeen) -> bool:
    length = sum(map(len, (item.whole_summary, item.html, item.html_patch, item.content, item.article)))
    return length <= _COMPARED_CHARS


def _holder(named_sets: Mapping[str, BitMap], member: int) -> str | None:
    return next((name for name, members in named_sets.items() if member in members), None)


def edit_of(state: ReadModel, views: Views, entry: InboxEntry, latest: ItemSeen) -> Row | None:
    """What an edit changed, or None if the entry is no edit.

    It is compared with the version that this person last read, or else the last that the team marked done, or else the
    previous version.
    """
    if latest.change != "edited" or not (earlier := state.inbox.entries_of(entry.id)[:-1]):
        return None
    read = [entry for entry in earlier if entry.position in views.ever_read]
    done = [entry for entry in earlier if entry.position in views.sets[sets.DONE]]
    before = (read or done or earlier)[-1]
    was_read = bool(read) and (before.position not in views.sets[sets.BASELINE])
    return {
        "since": "read" if was_read else "done" if before in done else "seen",
        "seen_at": before.seen_at,
        "diff": without_repeats(diff_of(version_of(state, before), latest) or {}),
    }


def version_of(state: ReadModel, entry: InboxEntry) -> ItemSeen:
    return next(state.versions.items_at([entry.position])).payload
