"""Entries that change at every check, as those with a counter or a rotating advert do. Pure."""

from watchline.consumers.gaps import last_success
from watchline.events.checks import Check
from watchline.events.entries import Entry, shape_of
from watchline.events.links import untracked
from watchline.events.payloads import Damped
from watchline.projections.state import Item, SourceState

RUNNING = 3


def streak(source: SourceState, check: Check, known: Item) -> int:
    """On how many checks running an item that has just changed has done so."""
    nothing_between = (last_success(source, check) or "") <= (source.version_at or "")
    return known.streak + 1 if nothing_between and known.changed_by == source.version else 1


def damped(known: Item, entry: Entry, changes: int) -> Damped | None:
    """Once damped, an entry is surfaced again when it has been still for a check, and more than numbers change."""
    shape = shape_of(entry.title, entry.summary)
    only_numbers = shape == known.shape
    # Under an id that is used again and again, another page, or other words with another date, is another post.
    if untracked(entry.link) != untracked(known.link) or (entry.published != known.published and not only_numbers):
        return None
    if changes < RUNNING and not (known.damped and only_numbers):
        return None
    return Damped(
        item_id=known.id, hash=entry.hash, shape=shape, streak=changes, title=None if known.damped else entry.title
    )
