"""Marks from a feed reader's app, which knows only read, unread and starred, and may name unknown items."""

from collections.abc import Sequence

from pyroaring import BitMap

from watchline.app.inbox.marking import MOST_IDS
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import Right
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP
from watchline.events.triage import Mark
from watchline.projections.inbox.sets import bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel


def set_status(inbox: Inbox, ids: Sequence[int], *, unread: bool | None = None, starred: bool | None = None) -> None:
    """Mark these items read or unread, and starred or not. None leaves that state as it is."""
    inbox.person.require(Right.MARK_OWN)
    if len(ids) > MOST_IDS:
        raise UsageError(f"{len(ids):,} entries are too many to name at once; name at most {MOST_IDS:,}")

    def decide(state: ReadModel, views: Views) -> tuple[dict[Mark, BitMap], int]:
        last = state.log.position
        entries = views.entries_of(bitmap(number for number in ids if 0 < number <= last))
        marks: dict[Mark, BitMap] = {}
        if unread:
            marks = {"unread": entries, "wake": entries & views.select("snoozed")}
            if inbox.person.may(Right.TRIAGE):
                # To reopen a skipped or muted item would change it for the team, and still not make it unread.
                marks["reopen"] = (entries & views.select("done")) - views.of_class(SKIP) - views.muted
        elif unread is not None:
            # An app shows a snoozed item as read. Recording it as read would keep it from coming back.
            marks = {"read": entries - views.select("snoozed")}
        if starred is not None:
            marks["star" if starred else "unstar"] = entries
        return {mark: views.ids_of(marked) for mark, marked in marks.items() if marked}, last

    marks, through = inbox.read(decide)
    for mark, items in marks.items():
        inbox.mark(mark, list(items), through=through, reach="item")
