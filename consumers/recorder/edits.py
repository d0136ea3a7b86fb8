"""Decide whether a known item's new text is an edit, is noise, or only adds content that was not recorded. Pure."""

from collections.abc import Callable
from typing import Literal

from watchline.consumers.recorder import damping
from watchline.consumers.recorder.erased import is_blank
from watchline.consumers.recorder.ignoring import NOTHING, Ignoring
from watchline.events.item_events import ItemSeen
from watchline.events.noise import DampingReason
from watchline.events.versions import Past, Texts, Version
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
    ignoring: Ignoring,
) -> Literal["edited", "baseline", "completed"] | DampingReason:
    """Judge an entry that differs from its record.

    `streak` is the number of checks in a row, before this one, at which it changed. `extractors` name how the
    recorded text and the new text were extracted.
    """
    if known.hash == now.hash and not known.content_hash:
        return "completed"
    if len({str(extractor).replace("+body", "") for extractor in extractors}) > 1:
        # Texts that were taken in different ways say nothing about edits, unless the watch may only have been renamed.
        return "edited" if _has_changed_beside_its_title(known, past.recent[-1].item, now, ignoring) else "baseline"
    if is_blank(now):
        return "edited" if watches_content else "erased"
    before = past.recent[-1].item
    try:
        was, counted = ignoring.counted(before), ignoring.counted(now)
        verdicts = _verdicts(past, now, streak, ignoring)
    except TimeoutError:
        return "edited"
    is_reworded = bool(ignoring and known.content_hash) and Texts.of(before) != Texts.of(now)
    if now.outline and now.hash == known.hash and Texts.of(before) == Texts.of(now):
        # Only what the selectors in `ignore` match has changed. That is news if a row has ceased to be ignored.
        return "edited" if known.untold or (was is NOTHING and counted is not NOTHING) else "baseline"
    if counted is NOTHING and not known.untold:
        return "ignored"
    is_switched = extractors[0] != extractors[1]  # `watch-body` was turned on or off.
    is_watched = watches_content and not (is_switched and now.content_hash == known.content_hash)
    content = "same" if is_watched else verdicts.pop("content", "same")
    attachments = verdicts.pop("attachments", "same")
    found = set(verdicts.values()) - {"same"}
    if "tell" in found:
        return "edited"
    if is_reworded and was == counted and "untold" not in found:
        return "ignored"
    if not found and now.hash != known.hash and not is_reworded:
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


def _has_changed_beside_its_title(known: Item, before: ItemSeen, now: ItemSeen, ignoring: Ignoring) -> bool:
    """Whether the one item of a `text` watch has both a new title and an unreported change of its text.

    That item bears the watch's title, which is part of the extractor's name. So a rename looks like a new selector.
    """
    if known.entry_id != "text" or before.title == now.title or is_blank(before) or is_blank(now):
        return False
    try:
        fields = zip(ignoring.counted(before)[1:], ignoring.counted(now)[1:], strict=True)
    except TimeoutError:
        return True
    return bool(known.untold) or any(was not in (None, text) for was, text in fields)


def _verdicts(past: Past, now: ItemSeen, streak: int, ignoring: Ignoring) -> dict[str, damping.Verdict]:
    """A verdict for each field that the earlier version recorded."""
    versions = (_last_told(past), past.base, *past.recent[-streak - 1 :])
    earlier = (ignoring.counted(_retitled(one.item, now.title)) for one in versions)
    fields = zip(Texts._fields, ignoring.counted(now), *earlier, strict=True)
    return {
        name: damping.verdict(first or "" if told is None else told, [one for one in recent if one is not None], text)
        for name, text, told, first, *recent in fields
        if text is not None and recent[-1] is not None
    }


def _last_told(past: Past) -> Version:
    """The last version that counts as reported.

    An ignored change counts, or it would be reported as soon as `ignore` was removed.
    """
    later = (one for one in reversed(past.recent) if one.position > past.told.position)
    return next((one for one in later if one.reason in ("ignored", "counter")), past.told)


def _retitled(item: ItemSeen, title: str) -> ItemSeen:
    """Give the item this title if its own differs only in having HTML entities, such as `&amp;`."""
    is_same = "&" in item.title and entities_decoded(item.title) == title
    return item.model_copy(update={"title": title}) if is_same else item
