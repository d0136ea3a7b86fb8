"""Finding the address of the page that shows what an event is about."""

from urllib.parse import quote

from watchline import plugins
from watchline.events import kfm
from watchline.events.envelope import Event, decode
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.triage import ItemsMarked, NoteAdded
from watchline.projections.read_model import ReadModel


def link_to(state: ReadModel, position: int) -> str | None:
    event = decode(position, state.log.line_at(position))
    if not isinstance(event, Event):
        return None
    match payload := event.payload:
        case ItemSeen():
            return f"/items/{state.items.stable_id(position)}"
        case ItemClassified():
            return link_to(state, payload.cause)
        case KfmCandidate() if cause := state.work.candidate_cause(kfm.event_key(payload.event_id)):
            return link_to(state, cause)
        case NoteAdded(item=item) | ItemsMarked(items=[item]):
            return f"/items/{item}"
        case ReportPublished():
            return f"/reports/{payload.report_id}"
    if source_id := payload.about_source():
        return f"/sources/{quote(source_id)}"
    return next(filter(None, (link(event) for link in plugins.declared("pages", "EVENT_LINKS"))), None)
