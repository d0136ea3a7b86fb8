"""What a message says of a mark, a note or an undo."""

from typing import Any, cast

from watchline.consumers.delivery.content import Line, line_of, listed
from watchline.events.item_events import ItemSeen
from watchline.events.triage import Action, ActionUndone, ItemsMarked, NoteAdded
from watchline.events.work import RouteFilter
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.plurals import counted

_LISTED_AT_MOST = 20


def described(action: Action, chosen: RouteFilter, state: ReadModel) -> tuple[list[Line], list[dict[str, Any]]]:
    """Return the message's lines, and the first few of the action's items that are from the route's sources."""
    undone = state.inbox.action_at(action.cause) if isinstance(action, ActionUndone) else None
    done = undone.event.payload if undone else action
    if not isinstance(done, ItemsMarked | NoteAdded):
        return [line_of(f"{action.person} undid an action", "title")], []
    ids, count = (done.items, done.count) if isinstance(done, ItemsMarked) else ((done.item,), 1)
    entries = state.inbox.entries(ids)
    if chosen.sources:
        keys = {source.key for source in state.sources.named(chosen.sources).values()}
        entries = [entry for entry in entries if entry.source in keys]
    items = []
    for entry in entries[:_LISTED_AT_MOST]:
        item = cast(ItemSeen, state.log.event_at(state.inbox.entries_of(entry.id)[-1].position).payload)
        items.append({"id": entry.id, "title": heading(item.title, item.summary), "link": item.link})
    words = done.in_words(counted(count, "item", commas=True))
    headline = f"{action.person} undid: {done.person} {words}" if undone else f"{action.person} {words}"
    lines = [line_of(headline, "title"), *(listed(str(item["title"]), str(item["link"])) for item in items)]
    note = done.text.splitlines() if isinstance(done, NoteAdded) and not undone else []
    return [*lines, *map(line_of, note)], items
