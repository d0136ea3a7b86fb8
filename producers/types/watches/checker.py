"""What a type of watch provides, what it is asked and what it answers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from watchline.events import times
from watchline.events.checks import FetchResult, Request
from watchline.events.entries import Entry
from watchline.events.payloads import Cursor
from watchline.producers.parsing.entries import make_entry
from watchline.producers.types.watches.api import Api
from watchline.system.secrets import Secrets
from watchline.text.markup import plain

Strings = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Manifest(BaseModel, frozen=True, extra="ignore", strict=True):
    """`<type>.watch.json`."""

    schema_version: Literal[1] = 1
    required: list[list[str]]
    """Alternatives: a watch needs all the fields of any one."""
    identity: list[str]
    checker_example: dict[str, Any]
    open_loop: bool = False
    user_creatable: bool = True
    upstream: Annotated[str, Field(min_length=1)] | None = None


class Fields(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """A built-in type's own keys of a `[[watch]]`."""


F = TypeVar("F", bound=Fields)


@dataclass(frozen=True)
class WatchQuery(Generic[F]):
    """Times are integer microseconds since the epoch."""

    fields: F
    since: int
    """Everything up to and including this has been seen."""
    now: int
    marks: Cursor
    """What the last complete answer asked to keep."""
    request: Request
    secrets: Secrets
    api: Api

    def credential(self) -> str:
        """Empty if the watch names none. If the variable that it names is not set, the check is `misconfig`."""
        return next(iter(self.secrets.credentials().values()), "")

    def entry(
        self,
        id: str,
        title: str,
        at: int | None,
        *,
        summary: str = "",
        link: str = "",
        version: str = "",
        html: str = "",
        content: str = "",
        author: str = "",
    ) -> Entry:
        """A known id counts again, as an edit, when its title, its summary or its `version` differs.

        `content` is for text that the summary lacks, where there is no `html` that holds it.
        """
        date = None if at is None else (times.whole_seconds(times.from_micros(at)), True)
        return make_entry(
            id=id,
            title=plain(title),
            summary=plain(summary),
            link=link,
            date=date,
            body=version,
            html=html,
            content=plain(content) or None,
            author=author,
            limits=self.request.limits,
            secrets=self.secrets,
        )


@dataclass(frozen=True)
class WatchAnswer:
    """A failure is a `SourceError` instead. Entries that are already recorded are dropped by id."""

    entries: Sequence[Entry] = ()
    """Oldest first."""
    advance_to: int | None = None
    """Everything up to and including this was seen; None for up to now. The lag is taken off by the contract."""
    complete: bool = True
    """False if nothing can be shown to be covered: the entries are recorded, and the watermark is held."""
    note: str = ""
    """Why it is not complete, or that a backlog remains."""
    marks: Cursor = field(default_factory=dict)
    gap: str = ""
    """Why activity since the watermark may have been missed for good."""


@dataclass(frozen=True)
class Checker(Generic[F]):
    """A built-in type. Its module names one `CHECKER`."""

    about: str
    manifest: Manifest
    fields: type[F]
    check: Callable[[WatchQuery[F]], Awaitable[WatchAnswer | FetchResult | Callable[[], FetchResult]]]
    """A `Reading` is a window on the source, as a feed is: it has a baseline, and no watermark.
    One that is slow to make comes as a function, which is called while no deadline is counting."""
    vet: Callable[[F], None] = lambda fields: None
    """Raises a `misconfig` for a value that could change the meaning of the query. It comes before any request."""
    lag: int = 0
    best_effort: bool = False
    has_edits: bool = True
    """False for messages, which fire once, however differently they read when they are met again."""
    is_window: bool = False
    is_local: bool = False


def missing_fields(manifest: Manifest, fields: Mapping[str, object]) -> str:
    """What a watch lacks, in words; empty if it has enough."""
    lacking = [[name for name in names if fields.get(name) in (None, "", [], {})] for names in manifest.required]
    return ", or ".join(" and ".join(names) for names in lacking) if all(lacking) else ""
