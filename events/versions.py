"""The versions of an item. One that is surfaced is an `item-seen`; any other is a revision of an earlier one. Pure."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from watchline.events.entries import Entry
from watchline.events.envelope import Event
from watchline.events.errors import ContractError
from watchline.events.item_events import Change, Damped, ItemsCompleted, ItemsDamped, ItemSeen, Revision
from watchline.events.noise import DampingReason
from watchline.events.payloads import Payload
from watchline.text.differences import markup_patch, patch, patched

Label = Change | Literal["damped", "completed"]


class Version(NamedTuple):
    position: int
    timestamp: str
    label: Label
    item: ItemSeen
    reason: DampingReason | None = None


class Past(NamedTuple):
    """The versions of an item that a decision about it needs."""

    told: Version
    """The item's latest `item-seen`."""
    base: Version
    """The version that revisions patch: `told`, or the first one after it that has its content recorded."""
    recent: Sequence[Version]
    """The item's latest versions, oldest first."""


class Texts(NamedTuple):
    """The texts of a version. A field is None if the release that recorded the version did not keep it."""

    title: str
    summary: str
    content: str | None
    references: str | None
    attachments: str | None

    @classmethod
    def of(cls, item: ItemSeen) -> "Texts":
        return cls(
            item.title,
            item.whole_summary,
            item.listed_text if item.content_hash else None,
            None if item.references is None else "\n".join(item.references),
            item.attachments if item.content_hash else None,
        )


def recorded_fields(entry: Entry) -> dict[str, Any]:
    """The fields of `ItemSeen` that come from the entry as it stands."""
    summary = entry.summary + entry.summary_rest
    html_patch = entry.html and markup_patch(summary, entry.html)
    repeats = len(html_patch) < len(entry.html)
    return {
        "hash": entry.hash,
        "title": entry.title,
        "summary": entry.summary,
        "link": entry.link,
        "published": entry.published,
        "zoned": entry.zoned,
        "tags": entry.tags,
        "summary_rest": entry.summary_rest,
        "content": entry.content,
        "content_hash": entry.content_hash,
        "author": entry.author,
        "enclosures": entry.enclosures,
        "references": entry.references,
        "html": "" if repeats else entry.html,
        "html_patch": html_patch if repeats else "",
        "outline": entry.outline and markup_patch(summary, entry.outline),
        "summary_html": entry.summary_html and markup_patch(summary, entry.summary_html),
    }


_PATCHED = ("title", "summary", "summary_rest", "content", "html", "html_patch", "summary_html", "outline", "author")
_REPLACED = ("published", "tags", "enclosures")


def revision_fields(base: Version, item: ItemSeen) -> dict[str, object]:
    """The fields of the `Revision` that turns `base` into `item`."""
    old, new = _patchable(base.item), _patchable(item)
    return {
        "item_id": item.item_id,
        "hash": item.hash,
        "content_hash": item.content_hash,
        "base": base.position,
        "patches": {name: patch(old.get(name, ""), new[name]) for name in new if new[name] != old.get(name)},
        **{name: getattr(item, name) for name in _REPLACED if getattr(item, name) != getattr(base.item, name)},
    }


def revised(base: ItemSeen, revision: Revision, check_id: str) -> ItemSeen:
    old = _patchable(base)
    fields: dict[str, object] = {name: patched(old.get(name, ""), one) for name, one in revision.patches.items()}
    if isinstance(references := fields.get("references"), str):
        fields["references"] = tuple(references.split("\n")) if references else ()
    fields |= {name: value for name in _REPLACED if (value := getattr(revision, name)) is not None}
    fields |= {"hash": revision.hash, "content_hash": revision.content_hash, "check_id": check_id, "since": None}
    return base.model_copy(update=fields)


def revision_in(payload: Payload, item_id: str) -> Revision | None:
    """The event's revision of this item. None if it has none, or has one that was recorded without its text."""
    items = payload.items if isinstance(payload, ItemsDamped | ItemsCompleted) else ()
    return next((one for one in items if one.item_id == item_id and one.base), None)


def version_at(event_at: Callable[[int], Event[Payload]], position: int, item_id: str) -> Version:
    event = event_at(position)
    if isinstance(payload := event.payload, ItemSeen):
        return Version(position, event.timestamp, payload.change, payload)
    revision = revision_in(payload, item_id)
    if not revision or not revision.base or revision.base >= position:
        raise ContractError(f"line {position} of the log is not a version of {item_id}; run `watchline log verify`")
    item = revised(version_at(event_at, revision.base, item_id).item, revision, vars(payload)["check_id"])
    if isinstance(revision, Damped):
        return Version(position, event.timestamp, "damped", item, revision.reason)
    return Version(position, event.timestamp, "completed", item)


def _patchable(item: ItemSeen) -> dict[str, str]:
    references = {} if item.references is None else {"references": "\n".join(item.references)}
    return {name: getattr(item, name) for name in _PATCHED} | references
