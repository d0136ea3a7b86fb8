"""An item's story as plain data: its members, why each is there, and the alerts that were held back."""

from collections.abc import Sequence

from watchline.app.ops import Row
from watchline.events.item_events import ItemClassified
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import bitmap
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.masking import masked


def story_of(state: ReadModel, item: int) -> Row | None:
    """None for an item that is alone. The members come oldest first, and include the item."""
    if not (members := state.stories.members([item]).get(item)):
        return None
    same = set(state.stories.hard_groups([item]).get(item, ()))
    entries = state.inbox.entries(list(state.inbox.views("", "").entries_of(bitmap(members))))
    rows = member_rows(state, sorted(entries, key=lambda entry: entry.id))
    for row in rows:
        member = state.stories.member(row["id"])
        row["evidence"] = member and member.evidence
        row["reason"] = state.stories.reason(row["id"])
        row["same"] = row["id"] in same
    return {"id": members[0], "members": rows}


def member_rows(state: ReadModel, entries: Sequence[InboxEntry]) -> list[Row]:
    rows = []
    for entry, version in zip(entries, state.versions.items_at([entry.position for entry in entries]), strict=True):
        item, source = version.payload, state.sources.keyed(entry.source)
        link = masked(item.link)
        rows.append(
            {
                "id": entry.id,
                "heading": heading(item.title, item.summary, link),
                "link": link,
                "source_id": (source and source.id) or item.source_id,
                "source": (source and source.title) or item.source_id,
                "change": item.change,
                "seen_at": entry.seen_at,
                "position": entry.position,
                "held_back_from": held_back_from(state, entry),
            }
        )
    return rows


def held_back_from(state: ReadModel, entry: InboxEntry) -> list[str]:
    """The routes that were not sent the item, or its latest edit, since they had been told its story."""
    results = (result for position in {entry.id, entry.position} for result in state.work.results(position))
    classified = (result.position for result in results if isinstance(result.payload, ItemClassified))
    return sorted({held.route for position in classified for held in state.routing.holding(position)})
