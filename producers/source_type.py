"""What a type of source provides, what it is asked and what it answers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel, Field

from watchline.events import times
from watchline.events.checks import FetchResult, Request
from watchline.events.entries import Entry
from watchline.events.lists import ONE_OR_MANY
from watchline.events.source_events import WATERMARK, Cursor
from watchline.events.sources import Source
from watchline.producers.parsing.entries import make_entry
from watchline.system.secrets import Secrets
from watchline.text.markup import plain

if TYPE_CHECKING:  # Every command reads the settings, and so imports this. Most never need httpx.
    from watchline.producers.http.api import Api
    from watchline.producers.http.getter import Reply

Strings = Annotated[tuple[str, ...], ONE_OR_MANY]

_TITLE_CHARS = 120


class Manifest(BaseModel, frozen=True, extra="ignore", strict=True):
    """Which fields a source needs, and which identify it. A user's checker has its own in `<type>.watch.json`."""

    schema_version: Literal[1] = 1
    required: list[list[str]]
    """Alternative lists of fields. A watch needs all the fields of any one list."""
    identity: list[str]
    checker_example: dict[str, Any]
    open_loop: bool = False
    user_creatable: bool = True
    upstream: Annotated[str, Field(min_length=1)] | None = None


BY_URL = Manifest(required=[["url"]], identity=["url"], checker_example={})


class Fields(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """The options of a type: its own keys of a `[[watch]]`."""


class AnyFields(Fields, frozen=True, extra="ignore"):
    """A checker or a plug-in is given the watch's fields as they are written, and judges them itself."""


F = TypeVar("F", bound=Fields)


class Getter(Protocol):
    async def get(self, parameters: Mapping[str, str] = ..., validators: Cursor | None = ...) -> "Reply": ...


@dataclass(frozen=True)
class SourceQuery(Generic[F]):
    """A source, its cursor, and the means to check it. Times are integer microseconds since the epoch."""

    fields: F
    request: Request
    now: int
    secrets: Secrets
    getter: Getter
    """Fetches the source's own `url`, from the web or from a file."""
    api: "Api"
    """Fetches any other address."""
    checkers: Path | None = None
    """The folder of this host's own checkers."""
    is_from_redis: bool = False

    @property
    def source(self) -> Source:
        return self.request.source

    @property
    def cursor(self) -> Cursor:
        return self.request.cursor

    @property
    def watermark(self) -> int:
        return self.now if self.request.watermark is None else self.request.watermark

    @property
    def lag(self) -> int:
        """Seconds by which the service's search may trail what has happened."""
        return self.source.watch.lag if self.source.watch else 0

    @cached_property
    def since(self) -> int:
        """The check looks for what came after this time: the watermark, or an earlier one given with `--since`."""
        asked = self.request.options.since
        return min(self.watermark, times.micros(asked)) if asked else self.watermark

    @cached_property
    def marks(self) -> Cursor:
        """The `marks` of the last complete increment: the cursor without its watermark."""
        return {name: value for name, value in self.cursor.items() if name != WATERMARK}

    def not_modified(self) -> FetchResult:
        return FetchResult(cursor=self.cursor)

    def credential(self) -> str:
        """The watch's token or password; empty if it names none. A variable that is not set is a `misconfig`."""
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
        """Make an entry. An entry with a known id is an edit if its title, its summary or its `version` differs.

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
class Increment:
    """What has happened since the watermark. Entries that are already recorded are dropped by id."""

    entries: Sequence[Entry] = ()
    """Oldest first."""
    advance_to: int | None = None
    """Everything up to and including this time was seen. None means up to now. The recorder subtracts the lag."""
    complete: bool = True
    """False if nothing can be shown to be covered: the entries are recorded, and the watermark is held."""
    note: str = ""
    """Says why the increment is not complete, or that a backlog remains."""
    marks: Cursor = field(default_factory=dict)
    """What the type wants to be given again at the next check."""
    gap: str = ""
    """Why activity since the watermark may have been missed for good."""
    is_dated_by_update: bool = False
    """Whether an entry's date is that of its last update. A known entry with an earlier date is then no edit."""


Answer = FetchResult | Callable[[], FetchResult] | Increment
"""What a check returns: one of three things. To fail, it raises `SourceError`.

- A window, `FetchResult(entries=...)`: the latest entries, as a feed lists them. One that is slow to parse comes as
  a function, which is called on a thread of its own, and stopped after `limits.parse-seconds`.
- An `Increment`.
- `query.not_modified()`.
"""


@dataclass(frozen=True)
class SourceType(Generic[F]):
    about: str
    manifest: Manifest
    fields: type[F]
    check: Callable[[SourceQuery[F]], Awaitable[Answer]]
    vet: Callable[[F], None] = lambda fields: None
    """Runs before any request, and raises a `misconfig` for a value that could change the meaning of the query."""
    lag: int = 0
    """Seconds by which the service's search may trail what has happened."""
    best_effort: bool = False
    """Whether the service's search can miss something and not say so."""
    has_edits: bool = True
    """False for messages, which fire once even if their text is different when they are seen again."""
    is_window: bool = False
    """Whether `check` gives windows. Such a source has a baseline, and no watermark."""
    is_local: bool = False
    """Whether only the log's host can check it."""
    is_watch: bool = True
    """Whether a `[[watch]]` may name it."""
    is_built_in: bool = True


def title_from(text: str) -> str:
    """The start of a text that has no title of its own."""
    return text if len(text) <= _TITLE_CHARS else text[: _TITLE_CHARS - 1].rstrip() + "…"


def missing_fields(manifest: Manifest, fields: Mapping[str, object]) -> str:
    """What a watch lacks, in words; empty if it has enough."""
    lacking = [[name for name in names if fields.get(name) in (None, "", [], {})] for names in manifest.required]
    return ", or ".join(" and ".join(names) for names in lacking) if all(lacking) else ""
