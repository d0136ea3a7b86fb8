"""An item's story as plain data: its members, why each is there, and the alerts that were held back."""

from collections.abc import Sequence
from functools import cache

from watchline.app.ops import Row
from watchline.events.item_events import ItemClassified
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import CORRECTED, RULED, bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.masking import masked


class Classes:
    """The class of each entry, and how important it is. `order` has the most important class first."""

    def __init__(self, views: Views, order: Sequence[str] = ()) -> None:
        self._under = cache(views.sets.under)
        self._ranks: dict[str | None, int] = {name: rank for rank, name in enumerate(order)}

    def corrected(self, entry: InboxEntry) -> str | None:
        return self._holder(CORRECTED, entry.id)

    def of(self, entry: InboxEntry) -> str | None:
        return self.corrected(entry) or self._holder(RULED, entry.position)

    def rank(self, entry: InboxEntry) -> int:
        """0 is the most important. An entry with no class comes last."""
        return self._ranks.get(self.of(entry), len(self._ranks))

    def _holder(self, prefix: str, member: int) -> str | None:
        return next((name for name, members in self._under(prefix).items() if member in members), None)


def story_of(state: ReadModel, item: int) -> Row | None:
    """Return the item's story, or None if the item is alone. The members are oldest first, and include the item."""
    if not (members := state.stories.members([item]).get(item)):
        return None
    same = set(state.stories.hard_groups([item]).get(item, ()))
    views, ids = state.inbox.views("", ""), bitmap(members)
    entries = sorted(state.inbox.entries(list(views.entries_of(ids))), key=lambda entry: entry.id)
    rows = member_rows(state, Classes(views), entries)
    for row in rows:
        member = state.stories.member(row["id"])
        row["evidence"] = member and member.evidence
        row["reason"] = state.stories.reason(row["id"])
        if member and member.evidence and member.other not in ids:
            row["reason"] = f"It joined by way of item {member.other}, which has since left this story."
        row["same"] = row["id"] in same
        row["first_held_back_from"] = held_back_from(state, row["id"]) if row["change"] == "edited" else []
        row["held_back_in_words"] = _held_back_in_words(row)
    return {"id": members[0], "members": rows}


def member_rows(state: ReadModel, classes: Classes, entries: Sequence[InboxEntry]) -> list[Row]:
    versions = {one.position: one.payload for one in state.versions.items_at([entry.position for entry in entries])}
    rows = []
    for entry in entries:
        item, source = versions[entry.position], state.sources.keyed(entry.source)
        link = masked(item.link)
        rows.append(
            {
                "id": entry.id,
                "heading": heading(item.title, item.summary, link),
                "link": link,
                "source_id": (source and source.id) or item.source_id,
                "source": (source and source.title) or item.source_id,
                "classification": classes.of(entry),
                "change": item.change,
                "seen_at": entry.seen_at,
                "position": entry.position,
                "held_back_from": held_back_from(state, entry.position),
            }
        )
    return rows


def held_back_from(state: ReadModel, position: int) -> list[str]:
    """Return the routes that were not sent the version at this position, since they had been told the same story."""
    classified = (one.position for one in state.work.results(position) if isinstance(one.payload, ItemClassified))
    return sorted({held.route for cause in classified for held in state.routing.holding(cause)})


def _held_back_in_words(member: Row) -> str:
    held = {
        "first alert": member["first_held_back_from"],
        "latest edit" if member["change"] == "edited" else "alert": member["held_back_from"],
    }
    return " ".join(f"Its {what} was held back from {', '.join(routes)}." for what, routes in held.items() if routes)
