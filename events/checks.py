"""One check of one source: what is asked, what comes back, and what the recorder made of it."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from watchline.events.entries import Entry
from watchline.events.errors import Failure
from watchline.events.limits import Limits
from watchline.events.lists import ONE_OR_MANY
from watchline.events.order import OUT_OF_PLACE, newest_first
from watchline.events.payloads import Payload, Timestamp
from watchline.events.source_events import SUCCESSES, ApprovalDecided, CatalogModel, Cursor, Outcome, SourceChecked
from watchline.events.sources import Source

_HOST = re.compile(r"(?:(?:\*?\.)?[\w-]+(?:\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")


def _new_id() -> str:
    return secrets.token_hex(8)


class FetchPolicy(BaseModel, frozen=True, extra="forbid"):
    min_delay_ms: int = Field(default=250, ge=0, le=3_600_000)
    hosts_at_once: int = Field(default=128, gt=0)
    arena_pages: int = Field(default=5, gt=0)
    max_retry_after_hours: float = Field(default=24, gt=0, le=8760)
    allow_private: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    """The private hosts and networks that a source may reach even with `public-hosts-only`."""
    trust_proxy: bool = False
    """Whether the proxy refuses private addresses, so that a `public-hosts-only` source may go through it."""

    @field_validator("allow_private")
    @classmethod
    def _are_hosts_or_networks(cls, written: tuple[str, ...]) -> tuple[str, ...]:
        entries = tuple(entry.strip().lower() for entry in written)
        try:
            for entry in entries:
                if not _HOST.fullmatch(entry):
                    ip_network(entry, strict=False)
        except ValueError:
            raise ValueError('list hosts or networks, such as ["wiki.corp.example", "10.1.0.0/16"]') from None
        return entries


class RunOptions(BaseModel, frozen=True):
    """The `--refresh` and `--since` options of a run."""

    refresh: bool = False
    since: str | None = None
    batched: bool = False
    """Whether a failure that repeats the last one is returned to the run, to be recorded in its batch of checks."""

    def __bool__(self) -> bool:
        return self.refresh or self.since is not None


class WatchCoverage(BaseModel, frozen=True):
    """How much time a watch's check covered."""

    watermark: int
    advance_to: int | None = None
    lag: int = 0
    complete: bool = True
    note: str = ""
    gap: str = ""
    retry_at: Timestamp | None = None
    has_edits: bool = True
    """False for messages, where different text under a known id is not an edit."""
    is_dated_by_update: bool = False
    """Whether an entry's date is that of its last update, so that an earlier date shows an earlier version."""
    is_pushed: bool = False
    """Whether a program sent the entries."""


class PageLink(BaseModel, frozen=True):
    """A document's link to its next older page."""

    target: str = ""
    """`?query` for the source's own path, or `/path?query` on its host. It holds no secret."""
    refusal: str = ""
    """Why the link is not followed. It is set instead of `target`."""
    is_archive: bool = False
    """Whether it is a `prev-archive`, whose page may only repeat the feed."""


class Paging(BaseModel, frozen=True):
    """The older pages that a check has read so far."""

    next: PageLink | None = None
    pages: tuple[list[Entry], ...] = ()
    """The entries of each page, newest first, without those that an earlier page has."""
    read: tuple[str, ...] = ()
    """The targets that were requested."""
    problem: str = ""
    """Why paging stopped before the last page."""
    latest: tuple[str, ...] = ()
    """A key for each entry of the page that was read last, to compare with a second reading of it."""
    doubt: str = ""
    """Why an entry may have slipped between two of the pages."""

    def is_short_of(self, since: str | None, window: Sequence[Entry]) -> bool:
        """Whether the pages read so far do not reach back to `--since` yet. Undated entries are not considered."""
        if since is None:
            return False
        dates = [one.published for page in (newest_first(window), *self.pages) for one in page if one.published]
        # The last entry may be backdated. While there is another page to read, allow for several such entries.
        last = OUT_OF_PLACE + 1 if self.next and self.next.target else 2
        return any(date > since for date in dates[-last:])


class Article(BaseModel, frozen=True):
    html: str = ""
    problem: str = ""


class FetchResult(BaseModel, frozen=True, extra="forbid"):
    """What a successful check found. With neither entries nor models, the source said "not modified"."""

    cursor: Cursor = {}
    entries: list[Entry] | None = None
    models: list[CatalogModel] | None = None
    max_age: int = 0
    coverage: WatchCoverage | None = None
    is_complete: bool = False
    """Whether the result lists all that the source has, so that nothing can have dropped off unseen."""
    paging: Paging | None = None
    articles: dict[str, Article] | None = None
    """The fetched articles, by link. None unless the source has `full-text`."""
    retry_at: Timestamp | None = None
    """Set if the source's host refused an older page or an article with a `Retry-After`."""

    @property
    def size(self) -> int:
        """How many entries or models it lists."""
        return len(self.entries or self.models or ())


class Failed(BaseModel, frozen=True):
    outcome: Failure
    reason: str
    retry_at: Timestamp | None = None


class Check(BaseModel, frozen=True):
    check_id: str
    source_id: str
    version: str
    checked_at: Timestamp
    """Taken before the request, so that nothing published after it is assumed to be covered."""
    asked_at: Timestamp | None = None
    covered_at: Timestamp | None = None
    options: RunOptions = RunOptions()
    secret_names: tuple[str, ...] = ()
    """The variables whose values the entries show as `${NAME}`."""
    pins: tuple[str, ...] = ()
    """The source's pinned models."""
    ignore: tuple[str, ...] = ()
    """The source's `ignore` rules."""
    result: Failed | FetchResult = Field(union_mode="left_to_right")


class FollowUp(BaseModel, frozen=True):
    """The recorder's request for an older page or for articles, which it needs before it records the check."""

    check: Check
    articles: tuple[str, ...] = ()
    """The links whose articles are needed. If there are none, the next older page is needed."""


class Request(BaseModel, frozen=True):
    """All that a producer needs, so that it can run on any host."""

    check_id: str = Field(default_factory=_new_id)
    source: Source
    asked_at: Timestamp | None = None
    """When the check was requested, by the clock of the log's host."""
    version: str = ""
    """The cursor's version: the id of the check that last moved it. Unlike a count, it is never reused."""
    cursor: Cursor = {}
    covered_at: Timestamp | None = None
    """The source's last success, where the log does not hold it yet."""
    watermark: int | None = None
    """A watch's watermark. It may be ahead of the one in the cursor, if the log does not hold it yet."""
    look_back_to: int | None = None
    """Set when a watch is to ask again from this earlier time, for what its service's index showed late."""
    decisions: tuple[ApprovalDecided, ...] = ()
    whole: bool = False
    """Whether to fetch the whole document this time, in case the validators are wrong."""
    details: bool = False
    follow_up: FollowUp | None = None
    page: str = ""
    """An older page to fetch in place of the source's address, as `PageLink.target` names it."""
    options: RunOptions = RunOptions()
    limits: Limits = Limits()
    policy: FetchPolicy = FetchPolicy()

    def followed_by(self, follow_up: FollowUp) -> "Request":
        return self.model_copy(update={"check_id": _new_id(), "follow_up": follow_up})


class CheckResult(BaseModel, frozen=True):
    check_id: str
    source_id: str
    checked_at: str
    status: Literal["recorded", "unchanged", "repeated", "stale", "unmade", "unfinished"]
    """`unchanged` and `repeated` await their batch, `stale` lost to another check, and `unfinished` has a follow-up."""
    outcome: Outcome
    reason: str = ""
    read: bool = False
    """For an unchanged source: whether its whole document was read, as opposed to a 304."""
    watermark: int | None = None
    validators: Cursor | None = None
    """For an unchanged source: its validators, if they are not those in the log."""
    failure: SourceChecked | None = None
    """For a repeated failure: the event that would have been recorded for it."""
    follow_up: FollowUp | None = None

    @classmethod
    def unmade(cls, request: Request, outcome: Outcome, reason: str) -> "CheckResult":
        return cls(
            check_id=request.check_id,
            source_id=request.source.id,
            checked_at="",
            status="unmade",
            outcome=outcome,
            reason=reason,
        )

    @property
    def succeeded(self) -> bool:
        return self.outcome in SUCCESSES


@dataclass(frozen=True)
class Result:
    """A consumer's answer to a recorded event."""

    consumer: str
    cause: int
    cause_hash: str
    """The hash of the cause's line: after a restore, another event may stand at its position."""
    payload: Payload
