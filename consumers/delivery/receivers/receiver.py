"""What a kind of receiver must provide, and what it is given."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, NamedTuple

import orjson
from pydantic import BaseModel

from watchline.text.masking import tokens_masked


class Content(NamedTuple):
    """An event as JSON and as text, before a receiver renders it."""

    event: dict[str, object]
    text: str
    full_text_command: str
    """The command that shows it all, for a text that has to be cut."""

    def text_within(self, limit: int) -> str:
        """Cut at the end of a line where there is one, with a notice that says how to read it all."""
        if _length(self.text) <= limit:
            return self.text
        notice = f"\n… cut to fit. For all of it: {self.full_text_command}"
        kept = self.text.encode("utf-16-le")[: 2 * (limit - _length(notice))].decode("utf-16-le", "ignore")
        if kept.rfind("\n") > len(kept) // 2:
            kept = kept[: kept.rfind("\n")]
        elif "&" in kept[-4:]:
            kept = kept[: kept.rfind("&")]  # Half of an HTML escape.
        return kept + notice

    def json_within(self, limit: int) -> str:
        """The whole event, and as much of the text as fits."""
        return orjson.dumps({**self.event, "text": self.text_within(limit)}).decode()


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # As JavaScript counts, which is never less than Python does.


class Message(BaseModel, frozen=True):
    """All that is needed to send an event, so that any host can send it."""

    id: str
    """It stays the same at every attempt."""
    subject: str
    body: str
    """What the receiver's `render` returned."""
    cause: int = 0
    cause_hash: str = ""
    attempt: int = 1
    reached: tuple[str, ...] = ()
    """A hash of each recipient who has it from an earlier attempt."""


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
    """The longest text that it is sent, unless the route sets another limit."""
    reads_markdown: ClassVar[bool] = False
    is_for_people: ClassVar[bool] = False
    """Whether people read it. They are told a story once, and a burst of items in one message."""
    has_recipients: ClassVar[bool] = False
    """Whether an attempt may reach only some recipients. `DeliveryError.reached` and `Message.reached` list those."""

    @abstractmethod
    def render(self, content: Content, limit: int) -> str:
        """The body of the message. Pure; it runs on the log's host."""

    @abstractmethod
    def send(self, message: Message, context: SendContext) -> None:
        """Make one attempt, and raise DeliveryError unless the message was accepted."""

    def check_options(self) -> None:
        """Raise ValueError if a route of this kind lacks an option that it needs."""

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
        """Whether it must stay out of Redis, as it must if its address spells out a secret."""
        return tokens_masked(self.address) != self.address
