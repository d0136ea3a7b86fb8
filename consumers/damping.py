"""Entries that change at every check, as those with a counter or a rotating advert do. Pure."""

import re
from hashlib import sha256

from watchline.consumers.gaps import last_success
from watchline.events.checks import Check
from watchline.events.entries import Entry
from watchline.events.payloads import Damped
from watchline.projections.state import Item, SourceState

RUNNING = 3


def streak(source: SourceState, check: Check, known: Item) -> int:
    """On how many checks running an item that has just changed has done so."""
    nothing_between = (last_success(source, check) or "") <= (source.version_at or "")
    return known.streak + 1 if nothing_between and known.changed_by == source.version else 1


def damped(known: Item, entry: Entry, changes: int) -> Damped | None:
    """Once damped, an entry is surfaced again when it has been still for a check, and more than numbers change."""
    shape = sha256(re.sub(r"\d[\d.,]*", "0", f"{entry.title}\n{entry.summary}").encode()).hexdigest()[:12]
    if changes < RUNNING and shape != known.shape:
        return None
    title = None if known.shape else entry.title
    return Damped(item_id=known.id, hash=entry.hash, shape=shape, streak=changes, title=title)
