"""What a `kfm-candidate` is made from, and the key that limits each item to one.

The rules choose the candidates, and `item-classified` records their choice. In earlier releases, five title phrases
did. The phrases still decide for an `item-seen` that lacks `left_to_rules`, so the log alone says what is pending.
"""

import re
from hashlib import sha256

from watchline.events.envelope import Event
from watchline.events.item_events import Candidacy, ItemClassified, ItemSeen
from watchline.text.escaping import web_uri
from watchline.text.headings import clipped

PHRASES = re.compile("common errors|failure modes|troubleshooting|known issues|pitfalls", re.IGNORECASE)
_LOWER_PHRASES = re.compile(PHRASES.pattern)
_CONSTANT = re.compile(r"\b[A-Z][A-Z0-9_]{3,15}\b", re.ASCII)


def has_kfm_title(title: str) -> bool:
    # Every item's title comes here, and a search that ignores case is several times slower.
    return bool(_LOWER_PHRASES.search(title.lower()) if title.isascii() else PHRASES.search(title))


def is_candidate_by_phrase(item: ItemSeen) -> bool:
    return item.change != "baseline" and not item.muted and not item.left_to_rules and has_kfm_title(item.title)


def candidacy(event: Event[ItemSeen], reason: str) -> Candidacy:
    item = event.payload
    constants = dict.fromkeys(_CONSTANT.findall(f"{item.title}\n{item.summary}"))
    return Candidacy(
        reason=reason,
        seen_at=event.timestamp,
        article_url=web_uri(item.link) or web_uri(item.homepage) or "about:blank",
        suggested_pattern_hint="|".join(list(constants)[:3]),
        raw_excerpt=clipped(item.summary, 500),
    )


def item_key(item: ItemSeen | ItemClassified) -> str:
    return f"kfm-cand-{item.source_id}-{sha256(item.item_id.encode()).hexdigest()[:12]}"


def event_key(event_id: str) -> str:
    """The id without its milliseconds."""
    return event_id.rpartition("-")[0]
