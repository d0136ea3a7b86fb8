"""What a muted source's check records. Pure.

Each event carries the `muted` flag. So a consumer on another host needs no state, and unmuting releases nothing.
"""

from collections.abc import Iterable

from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import SourceChecked


def with_muting(events: Iterable[Payload], *, is_muted: bool) -> list[Payload]:
    """Set or clear each event's `muted` flag. A version copied from a muted one may have it set already."""

    def flagged(event: Payload) -> Payload:
        muted = is_muted and _is_news(event)
        return event if vars(event).get("muted", False) == muted else event.model_copy(update={"muted": muted})

    return list(map(flagged, events))


def _is_news(event: Payload) -> bool:
    if isinstance(event, SourceChecked):
        return event.outcome == "dirty" or event.fired
    return event.change != "baseline" if isinstance(event, ItemSeen) else "muted" in vars(event)
