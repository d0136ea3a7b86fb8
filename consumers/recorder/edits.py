"""Decide whether a known item's new text is an edit, is noise, or only adds content that was not recorded. Pure."""

from collections.abc import Callable
from typing import Literal

from watchline.consumers.recorder import damping
from watchline.events.item_events import ItemSeen
from watchline.events.noise import DampingReason
from watchline.events.versions import Past, Texts
from watchline.projections.items.queries import Item
from watchline.text.links import link_key
from watchline.text.markup import entities_decoded

Recall = Callable[[Item], Past]


def outcome(
    known: Item,
    past: Past,
    now: ItemSeen,
    streak: int,
    extractors: tuple[object, object],
    *,
    watches_content: bool,
    ignore: tuple[str, ...] = (),
) -> Literal["edited", "baseline", "completed"] | DampingReason:
    """Judge an entry that differs from its record.

    `streak` is the number of checks in a row, before this one, at which it changed. `extractors` name how the
    recorded text and the new text were extracted.
    """
    if known.hash == now.hash and not known.content_hash:
        return "completed"
    if len({str(extractor).replace("+body", "") for extractor in extractors}) > 1:
        return "baseline"  # Texts that were taken in different ways say nothing about edits.
    before = past.recent[-1].item
    verdicts = _verdicts(past, now, streak)
    is_switched = extractors[0] != extractors[1]  # `watch-body` was turned on or off.
    is_watched = watches_content and not (is_switched and now.content_hash == known.content_hash)
    content = "same" if is_watched else verdicts.pop("content", "same")
    attachments = verdicts.pop("attachments", "same")
    found = set(verdicts.values()) - {"same"}
    if "tell" in found:
        return "edited"
    if not found and now.hash != known.hash:
        return "baseline" if is_switched else "edited"  # The change is in a part that was not recorded.
    if now.hash != known.hash and link_key(now.link) != link_key(known.link):
        return "edited"  # The source reuses this id, and another link means another post.
    if "untold" in found:
        # New words together with a new date mean another post too.
        is_same_post = now.published == before.published or damping.only_numbers_differ(before.full_text, now.full_text)
        return "restless" if is_same_post else "edited"
    if "restored" in found:
        return "noise"
    return "counter" if content in ("same", "counter") and attachments == "same" else "content"


def _verdicts(past: Past, now: ItemSeen, streak: int) -> dict[str, damping.Verdict]:
    """A verdict for each field that the earlier version recorded."""
    versions = (past.told, past.base, *past.recent[-streak - 1 :])
    fields = zip(Texts._fields, Texts.of(now), *(_texts(one.item, now.title) for one in versions), strict=True)
    return {
        name: damping.verdict(first or "" if told is None else told, [one for one in recent if one is not None], text)
        for name, text, told, first, *recent in fields
        if text is not None and recent[-1] is not None
    }


def _texts(item: ItemSeen, title: str) -> Texts:
    """A title that was recorded with its entities, such as `&amp;`, counts as the same title without them."""
    texts = Texts.of(item)
    return texts._replace(title=title) if "&" in item.title and entities_decoded(item.title) == title else texts
