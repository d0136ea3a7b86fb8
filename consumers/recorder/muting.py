"""What a muted source's check records. Pure.

Each event says that it is muted. So a consumer on another host needs no state, and unmuting releases nothing.
"""

from collections.abc import Iterable

from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import CatalogSeen, SourceChecked


def as_muted(events: Iterable[Payload]) -> list[Payload]:
    return [event.model_copy(update={"muted": True}) if _is_news(event) else event for event in events]


def _is_news(event: Payload) -> bool:
    if isinstance(event, SourceChecked):
        return event.outcome == "dirty" or event.fired
    return isinstance(event, CatalogSeen) or (isinstance(event, ItemSeen) and event.change != "baseline")
