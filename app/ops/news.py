"""What is new: classified items as plain data."""

from collections.abc import Sequence

from watchline.app.ops.queues import Row
from watchline.events.payloads import ItemSeen
from watchline.projections.news import Classified
from watchline.projections.read_model import ReadModel


def news_rows(state: ReadModel, found: Sequence[Classified], summary_chars: int) -> list[Row]:
    rows = []
    for event, key in found:
        item, source = event.payload, state.sources.keyed(key)
        seen = state.log.event_of(ItemSeen, item.cause)
        summary = seen.payload.summary if seen else ""
        rows.append(
            {
                "id": state.items.stable_id(item.cause),
                "position": event.position,
                "classified_at": event.timestamp,
                **item.model_dump(exclude={"hash"}),
                "link": state.items.present_link(key, item.item_id) or item.link,
                "source_id": (source and source.id) or item.source_id,
                "source": (source and source.title) or item.source_id,
                "summary": cut(summary, summary_chars),
            }
        )
    return rows


def cut(text: str, length: int) -> str:
    """Between words, where there are any."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length * 3 // 4, length)
    return text[: space if space > 0 else length - 1] + "…"
