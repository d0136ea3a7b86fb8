"""The events about sources and their checks."""

from typing import Annotated, Final, Literal, NamedTuple

from pydantic import Field, field_validator

from watchline.events import times
from watchline.events.payloads import Date, Hash, Part, Payload, Text, Timestamp

WATERMARK = "watermark"
"""The key of a watch's cursor: epoch microseconds, up to which all its activity is recorded."""
LOOK_BACK_FROM = "look_back_from"
"""The key of a watch's cursor: epoch microseconds, from which an unfinished look-back goes on."""
ACCOUNT = "account"
"""A cursor with this key outlives an edit of its watch. The watch's type must check that the account is the same."""
BROKE, RECOVERED, FIRED = "source-broke", "source-recovered", "watch-fired"
Cursor = dict[str, str | int]
RecordedOutcome = Literal["clean", "dirty", "hold", "ratelimited", "error", "misconfig"]
Outcome = Literal[RecordedOutcome, "paused"]
"""A paused source is not checked, so that outcome is never in the log."""
PAUSED: Final = "paused"
SUCCESSES = ("clean", "dirty")
_Count = Annotated[int, Field(ge=0, lt=2**32)]


def validators_in(cursor: Cursor) -> Cursor:
    """The cursor's `ETag` and `Last-Modified`. A sitemap has a pair for each file, under keys such as `FILE.etag`."""
    return {name: value for name, value in cursor.items() if name.rpartition(".")[2] in ("etag", "last_modified")}


def without_validators(cursor: Cursor) -> Cursor:
    validators = validators_in(cursor)
    return {name: value for name, value in cursor.items() if name not in validators}


class SourceListed(Payload):
    """A source joined the whitelist, or its line changed."""

    type = "source-listed"
    gist = "{title}: {url}"
    route_names = (type,)
    source_id: Text
    title: str
    kind: str
    url: str
    homepage: str
    renamed_from: str = ""


class SourceSwitched(Payload):
    source_id: Text
    by: str = Field(default="", description="The person who did it, if they were signed in.")


class SourcePaused(SourceSwitched):
    """No check of the source begins until it is resumed."""

    type = "source-paused"
    gist = "not checked from here on"


def paused_reason(source_id: str) -> str:
    return f"it is paused; to check it again: watchline sources resume {source_id}"


class SourceResumed(SourceSwitched):
    """The source is due at once, and its next check carries on from its last."""

    type = "source-resumed"
    gist = "checked again"


class SourceMuted(SourceSwitched):
    """The source's news is recorded as `muted` from here on."""

    type = "source-muted"
    gist = "nobody is told of its items"


class SourceUnmuted(SourceSwitched):
    """The source's news is told again from here on. What was recorded as `muted` stays so."""

    type = "source-unmuted"
    gist = "its items are told again"


class ImportedEntry(Part):
    id: Text
    hash: Hash


class SourceImported(Payload):
    """What a snapshot written without this log knew of a source."""

    type = "source-imported"
    gist = "last fetched {last_fetched_at}"
    source_id: Text
    last_fetched_at: Timestamp
    entries: list[ImportedEntry]


class CoverageGap(Payload):
    """Entries published in this span may have left the source before they were seen."""

    type = "coverage-gap"
    gist = "{from} to {to}: {reason}"
    route_names = (type,)
    source_id: Text
    start: Timestamp = Field(validation_alias="from", serialization_alias="from")
    end: Timestamp = Field(validation_alias="to", serialization_alias="to")
    reason: str
    version: str = ""
    found_at: Timestamp | None = Field(default=None, description="The check's time, if older pages narrowed the span.")


class CatalogModel(Part):
    id: Text
    name: str
    prompt_price: str = ""
    completion_price: str = ""
    deprecated: bool = False
    expiration_date: str = ""


class Drift(Part):
    id: Text
    change: Literal["new-model", "pricing-change", "deprecated", "withdrawn"]
    surfaced: bool


class CatalogSeen(Payload):
    """The model catalog, whenever it differs from the one before, and how."""

    type = "catalog-seen"
    route_names = (type,)
    source_id: Text
    models: list[CatalogModel]
    drift: list[Drift]
    muted: bool = Field(default=False, description="The catalog was muted, so no route is told.")


class Pace(Part):
    """A source's habits. Lengths are in seconds, and 0 where they are not known."""

    window: int = Field(description="How many entries its document holds.")
    turnover: int = Field(default=0, description="How soon, at its quickest, it replaces them all.")
    newest: Date | None = None
    usual_pause: int = 0
    longest_pause: int = 0
    max_age: int = Field(default=0, description="From its Cache-Control.")


class SourceChecked(Payload):
    """The end of a check that changed something or failed. Only a success moves the cursor."""

    type = "source-checked"
    gist = "{outcome}: {reason}"
    route_names = (type, BROKE, RECOVERED, FIRED)
    source_id: Text
    outcome: RecordedOutcome
    reason: str
    cursor: Cursor
    check_id: Text
    checked_at: Timestamp
    retry_at: Timestamp | None = None
    failures: int = Field(default=0, description="Failures in a row: with this one, or ended by this success.")
    seeded: int | None = Field(default=None, description="On a source's first success: the baseline's size.")
    errors: int = Field(default=0, description="Errors since the last success.")
    holds: int = Field(default=0, description="Holds since the last success.")
    due_at: Timestamp | None = Field(default=None, description="After a failure: the end of its back-off.")
    fired: bool = Field(default=False, description="It ends a watch's new items, which are then dispatched.")
    pace: Pace | None = Field(default=None, description="When the check read a document.")
    skipped_from: Timestamp | None = Field(
        default=None, description="For a --refresh that took items: the last success."
    )
    recovered_from: Timestamp | None = Field(
        default=None, description="Where the span begins whose missed entries were read from older pages."
    )
    archive_from: Timestamp | None = Field(
        default=None, description="For a --since: the time back to which older pages were read. It closes gaps."
    )
    note: str = Field(default="", description="What a successful check could not fetch, such as an article.")
    left: tuple[str, ...] = Field(default=(), description="The ids of the items that its document has stopped listing.")
    returned: tuple[str, ...] = Field(default=(), description="Those that had left, and are listed again unchanged.")
    muted: bool = Field(default=False, description="It found news in a muted source, so no route is told of that.")


class SetBack(Part):
    """A source's times lay in the future: the clock that took them was ahead."""

    at: Timestamp = Field(description="When that was noticed. Its times after this are void.")
    to: Timestamp = Field(description="The latest time that its last check can be shown to have covered.")
    watermark: int | None = Field(default=None, description="For a watch whose watermark was among them.")


class Repeat(NamedTuple):
    """Sources that failed as they had before: the set, its back-off in seconds, and the errors and holds to add."""

    sources: str
    wait: _Count
    errors: _Count
    holds: _Count


class Batch(Part):
    """Checks that changed nothing, as sets of the sources' numbers."""

    roster: str = Field(description="A hash of how the sources are numbered. In a log that differs, it says nothing.")
    at: Timestamp = Field(description="None of the checks began before this.")
    checked: str = Field(description="The sources whose check succeeded.")
    read: str = Field(default="", description="Those of them, with no lag, that got a whole document.")
    lags: dict[_Count, str] = Field(default={}, description="Watches, by the seconds from watermark to check.")
    watermarks: dict[str, int] = Field(default={}, description="By source id: the other watermarks that moved.")
    failed: tuple[Repeat, ...] = ()
    offsets: str = Field(default="", description="For each of `checked`, the seconds after `at`, packed.")
    seconds: _Count = Field(default=0, description="The largest offset.")

    @field_validator("at")
    @classmethod
    def _is_a_time(cls, at: str) -> str:
        if not 1970 <= times.parse(at).year < 9000:
            raise ValueError("it is out of range")
        return at


class SourcesUnchanged(Payload):
    """Checks that changed nothing: a few by source id and time, and many in batches."""

    type = "sources-unchanged"
    gist = "sources with nothing new: {sources}"
    checks: dict[str, Timestamp]
    read: dict[str, Timestamp] = Field(default={}, description="Those that got a whole document, and not a 304.")
    watermarks: dict[str, int] = Field(default={}, description="Of the watches among them.")
    set_back: dict[str, SetBack] = Field(default={}, description="Sources whose recorded times were in the future.")
    batches: tuple[Batch, ...] = ()


class ApprovalDecided(Payload):
    """A person's decision, for the `approval` watches that wait on it."""

    type = "approval-decided"
    approval_id: Text
    status: Literal["reviewed", "needs_reply", "cancelled"]
    decided_at: Timestamp
    by: str = ""
    note: str = ""
