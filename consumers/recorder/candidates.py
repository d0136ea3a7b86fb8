"""The fields of a surfaced item's event that `kfm-candidate` depends on. Pure."""

from collections.abc import Iterable

from watchline.events.item_events import ItemSeen
from watchline.events.kfm import has_kfm_title
from watchline.events.payloads import Payload
from watchline.text.escaping import web_uri


def for_candidates(events: Iterable[Payload], homepage: str) -> list[Payload]:
    """Set or clear `left_to_rules` and `homepage`. A version copied from an earlier one may have old values."""

    def marked(event: Payload) -> Payload:
        if not isinstance(event, ItemSeen) or event.change == "baseline":
            return event
        has_phrase, stand_in = has_kfm_title(event.title), "" if web_uri(event.link) else homepage
        if (event.left_to_rules, event.homepage) == (has_phrase, stand_in):
            return event
        return event.model_copy(update={"left_to_rules": has_phrase, "homepage": stand_in})

    return list(map(marked, events))
