"""The router's decisions: what a route is told, alone or in a digest. An item is named by its `item-classified`."""

from typing import Literal

from pydantic import Field

from watchline.events.payloads import Boundary, Part, Payload, Position, StableId, Text, Timestamp
from watchline.events.triage import PersonName
from watchline.text.headings import cut

Occasion = Literal["schedule", "report", "request", "burst"]
Liking = Literal["starred", "opened"]

_TITLE_CHARS = 80
_THROUGH = "The items classified up to here have been decided."


class HeldBack(Part):
    """An item that a route is not sent, since it was told the same story."""

    cause: Position
    told: Position = Field(description="The item that the route was told.")


class Alerts(Part):
    by_reason: dict[str, tuple[Position, ...]] = Field(default={}, description="By the part of the query that matched.")
    held: tuple[HeldBack, ...] = ()


class ItemsRouted(Payload):
    """The items that each of these routes is to be sent, one message for each."""

    type = "items-routed"
    gist = "up to event {through}"
    through: Boundary = Field(description=_THROUGH)
    routes: dict[str, Alerts]


class Uncovered(Part):
    source_id: Text
    title: str
    reasons: tuple[str, ...]


class DigestCoverage(Part):
    """How the sources that the route could be told of stood since its last digest."""

    sources: int
    until: Timestamp | None = Field(default=None, description="The others are covered up to this time.")
    not_covered: tuple[Uncovered, ...] = ()
    pushed: tuple[str, ...] = Field(default=(), description="The titles of push sources, which `sources` leaves out.")


class Reason(Part):
    """Why a story stands where it does in a digest by interest. It has an interest, or else an item."""

    cause: Position = Field(description="The story's first item.")
    interest: str = Field(default="", description="The stated interest that it matches.")
    like: StableId | None = Field(default=None, description="The item that it is like.")
    how: Liking | None = Field(default=None, description="What the person did with that item.")


def why_it_fits(cause: str, how: Liking | None = None, person: str = "you") -> str:
    """Say why an item fits a person. `cause` is a stated interest, or an item's title if `how` is given."""
    if how:
        return f'like "{cut(cause, _TITLE_CHARS)}", which {person} {how}'
    whose = "your" if person == "you" else f"{person}'s"
    return f'matches {whose} interest "{cause}"'


class DigestMade(Payload):
    """Many items in one message to a route. It is sent unless it has no story and all its sources were covered."""

    type = "digest-made"
    gist = "{route} ({occasion})"
    route: Text
    occasion: Occasion = Field(description="A burst stands for more alerts than a person would read.")
    since: Timestamp = Field(description="The route's last digest, or its opening. For a burst, the first item's time.")
    through: Boundary | None = Field(default=None, description=_THROUGH)
    query: str = ""
    stories: tuple[tuple[Position, ...], ...] = Field(default=(), description="The most important first.")
    ordered_for: PersonName | None = Field(
        default=None, description="The person whose interests come before importance."
    )
    reasons: tuple[Reason, ...] = Field(default=(), description="For the stories that fit those interests.")
    held: tuple[HeldBack, ...] = ()
    skipped: int = Field(default=0, description="How many more items matched, but were skipped by the rules.")
    muted: int = Field(default=0, description="How many more matched, but came while their sources were muted.")
    damped: int = Field(default=0, description="How many changes in its sources were held back as noise.")
    coverage: DigestCoverage | None = Field(default=None, description="A burst has none.")

    def first_causes(self, stories: int) -> set[int]:
        return {cause for story in self.stories[:stories] for cause in story}

    @property
    def is_sent(self) -> bool:
        return bool(self.stories or (self.coverage and self.coverage.not_covered))


class SourcesFiled(Payload):
    """These sources are in these folders from here on. An empty one is none. It is recorded only for digests."""

    type = "sources-filed"
    gist = "{folders}"
    folders: dict[str, str]
