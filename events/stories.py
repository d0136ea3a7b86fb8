"""The events that put items in one story, or take them apart. An item is named by its stable id."""

from typing import Annotated, Literal

from pydantic import Field

from watchline.events.payloads import Boundary, Part, Payload, StableId
from watchline.events.triage import Action

Evidence = Literal["link", "pointer", "id", "follow-up", "words", "meaning", "person"]
Key = Annotated[int, Field(ge=0, lt=2**32)]

HARD: tuple[Evidence, ...] = ("link", "pointer", "id")
"""Evidence that two items say the same thing, so that one alert is enough for both."""

SIMILAR: tuple[Evidence, ...] = ("words", "meaning")

_IN_WORDS: dict[Evidence, str] = {
    "link": "has the same link as item {other}",
    "pointer": "leads to the same article as item {other}, by way of an aggregator",
    "id": "is about {detail}, as item {other} is",
    "follow-up": "has {detail} in common with item {other}, but may say more",
    "words": "has a title like that of item {other} ({detail})",
    "meaning": "has a title close in meaning to that of item {other} ({detail})",
    "person": "was merged with item {other} by {detail}",
}


def evidence_in_words(evidence: Evidence, other: int, detail: str) -> str:
    return "It " + _IN_WORDS[evidence].format(other=other, detail=detail) + "."


class Join(Part):
    """The item's story and the other's become one."""

    item: StableId
    other: StableId
    evidence: Evidence = Field(description="A link, a pointer and an id are hard evidence. The rest are soft.")
    detail: str = Field(default="", description="What the two share, such as the id or the words.")


class StoriesMatched(Payload):
    """The latest items were compared with those before them."""

    type = "stories-matched"
    gist = "up to event {through}"
    through: Boundary = Field(description="The items recorded up to here have been compared.")
    joins: tuple[Join, ...] = ()
    divisions: tuple[tuple[StableId, ...], ...] = Field(
        default=(), description="After the joins: items that leave a story together, as it has proved to be two."
    )
    keys: tuple[tuple[Key, StableId], ...] = Field(
        default=(), description="The CRC-32 of each link and id by which later items can find an item, and that item."
    )


class StorySplit(Action):
    """A person took an item out of its story. Only a person can put it back."""

    type = "story-split"
    gist = "{person} took item {item} out of its story"
    item: StableId

    def in_words(self) -> str:
        return f"took item {self.item} out of its story"


class StoriesMerged(Action):
    """A person made one story of the stories of these items."""

    type = "stories-merged"
    gist = "{person} merged the stories of {count} items"
    items: tuple[StableId, ...] = Field(min_length=2)

    def in_words(self) -> str:
        return f"merged the stories of {len(self.items)} items"
