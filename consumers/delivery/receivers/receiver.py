"""What a kind of receiver must provide, and what it is given."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, field_validator

from watchline.consumers.delivery.content import Content
from watchline.text.masking import tokens_masked

Answer = dict[str, Any]


class Message(BaseModel, frozen=True):
    """All that is needed to send an event, so that any host can send it."""

    id: str
    """The delivery id, which is the same at every attempt."""
    subject: str
    body: str
    """What the receiver's `render` returned."""
    cause: int = 0
    cause_hash: str = ""
    attempt: int = 1
    reached: tuple[str, ...] = ()
    """A hash of each recipient that an earlier attempt reached."""


class SendContext(NamedTuple):
    route_name: str
    timeout_seconds: float
    workspace: Path | None
    """None when the message came through Redis."""
    withheld: tuple[str, ...]
    """The names of the variables that hold the watches' credentials."""


class Receiver(BaseModel, ABC, frozen=True, serialize_by_alias=True):
    """A kind of receiver. Its fields are keys of a `[[route]]`, each with a default. Two kinds may share a key."""

    name: ClassVar[str]
    """The option that, when it is set, makes a route use this kind."""
    max_chars: ClassVar[int] = 100_000
    """The longest text that this receiver is sent, unless the route sets another limit."""
    is_for_people: ClassVar[bool] = False
    """Whether people read it. They are told a story once, and a burst of items in one message."""
    has_recipients: ClassVar[bool] = False
    """Whether an attempt may reach only some recipients. `DeliveryError.reached` and `Message.reached` list those."""

    template: str = ""
    """The route's own wording of an item or another event. `render` gets its output as spans of the content."""

    @field_validator("template")
    @classmethod
    def _compiles(cls, template: str) -> str:
        if template:
            # Imported here because every command reads the routes, and few of them should wait for Jinja2 to load.
            from watchline.consumers.delivery.templates import compiled

            compiled(template)
        return template

    @abstractmethod
    def render(self, content: Content, limit: int) -> str:
        """Return the body of the message. This must be pure, and runs on the log's host."""

    @abstractmethod
    def send(self, message: Message, context: SendContext) -> Answer | None:
        """Make one attempt, and raise DeliveryError unless the message was accepted. A returned answer is recorded."""

    def check_options(self) -> None:
        """Raise ValueError if a route of this kind lacks an option that it needs."""

    @property
    def label(self) -> str:
        """The name that people see for this receiver."""
        return self.name

    @property
    def longest_text(self) -> int:
        return self.max_chars

    @property
    def problem(self) -> str:
        """Why every attempt will fail although the settings are valid; empty if there is no such problem."""
        return ""

    @property
    def address(self) -> str:
        """The URL that it sends to, as written. Grants are made for it, and its secrets are kept out of errors."""
        return ""

    @property
    def key(self) -> str:
        """The `${NAME}` of a secret that it uses beside the address."""
        return ""

    @property
    def allows_http(self) -> bool:
        """Whether the secrets in its address may travel unencrypted."""
        return False

    @property
    def is_local(self) -> bool:
        """Whether the route must stay out of Redis, as when its address contains a literal secret."""
        return tokens_masked(self.address) != self.address
