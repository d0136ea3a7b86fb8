"""What people did with an item, as plain data."""

from watchline.app.ops import Row
from watchline.events.triage import NoteAdded
from watchline.projections.inbox.queries import RecordedAction


def action_row(action: RecordedAction) -> Row:
    event, payload = action.event, action.event.payload
    return {
        "position": event.position,
        "at": event.timestamp,
        "person": payload.person,
        "owner": action.owner,
        "action": "note" if isinstance(payload, NoteAdded) else payload.mark,
        "in_words": payload.in_words("it"),
        "text": getattr(payload, "text", None),
        "undone": action.undone_by is not None,
    }
