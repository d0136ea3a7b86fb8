"""The events about what Watchline publishes: reports and kfm candidates."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from watchline.events.payloads import Boundary, Date, Part, Payload, Position, Text
from watchline.events.source_events import Batch

DEFAULT_TITLE = "Authority Report"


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

    def message_lines(self) -> list[str]:
        return [f"Possible failure mode: {self.article_title}", self.raw_excerpt]

    def headline_link(self) -> str:
        return self.article_url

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


class Quiet(Part):
    """What a report with no items has in place of its lists."""

    feeds: int = Field(description="How many sources were read.")
    like: Position | None = Field(default=None, description="An earlier report with its title, classes and notes.")
    roster: str = Field(default="", description="For `sources`.")
    sources: str = Field(default="", description="Its sources as a set, unless they are those of `unchanged`.")


class ReportPublished(Payload):
    """A report is published. It holds every item classified in this range of positions."""

    type = "report-published"
    gist = "{report_id}: {surfaced} surfaced, {skipped} skipped"
    route_names = (type,)
    report_id: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d-\d{4,18}$")]
    start: Boundary = Field(validation_alias="from", serialization_alias="from")
    end: Boundary = Field(validation_alias="to", serialization_alias="to")
    mode: Literal["seed", "normal"]
    sources: list[ReportSource]
    classes: list[str]
    notes: list[Note]
    surfaced: int
    skipped: int
    kfm_candidates: int
    damped: dict[str, int] = Field(default={}, description="By source id: how many changes were held back.")
    muted: dict[str, int] = Field(default={}, description="By source id: how many items are left out as muted.")
    redacted: bool = Field(default=False, description="Its files leave out the secrets that older lines hold.")
    since: Date | None = None
    title: str = Field(default=DEFAULT_TITLE, description="The report's heading, from the rules.")
    quiet: Quiet | None = Field(default=None, description="It has no items, and so no file of its own.")
    unchanged: Batch | None = Field(default=None, description="The checks of a run that found nothing.")
