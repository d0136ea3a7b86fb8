"""A `[[route]]` of `watchline.toml`: what it is sent, and where."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from watchline.consumers.classifier.rules import ONE_OR_MANY, Name, Names
from watchline.events.errors import suggest
from watchline.events.payloads import Payload
from watchline.events.routing import FIRED, ROUTABLE
from watchline.events.work import RouteClosed, RouteFilter, RouteOpened
from watchline.projections.work.queries import RouteState
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME, tokens_masked

Receiver = Literal["webhook", "slack", "email", "command"]
_RECEIVERS: tuple[Receiver, ...] = ("webhook", "slack", "email", "command")
# Slack splits a message at 4,000 characters. The others are well inside what servers commonly accept.
_MAX_CHARS = {"slack": 4000, "webhook": 100_000, "email": 500_000, "command": 10_000_000}
_DISPATCHES_AN_HOUR = 25


class Route(BaseModel, frozen=True, extra="forbid", serialize_by_alias=True):
    name: Name
    events: Names = ("item-classified",)
    classes: Names = ()
    sources: Names = ()
    failures: int = Field(default=1, gt=0)

    webhook: str = ""
    secret: str = ""
    slack: str = ""
    allow_http: bool = False
    email: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    sender: str = Field(default="", alias="from")
    smtp: str = ""
    command: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)
    ] = ()
    credential: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    withheld: tuple[str, ...] = Field(default=(), exclude=True)
    """The watches' variables, which a command gets only if `credential` names them."""

    attempts: int | None = Field(default=None, gt=0, le=1000)
    retry_seconds: float = Field(default=1, gt=0, le=3600)
    timeout_seconds: float = Field(default=15, gt=0, le=3600)
    per_hour: int | None = Field(default=None, gt=0)
    max_chars: int | None = Field(default=None, ge=200)

    @field_validator("events")
    @classmethod
    def _are_routable(cls, events: tuple[str, ...]) -> tuple[str, ...]:
        for name in events or ("",):
            if name not in ROUTABLE:
                raise ValueError(f'a route cannot be sent "{name}"; {suggest(name, ROUTABLE)}')
        return events

    @field_validator("webhook", "slack")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if url and not is_web(url) and not SECRET_NAME.fullmatch(url):
            raise ValueError('give an http(s) address, or "${NAME}" for one in the environment')
        return url

    @field_validator("secret")
    @classmethod
    def _is_only_named(cls, secret: str) -> str:
        if secret and not SECRET_NAME.fullmatch(secret):
            raise ValueError('keep the key out of this file: write "${NAME}", and set that variable')
        return secret

    @field_validator("smtp")
    @classmethod
    def _is_a_mail_server(cls, url: str) -> str:
        if url and not SECRET_NAME.fullmatch(url) and urlsplit(url).scheme not in ("smtp", "smtps"):
            raise ValueError('write it as "smtp://user:${PASSWORD}@host:587", or smtps:// for TLS from the start')
        return url

    @field_validator("email", "sender")
    @classmethod
    def _are_mailboxes(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        for address in filter(None, [value] if isinstance(value, str) else value):
            if not re.fullmatch(r"[^@\s<>,]+@[^@\s<>,]+|[^@<>,\r\n]*<[^@\s<>,]+@[^@\s<>,]+>", address):
                raise ValueError(f'"{address}" is not one address; for several, write ["a@example.org", "b@…"]')
        return value

    @model_validator(mode="after")
    def _has_one_receiver(self) -> Self:
        if sum(bool(getattr(self, name)) for name in _RECEIVERS) != 1:
            raise ValueError("give it exactly one of webhook, slack, email and command")
        if self.webhook and not self.secret:
            raise ValueError(
                'a webhook is signed; add secret = "${NAME}", and set that to whsec_ and 32 bytes in base64'
            )
        if self.email and not (self.smtp and self.sender):
            raise ValueError('an e-mail route needs smtp = "smtp://host:587" and from = "you@example.org"')
        if self.classes and not {"item-classified", "report-published"} & set(self.events):
            raise ValueError('classes narrow "item-classified" and "report-published"; add one of them to events')
        return self

    @property
    def receiver(self) -> Receiver:
        return next(name for name in _RECEIVERS if getattr(self, name))

    @property
    def filter(self) -> RouteFilter:
        return RouteFilter(events=self.events, classes=self.classes, sources=self.sources, failures=self.failures)

    @property
    def limit(self) -> int:
        return self.max_chars or _MAX_CHARS[self.receiver]

    @property
    def hourly_cap(self) -> int | None:
        """Whatever a watch sets off may cost money, so that is capped unasked."""
        return self.per_hour or (_DISPATCHES_AN_HOUR if FIRED in self.events else None)

    @property
    def is_local(self) -> bool:
        """Whether it must stay out of Redis: it runs a command, or spells out a secret, as a Slack URL is."""
        address = self.webhook or self.slack or self.smtp
        return bool(self.command) or tokens_masked(address) != address or bool(self.slack and "${" not in self.slack)


def route_changes(known: Mapping[str, RouteState], routes: Sequence[Route]) -> list[Payload]:
    """The events that bring the log's routes into line with the settings."""
    closed = [RouteClosed(route=name) for name in sorted(known.keys() - {route.name for route in routes})]
    changed = (route for route in routes if route.name not in known or known[route.name].filter != route.filter)
    return [*closed, *(RouteOpened(route=route.name, filter=route.filter) for route in changed)]
