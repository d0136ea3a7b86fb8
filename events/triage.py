"""The events about people, and what they do with items. An item is named by its stable id."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from watchline.events.payloads import Boundary, Payload, Position, StableId, Text, Timestamp

Mark = Literal["read", "unread", "star", "unstar", "snooze", "wake", "done", "reopen", "assign", "unassign", "classify"]
View = Literal["unread", "open", "starred", "assigned", "snoozed", "woken", "done", "all"]
Order = Literal["newest", "interest"]
PersonName = Annotated[str, Field(pattern=r"^[^\s:/]{1,100}$")]

MARKS: tuple[Mark, ...] = get_args(Mark)
VIEWS: tuple[View, ...] = get_args(View)
ORDERS: tuple[Order, ...] = get_args(Order)
TEAM_MARKS: tuple[Mark, ...] = ("done", "reopen", "assign", "unassign", "classify")
"""These marks change an item for everyone. The others change it only for the person who makes them."""

_ROUTED_AS: dict[Mark, str] = {
    "star": "items-starred",
    "done": "items-done",
    "reopen": "items-reopened",
    "assign": "items-assigned",
    "classify": "items-reclassified",
}
_IN_WORDS: dict[Mark, str] = {
    "read": "marked {items} read",
    "unread": "marked {items} unread",
    "star": "starred {items}",
    "unstar": "unstarred {items}",
    "snooze": "snoozed {items} until {until} UTC",
    "wake": "woke {items}",
    "done": "marked {items} done",
    "reopen": "reopened {items}",
    "assign": "assigned {items} to {assignee}",
    "unassign": "unassigned {items}",
    "classify": "classed {items} as {classification}",
}


class Action(Payload):
    """Something that a person did in the inbox."""

    person: PersonName
    source_ids: tuple[str, ...] = Field(default=(), description="The sources that it concerns. With none, any source.")


class ItemsMarked(Action):
    """A person marked the listed items, or all that a view showed."""

    type = "items-marked"
    gist = "{person}: {mark}, {count} in all"
    route_names = (type, *_ROUTED_AS.values())
    mark: Mark
    count: int = Field(description="How many items it changed.")
    through: Boundary = Field(description="The person saw the log up to here. Later items and edits are not marked.")
    items: tuple[StableId, ...] = ()
    opened: tuple[StableId, ...] = Field(default=(), description="For read: those of the items that the person opened.")
    view: View | None = Field(default=None, description="Instead of items: this view, within source_ids and classes.")
    classes: tuple[str, ...] = ()
    until: Timestamp | None = Field(default=None, description="For snooze.")
    assignee: PersonName | None = Field(default=None, description="For assign.")
    classification: str | None = Field(default=None, description="For classify. With none, the rules' class is back.")

    def routed_as(self) -> list[str]:
        return [_ROUTED_AS[self.mark], self.type] if self.mark in _ROUTED_AS else [self.type]

    def in_words(self, items: str) -> str:
        """Say what the person did. `items` is the phrase that names the items."""
        if self.mark == "classify" and not self.classification:
            return f"left the class of {items} to the rules"
        until = (self.until or "")[:16].replace("T", " ")
        details = {"until": until, "assignee": self.assignee, "classification": self.classification}
        return _IN_WORDS[self.mark].format(items=items, **details)


class NoteAdded(Action):
    """A person left a note on an item, for the team."""

    type = "note-added"
    gist = "{person}, on item {item}: {text}"
    route_names = (type,)
    item: StableId
    text: Text

    def in_words(self, items: str) -> str:
        return f"left a note on {items}"


class ActionUndone(Action):
    """A person took back an items-marked or a note-added."""

    type = "action-undone"
    gist = "{person} undid event {cause}"
    route_names = (type,)
    cause: Position


class PersonRemoved(Payload):
    """A person left. Their own marks and their assignments end; their notes and what they marked done stay."""

    type = "person-removed"
    gist = "{name}"
    name: PersonName
