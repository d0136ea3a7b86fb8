"""Where the core's events hold items' text. Each feature lists its own in its `erasure.py`."""

from functools import cache

from watchline import plugins
from watchline.app.erase.erasure import Erasure, Fields, Holder
from watchline.events import alerts, item_events, payloads, repairs, report_events, source_events, stories, triage, work
from watchline.events.envelope import Event
from watchline.events.erasures import ERASED, ItemsErased, erased_entry_id
from watchline.events.item_events import Damped, ItemSeen, Rekeyed, Revision

_KEPT = {*("source_id", "hash", "content_hash", "published", "zoned"), *("change", "check_id", "kind", "since")}
_OF_ITEM = tuple(name for name in ItemSeen.model_fields if name not in {*_KEPT, "streak", "muted"})
"""The fields of `ItemSeen` to erase. A field that is added later is erased too, unless it is listed as kept."""


def _seen(event: Event[ItemSeen], erasure: Erasure) -> Fields | None:
    item = event.payload
    if not (item_id := erasure.id_for(event, item.item_id)):
        return None
    erasure.learn(item)
    fields = ItemSeen.model_fields
    blank = {name: "" if fields[name].is_required() else fields[name].default for name in _OF_ITEM}
    entry_id = erased_entry_id(item.entry_id or item.item_id, item.link)
    return blank | {"item_id": item_id, "entry_id": entry_id, "title": ERASED}


def _classified(event: Event[item_events.ItemClassified], erasure: Erasure) -> Fields | None:
    if not (item_id := erasure.id_for(event, event.payload.item_id)):
        return None
    return {
        "item_id": item_id,
        "title": ERASED,
        "link": "",
        "first_words": "",
        "rationale": "erased",
        "candidate": None,
    }


def _revised(event: Event[item_events.ItemsDamped | item_events.ItemsCompleted], erasure: Erasure) -> Fields | None:
    def erased(revision: Revision) -> Revision:
        if not (item_id := erasure.id_for(event, revision.item_id)):
            return revision
        erasure.hashes.add(revision.hash)
        erasure.learn_texts([*revision.patches.values(), *(one.url for one in revision.enclosures or ())])
        # A "restless" edit is surfaced once it settles. Changing its reason prevents that.
        reason = {"reason": "erased"} if isinstance(revision, Damped) and revision.reason == "restless" else {}
        return revision.model_copy(
            update={"item_id": item_id, "patches": {}, "tags": None, "enclosures": None} | reason
        )

    items = list(map(erased, event.payload.items))
    return {"items": items} if items != event.payload.items else None


def _rekeyed(event: Event[item_events.ItemsRekeyed], erasure: Erasure) -> Fields | None:
    def erased(one: Rekeyed) -> Rekeyed:
        if not (item_id := erasure.id_for(event, one.item_id)):
            return one
        erasure.learn_texts((one.entry_id, one.link))
        return Rekeyed(item_id=item_id, entry_id=erased_entry_id(one.entry_id, one.link), link="")

    return {"items": list(map(erased, event.payload.items))} if erasure.is_of_source(event) else None


def _imported(event: Event[source_events.SourceImported], erasure: Erasure) -> Fields | None:
    ids = ((one, erasure.id_for(event, one.id)) for one in event.payload.entries)
    return {"entries": [one.model_copy(update={"id": name}) if name else one for one, name in ids]}


def _checked(event: Event[source_events.SourceChecked], erasure: Erasure) -> Fields | None:
    if not erasure.is_of_source(event):
        return None
    listed = {"left": event.payload.left, "returned": event.payload.returned}
    erased = {name: tuple(erasure.id_for(event, one) or one for one in ids) for name, ids in listed.items()}
    return erased if erased != listed or event.payload.fired else None  # A fired check's message lists its items.


def _matched(event: Event[stories.StoriesMatched], erasure: Erasure) -> Fields | None:
    def erased(join: stories.Join) -> stories.Join:
        detail = erasure.blanked(event, join.detail, join.item, join.other)
        return join if detail == join.detail else join.model_copy(update={"detail": detail})

    keys = tuple(key for key in event.payload.keys if key[1] not in erasure.about)
    joins = tuple(map(erased, event.payload.joins))
    return {"joins": joins, "keys": keys} if (joins, keys) != (event.payload.joins, event.payload.keys) else None


def _note(event: Event[triage.NoteAdded], erasure: Erasure) -> Fields | None:
    if (text := erasure.blanked(event, event.payload.text, event.payload.item)) != ERASED:
        return None
    return {"text": text}


def _failure(event: Event[work.DeliveryFailed | work.WorkParked], erasure: Erasure) -> Fields | None:
    """Erase a receiver's error whole, since it may echo any part of the message."""
    return {"error": ERASED} if erasure.blanked(event, event.payload.error, event.payload.cause) == ERASED else None


def _delivered(event: Event[work.DeliveryMade], erasure: Erasure) -> Fields | None:
    """Empty the receiver's answer but do not remove it, since a route may have been sent it."""
    made = event.payload
    return {"answer": {}} if made.answer and erasure.blanked(event, str(made.answer), made.cause) == ERASED else None


def _digest(event: Event[alerts.DigestMade], erasure: Erasure) -> Fields | None:
    """A digest holds no item's text, but its message does, so mark it as being about the item and change no field."""
    liked = [one.like for one in event.payload.reasons]
    return None if all(map(erasure.about.isdisjoint, (*event.payload.stories, liked))) else {}


def _report(event: Event[report_events.ReportPublished], erasure: Erasure) -> Fields | None:
    span = range(event.payload.start, min(event.payload.end, event.position) + 1)
    return None if erasure.about.isdisjoint(span) else {}


def _marked(event: Event[triage.ItemsMarked], erasure: Erasure) -> Fields | None:
    return None if erasure.about.isdisjoint(event.payload.items) else {}


HOLDERS = (
    Holder(ItemSeen, _OF_ITEM, _seen),
    Holder(
        item_events.ItemClassified, ("item_id", "title", "link", "first_words", "rationale", "candidate"), _classified
    ),
    Holder(item_events.ItemsDamped, ("items",), _revised),
    Holder(item_events.ItemsCompleted, ("items",), _revised),
    Holder(item_events.ItemsRekeyed, ("items",), _rekeyed),
    Holder(source_events.SourceImported, ("entries",), _imported),
    Holder(source_events.SourceChecked, ("left", "returned"), _checked, quoting=("reason", "note")),
    Holder(source_events.CoverageGap, quoting=("reason",)),
    Holder(source_events.ApprovalDecided, quoting=("note",)),
    Holder(report_events.ReportPublished, erase=_report, quoting=("notes",)),
    Holder(stories.StoriesMatched, ("joins", "keys"), _matched),
    Holder(triage.NoteAdded, ("text",), _note, quoting=("text",)),
    Holder(triage.ItemsMarked, erase=_marked),
    Holder(alerts.DigestMade, erase=_digest, quoting=("coverage",)),
    Holder(work.DeliveryMade, ("answer",), _delivered, quoting=("answer",)),
    Holder(work.DeliveryFailed, ("error",), _failure, quoting=("error",)),
    Holder(work.WorkParked, ("error",), _failure, quoting=("error",)),
)

NO_TEXT: tuple[type[payloads.Payload], ...] = (
    *(payloads.LogOpened, payloads.LogChecksum, ItemsErased, repairs.LogRepaired, repairs.LineRemoved),
    *(source_events.SourceListed, source_events.SourcesUnchanged, source_events.CatalogSeen),
    *(source_events.SourcePaused, source_events.SourceResumed, source_events.SourceMuted, source_events.SourceUnmuted),
    *(alerts.ItemsRouted, alerts.SourcesFiled, stories.StorySplit, stories.StoriesMerged),
    *(triage.ActionUndone, triage.PersonRemoved),
    *(work.RouteOpened, work.RouteClosed, work.WorkReleased, work.SubscriptionMoved),
)
"""These events hold only positions, times and configuration. The model catalog cannot be erased."""


@cache
def holders() -> dict[type[payloads.Payload], Holder]:
    """Where each event, the core's or a feature's, holds items' text."""
    textless = (Holder(payload) for payload in (*NO_TEXT, *plugins.declared("erasure", "NO_TEXT")))
    return {one.payload: one for one in (*HOLDERS, *plugins.declared("erasure", "HOLDERS"), *textless)}
