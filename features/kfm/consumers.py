"""The kfm detector: an item that may describe a known failure mode becomes a `kfm-candidate`. Pure."""

import re

from watchline.consumers.registry import Consumer
from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate
from watchline.events.times import unix_ms
from watchline.text.escaping import web_uri

_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9_]{3,15}\b", re.ASCII)


def detect(event: Event[Payload]) -> KfmCandidate | None:
    item = event.payload
    if not isinstance(item, ItemSeen) or not kfm.is_candidate(item):
        return None
    constants = dict.fromkeys(_CONSTANT.findall(f"{item.title}\n{item.summary}"))
    return KfmCandidate(
        event_id=f"{kfm.item_key(item)}-{unix_ms(event.timestamp)}",
        source="authority_watcher",
        article_url=web_uri(item.link) or web_uri(item.homepage) or "about:blank",
        article_title=item.title,
        suggested_symptom=item.title.strip()[:180],
        suggested_pattern_hint="|".join(list(constants)[:3]),
        raw_excerpt=item.summary if len(item.summary) <= 500 else item.summary[:499] + "…",
    )


CONSUMERS = (Consumer("kfm", detect),)
