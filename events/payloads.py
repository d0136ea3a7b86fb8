"""The events about sources, items and reports. A field with a default is left out of the log while it has that value.

Readers ignore fields that they do not know, so adding one is no new format.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from watchline.events.entries import Enclosure, attachments
from watchline.events.noise import DampingReason
from watchline.text.differences import patched
from watchline.text.markup import html_to_text

FORMAT = 1
WATERMARK = "watermark"
"""The key of a watch's cursor: epoch microseconds, up to which all its activity is recorded."""
SKIP = "skip"
MODEL_DRIFT = "model-drift"
BROKE, RECOVERED, FIRED = "source-broke", "source-recovered", "watch-fired"

Text = Annotated[str, Field(min_length=1)]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Date = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")]
Timestamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
Position = Annotated[int, Field(ge=1, lt=2**63)]
Cursor = dict[str, str | int]
Change = Literal["baseline", "new", "edited", "backlog"]
Outcome = Literal["clean", "dirty", "hold", "ratelimited", "error", "misconfig"]
SUCCESSES = ("clean", "dirty")


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Payload(Part):
    type: ClassVar[str]
    gist: ClassVar[str] = ""
    """Its line in `watchline log`, as a format string over its fields. Without one, the log shows its JSON."""
    route_names: ClassVar[tuple[str, ...]] = ()
    """The names by which a route's `events` can ask for it. Without any, it is sent to no route."""
    fixed_session: ClassVar[str] = ""
    """The envelope's `sessionId`, where an outside format prescribes one."""

    def routed_as(self) -> list[str]:
        """Those of `route_names` that fit this event, the most specific first."""
        return [self.type]

    def message_lines(self) -> list[str]:
        """A headline and lines of detail, for a route that people read. Without any, they get its JSON."""
        return []

    def about_source(self) -> str | None:
        """The source that it concerns, for filters by source."""
        return getattr(self, "source_id", None)


class LogOpened(Payload):
    """Watchline's first event in a log. It gives the log the id that a Redis namespace is bound to."""

    type = "log-opened"
    gist = "log {log_id}, format {format}"
    log_id: Text
    format: int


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


class ItemSeen(Payload):
    """One version of one item."""

    type = "item-seen"
    gist = "{change}: {title}"
    route_names = (type,)
    source_id: Text
    item_id: Text
    hash: Hash
    title: str
    summary: str
    link: str
    published: Date | None
    change: Change
    check_id: str = ""
    kind: str = ""
    entry_id: str = Field(default="", description="The source's own id, where it is not the item's.")
    homepage: str = Field(default="", description="The source's, where the item has no web link.")
    zoned: bool = Field(default=True, description="False when the date had no known zone.")
    tags: tuple[str, ...] = ()
    since: Date | None = Field(default=None, description="The --since boundary that this event answers.")
    streak: int = Field(default=1, description="For an edit: on how many checks running the item has changed.")
    summary_rest: str = Field(default="", description="What summary leaves out for its length.")
    html: str = Field(default="", description="The content, as the source gave it. It is not sanitised.")
    html_patch: str = Field(default="", description="Instead, if it repeats the summary: a patch of the whole summary.")
    summary_html: str = Field(default="", description="The summary's own HTML, as a patch of the whole summary.")
    content: str = Field(default="", description="The content as plain text, where there is no HTML.")
    content_hash: str = Field(default="", description="Of the content's text, its links and all that follows.")
    author: str = ""
    enclosures: tuple[Enclosure, ...] = ()
    references: tuple[str, ...] | None = Field(default=None, description="A page's link targets and images' texts.")

    @property
    def whole_summary(self) -> str:
        return self.summary + self.summary_rest

    @property
    def content_text(self) -> str:
        """Empty where the summary says it all."""
        return self.content or (html_to_text(self.content_html) if self.html or self.html_patch else "")

    @property
    def content_html(self) -> str:
        """The summary's, where there is no other content."""
        return self.html or patched(self.whole_summary, self.html_patch or self.summary_html)

    @property
    def attachments(self) -> str:
        content = self.content_html if self.html or self.html_patch else ""
        return attachments(patched(self.whole_summary, self.summary_html) + content, self.enclosures, self.author)

    @property
    def full_text(self) -> str:
        """The whole summary and the content, as plain text."""
        summary, content = self.whole_summary, self.content_text
        return content if content.startswith(summary) else f"{summary} {content}".rstrip()


class Revision(Part):
    """A version of an item, as its difference from an earlier one. A field that is left out is as it was there."""

    item_id: Text
    hash: Hash
    content_hash: str = ""
    base: Position | None = Field(default=None, description="The earlier version. With none, no text was kept.")
    patches: dict[str, str] = Field(default={}, description="By field of item-seen. References are one to a line.")
    published: Date | None = None
    tags: tuple[str, ...] | None = None
    enclosures: tuple[Enclosure, ...] | None = None


class Damped(Revision):
    streak: int = Field(description="On how many checks running the item has changed.")
    reason: DampingReason = Field(default="noise", description="A restless version is told once its words settle.")


class ItemsDamped(Payload):
    """Known items changed in ways that are held back as noise."""

    type = "items-damped"
    gist = "changes held back as noise: {count}"
    source_id: Text
    check_id: Text
    items: list[Damped]


class ItemsCompleted(Payload):
    """The content of known, unchanged items that were recorded without it."""

    type = "items-completed"
    gist = "known items whose content was added: {count}"
    source_id: Text
    check_id: Text
    items: list[Revision]


class Rekeyed(Part):
    item_id: Text
    entry_id: Text
    link: str


class ItemsRekeyed(Payload):
    """The source lists known items, unchanged, under other ids or links. Each keeps its `item_id`."""

    type = "items-rekeyed"
    gist = "known items with another id or link: {count}"
    source_id: Text
    items: list[Rekeyed]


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
    outcome: Outcome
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
    left: tuple[str, ...] = Field(default=(), description="The ids of the items that its document has stopped listing.")
    returned: tuple[str, ...] = Field(default=(), description="Those that had left, and are listed again unchanged.")


class SetBack(Part):
    """A source's times lay in the future: the clock that took them was ahead."""

    at: Timestamp = Field(description="When that was noticed. Its times after this are void.")
    to: Timestamp = Field(description="The latest time that its last check can be shown to have covered.")
    watermark: int | None = Field(default=None, description="For a watch whose watermark was among them.")


class SourcesUnchanged(Payload):
    """Checks that changed nothing, as source id and time."""

    type = "sources-unchanged"
    gist = "sources with nothing new: {sources}"
    checks: dict[str, Timestamp]
    read: dict[str, Timestamp] = Field(default={}, description="Those that got a whole document, and not a 304.")
    watermarks: dict[str, int] = Field(default={}, description="Of the watches among them.")
    set_back: dict[str, SetBack] = Field(default={}, description="Sources whose recorded times were in the future.")


class ItemClassified(Payload):
    """The class of a new, edited or backlog item, with what a report shows of it."""

    type = "item-classified"
    gist = "{classification}: {title}"
    route_names = (type,)
    source_id: Text
    item_id: Text
    classification: Text
    rationale: str
    cause: Position
    hash: Hash
    title: str
    link: str
    published: Date | None
    change: Change


class KfmCandidate(Payload):
    """An article that may describe a known failure mode."""

    model_config = ConfigDict(extra="forbid")

    type = "kfm-candidate"
    gist = "{article_title}"
    fixed_session = "authority-watcher"
    route_names = (type,)
    event_id: Text
    source: Literal["authority_watcher"]
    article_url: Annotated[str, Field(json_schema_extra={"format": "uri"})]
    article_title: Text
    suggested_symptom: Text
    suggested_pattern_hint: str
    raw_excerpt: Annotated[str, Field(max_length=500)]

    @staticmethod
    def source_in(event_id: str) -> str:
        return event_id.removeprefix("kfm-cand-").rsplit("-", 2)[0]

    def about_source(self) -> str:
        return self.source_in(self.event_id)


class ReportSource(Part):
    source_id: Text
    title: str
    read: bool = Field(
        default=True, description="False for the model catalog, and for a source here only for an earlier item."
    )


class Note(Part):
    source_id: Text
    note: str


class ReportPublished(Payload):
    """A report is on disk. It holds every item classified in this range of positions."""

    type = "report-published"
    gist = "{report_id}: {surfaced} surfaced, {skipped} skipped"
    route_names = (type,)
    report_id: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d-\d{4,18}$")]
    start: Position = Field(validation_alias="from", serialization_alias="from")
    end: Position = Field(validation_alias="to", serialization_alias="to")
    mode: Literal["seed", "normal"]
    sources: list[ReportSource]
    classes: list[str]
    notes: list[Note]
    surfaced: int
    skipped: int
    kfm_candidates: int
    damped: dict[str, int] = Field(default={}, description="By source id: how many changes were held back.")
    redacted: bool = Field(default=False, description="Its files leave out the secrets that older lines hold.")
    since: Date | None = None


class ApprovalDecided(Payload):
    """A person's decision, for the `approval` watches that wait on it."""

    type = "approval-decided"
    approval_id: Text
    status: Literal["reviewed", "needs_reply", "cancelled"]
    decided_at: Timestamp
    by: str = ""
    note: str = ""
