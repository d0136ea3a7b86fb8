"""The base of every event. A field with a default is left out of the log while it has that value.

Readers ignore fields that they do not know, so adding a field does not need a new `FORMAT`.
"""

from enum import Enum, auto
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1

Text = Annotated[str, Field(min_length=1)]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Date = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]
Timestamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]


class Role(Enum):
    """What `log repair` must know of a field. Every field that holds a position has one of the first three."""

    EVENT = auto()
    """The position of an event."""
    ITEM = auto()
    """An item's stable id, which is the position of its first `item-seen`."""
    BOUNDARY = auto()
    """A place in the log, whatever stands there."""
    UNIQUE = auto()
    """No two events of this type have the same value."""


Position = Annotated[int, Field(ge=1, lt=2**63), Role.EVENT]
StableId = Annotated[int, Field(ge=1, lt=2**63), Role.ITEM]
Boundary = Annotated[int, Field(ge=1, lt=2**63), Role.BOUNDARY]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Payload(Part):
    type: ClassVar[str]
    gist: ClassVar[str] = ""
    """The event's line in `watchline log`, as a format string over its fields. If empty, the event's JSON is shown."""
    route_names: ClassVar[tuple[str, ...]] = ()
    """The names by which a route's `events` can ask for this event. If there are none, it is sent to no route."""
    fixed_session: ClassVar[str] = ""
    """The envelope's `sessionId`, where an outside format prescribes one."""

    def routed_as(self) -> list[str]:
        """The `route_names` that apply to this event, the most specific first."""
        return [self.type]

    def message_lines(self) -> list[str]:
        """A headline and lines of detail, for a route that people read. If empty, the event's JSON is sent."""
        return []

    def headline_link(self) -> str:
        """The address that the headline of `message_lines` links to, if any."""
        return ""

    def message_links(self) -> list[tuple[str, str]]:
        """The titles and addresses to list after `message_lines`."""
        return []

    def about_source(self) -> str | None:
        """The id of the source that the event concerns, for filters by source."""
        return getattr(self, "source_id", None)


class LogOpened(Payload):
    """Watchline's first event in a log. It gives the log the id that a Redis namespace is bound to."""

    type = "log-opened"
    gist = "log {log_id}, format {format}"
    log_id: Text
    format: int


class LogChecksum(Payload):
    """It ends each of Watchline's appends, and names no position. Only `watchline log --type log-checksum` shows it."""

    type = "log-checksum"
    gist = "{id}"
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    after: str = Field(default="", description="The id of the log-checksum before it.")
    lines: str = Field(description="The CRC-32 of each line that it covers, in order: eight hex digits each.")
    own: str = Field(description='The CRC-32 of its own line, up to the comma before "own".')
