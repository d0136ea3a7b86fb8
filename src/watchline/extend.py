"""What a package needs to add a source type, a receiver or a consumer. `docs/guides/extending.md` shows how."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, Field

__all__ = ["Check", "Consumer", "Item", "Message", "PluginError", "Receiver", "Source"]


class PluginError(Exception):
    """A failure that was foreseen, in words for the user. It is `permanent` if trying again cannot help."""

    def __init__(self, reason: str, *, permanent: bool = False, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.retry_after = retry_after


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Item(_Model):
    """An item of a source. An item with a known id is an edit if its title, summary or HTML differs."""

    id: str = Field(min_length=1)
    title: str
    summary: str = ""
    html: str = ""
    link: str = ""
    author: str = ""
    published: datetime | None = None
    """A time with no zone is read as UTC."""


class Check(Protocol):
    """What a source is given for one check."""

    @property
    def folder(self) -> Path:
        """The workspace, or the folder of the worker that makes the check."""

    @property
    def seconds(self) -> float:
        """The time limit. Pass it to any call that may block."""

    def get(self, url: str, *, params: Mapping[str, str] = ..., headers: Mapping[str, str] = ...) -> bytes:
        """Fetch under Watchline's limits, pacing and proxies. Anything but a success fails the check."""


class Message(Protocol):
    """What a receiver or a consumer is given for one attempt."""

    @property
    def id(self) -> str:
        """The message's id. It is the same at every attempt, so it can be used to detect a repeat."""

    @property
    def subject(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def event(self) -> Mapping[str, Any]:
        """The event's `type`, `timestamp` and `position`. A consumer also gets its `payload`."""

    @property
    def folder(self) -> Path:
        """The workspace."""

    @property
    def seconds(self) -> float:
        """The time limit. Pass it to any call that may block."""

    def post(self, url: str, json: object, *, headers: Mapping[str, str] = ...) -> None:
        """Post as a webhook does. Anything but a success fails the attempt."""


class Source(_Model, ABC):
    """A type of watch. Its fields are its keys in a `[[watch]]`."""

    runs_locally: ClassVar[bool] = False
    """Whether only the log's host can check this source, as when it reads files."""

    @abstractmethod
    def fetch(self, check: Check) -> Iterable[Item]:
        """The latest items, newest first, as a feed lists them. Watchline finds what is new, edited or missed."""


class Receiver(_Model, ABC):
    """A way to tell people. Its fields are its keys in a `[[route]]`."""

    max_chars: ClassVar[int] = 100_000
    """The longest text that the receiver is given, unless the route sets another limit."""

    @abstractmethod
    def send(self, message: Message) -> None: ...


class Consumer(_Model, ABC):
    """Works on each event of a route. Its fields are its keys in that `[[route]]`."""

    @abstractmethod
    def handle(self, message: Message) -> Mapping[str, Any] | None:
        """Return an answer as JSON data, for the log to record once, or else None."""
