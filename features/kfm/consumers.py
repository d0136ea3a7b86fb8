"""The kfm consumer: an item that was chosen as a candidate becomes a `kfm-candidate`. Pure, and it needs no rules."""

from typing import cast

from watchline.consumers.registry import Consumer
from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate
from watchline.events.times import unix_ms


def detect(event: Event[Payload]) -> KfmCandidate | None:
    item = event.payload
    if isinstance(item, ItemClassified) and item.candidate:
        chosen = item.candidate
    elif isinstance(item, ItemSeen) and kfm.is_candidate_by_phrase(item):
        chosen = kfm.candidacy(cast(Event[ItemSeen], event), "")
    else:
        return None
    return KfmCandidate(
        event_id=f"{kfm.item_key(item)}-{unix_ms(chosen.seen_at)}",
        source="authority_watcher",
        article_title=item.title or "Untitled",
        suggested_symptom=(item.title.strip() or " ".join(chosen.raw_excerpt.split()))[:180] or "untitled",
        **chosen.model_dump(exclude={"reason", "seen_at"}),
    )


CONSUMERS = (Consumer("kfm", detect),)
