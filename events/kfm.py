"""Which items get a `kfm-candidate`, and the key that limits each item to one.

The phrases are fixed rather than configurable, so that the log alone says which candidates are still pending.
"""

import re
from hashlib import sha256

from watchline.events.item_events import ItemSeen

PHRASES = re.compile("common errors|failure modes|troubleshooting|known issues|pitfalls", re.IGNORECASE)
_LOWER_PHRASES = re.compile(PHRASES.pattern)


def has_kfm_title(title: str) -> bool:
    # Every item's title comes here, and a search that ignores case is several times slower.
    return bool(_LOWER_PHRASES.search(title.lower()) if title.isascii() else PHRASES.search(title))


def is_candidate(item: ItemSeen) -> bool:
    return item.change != "baseline" and not item.muted and has_kfm_title(item.title)


def item_key(item: ItemSeen) -> str:
    return f"kfm-cand-{item.source_id}-{sha256(item.item_id.encode()).hexdigest()[:12]}"


def event_key(event_id: str) -> str:
    """The id without its milliseconds."""
    return event_id.rpartition("-")[0]
