"""The events of an edition: what each step found, and each answer of the editor or the judge."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from watchline.events.payloads import Date, Part, Payload, StableId, Text

Day = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
Phase = Literal["prep", "finalise", "full"]
Outcome = Literal["agree", "adjust", "drop", "keep", "help"]

INBOX = 0
"""The tier of a story from the inbox."""
NOT_RUN = "NOT RUN"
NO_POST = "the edition has no post"


class Story(Part):
    """A candidate for the edition."""

    title: str
    link: str
    source: str
    source_id: str
    tier: int = Field(description="1 to 3, or 0 for the inbox.")
    summary: str = ""
    published: Date | None = None
    also: tuple[str, ...] = Field(default=(), description="Other links to the same story.")
    why: str = Field(default="", description="The editor's note in the inbox.")
    late: bool = Field(default=False, description="It came after the prep.")
    item: StableId | None = Field(default=None, description="The recorded item, if it came from one.")


class Reading(Part):
    """How a tiered source was read."""

    title: str
    tier: int
    rung: Literal["cache", "command", "feed", "none"]
    items: int = 0
    note: str = Field(default="", description="Why the rungs before it gave nothing, and any possible gap.")


class Score(Part):
    actions: dict[str, str] = Field(default={}, description="The named action of each lens that scored yes.")
    anchor: str = Field(default="", description="The map's component that it bears on.")
    moves: bool = Field(default=False, description="It may call for an edit to the map.")
    evidence: str = ""
    entity: str = ""
    kept: bool | None = Field(default=None, description="If it is absent, a story with two actions was kept.")


class Outlet(Part):
    name: str
    headline: str
    link: str


class Backing(Part):
    """What a news search found for a story that only aggregators carried."""

    tag: Literal["CORROBORATED_PRIMARY", "WEAK_ATTRIBUTION"]
    query: str
    count: int = 0
    outlets: tuple[Outlet, ...] = ()
    failure: str = ""


class Movement(Part):
    components: tuple[str, ...]
    words: str
    why: str


class MapUpdate(Part):
    status: Text = Field(description="`due`, `mutated`, or `skipped: ` and the reason.")
    movements: tuple[Movement, ...] = ()


class Take(Part):
    outcome: Outcome
    why: str = Field(default="", description="With `human`, the take that was put to the editor.")
    human: str = ""
    words: dict[str, str] = Field(default={}, description="What the editor typed, by field.")


class Theme(Part):
    headline: str
    hook: str
    subhook: str
    statement: str
    opener: str
    closing: str = Field(description="The question that it ends with.")


class Cover(Part):
    svg: str = ""
    alt: str = ""
    failure: str = ""


class Verdict(Part):
    verdict: Text
    digest: str = Field(default="", description="Of the text that the gate read.")
    by: str = ""
    round: int = 1
    scales: dict[str, str] = Field(default={})
    findings: tuple[str, ...] = ()
    note: str = ""
    table: str = ""
    parts: int = Field(default=1, description="How many readings it took for the judge to read everything.")
    guides: dict[str, str] = Field(default={}, description="The digest of each guide or rubric that the judge had.")
    lacked: str = Field(default="", description="Material that the gate needs and did not have.")

    def with_note(self, note: str) -> Self:
        return self.model_copy(update={"note": f"{self.note}; {note}" if self.note else note})


class Disclosure(Part):
    """What the editor states about the use of AI."""

    line: str = Field(default="", description="As it stands in the draft. Empty if they state nothing.")
    with_judge: bool = Field(default=False, description="It was stated for an edition that the judge works on.")


class Work(Part):
    """All that an edition's steps have made. In an event, tables and `notes` add to it and other fields replace."""

    inbox: dict[str, str] = Field(default={}, description="The hash of each note that was read.")
    readings: dict[str, Reading] = Field(default={})
    cutoff: Date | None = None
    stories: dict[str, Story] = Field(default={})
    scores: dict[str, Score] = Field(default={})
    backing: dict[str, Backing] = Field(default={})
    map: MapUpdate | None = None
    branch: Literal["none", "also-worth-noting", "restructure"] = "none"
    ranking: tuple[str, ...] = ()
    takes: dict[str, Take] = Field(default={})
    items: tuple[str, ...] = Field(default=(), description="The stories that get a full item.")
    theme: Theme | None = None
    body: str = ""
    post: str = ""
    disclosure: Disclosure | None = None
    cover: Cover | None = None
    verdicts: dict[str, Verdict] = Field(default={})
    rounds: dict[str, int] = Field(default={}, description="How often in a row each gate has had the text revised.")
    notes: tuple[str, ...] = ()


class Picks(Part):
    """Where a roundup's items come from."""

    starred: bool = False
    view: str = ""
    person: str = Field(default="", description="Whose stars and marks count. If empty, everyone's stars do.")


class EditionPayload(Payload):
    persona: Text
    date: str = Field(description="The day of publication. Empty for a question that comes before there is one.")


class EditionStarted(EditionPayload):
    """A phase begins. Finalise carries on from the prep's work; the others start afresh."""

    type = "edition-started"
    phase: Phase
    number: int
    today: Day
    week_ending: Day
    since: Date = Field(description="The start of the editorial week.")
    until: Date = Field(description="The end of the day of publication.")
    notes: tuple[str, ...] = ()
    picks: Picks | None = Field(default=None, description="Only a roundup has them.")


class EditionStepDone(EditionPayload):
    """A step has ended."""

    type = "edition-step-done"
    step: Text
    read: str = Field(default="", description="The digest of the text that it holds for, if it rests on one.")
    work: Work = Work()


class EditionReopened(EditionPayload):
    """The editor changed a text or took answers back, so steps are done again."""

    type = "edition-reopened"
    reason: str
    steps: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    work: Work = Work()


class Blank(Part):
    name: Text
    label: str
    required: bool = True
    default: str = ""


class Choice(Part):
    name: Text
    label: str
    blanks: tuple[Blank, ...] = ()
    ends: bool = Field(default=False, description="It also settles the questions that were asked with this one.")


class EditionAsked(EditionPayload):
    """A question waits for the editor."""

    type = "edition-asked"
    question: Text
    about: str = Field(default="", description="An answer holds only while this stays the same.")
    lines: tuple[str, ...]
    choices: tuple[Choice, ...]


class EditionDecided(EditionPayload):
    """The editor's answer, word for word."""

    type = "edition-decided"
    question: Text
    about: str = ""
    choice: Text
    words: dict[str, str] = Field(default={})
    by: str = Field(default="", description="Who answered, if it was in the web app.")


class EditionJudged(EditionPayload):
    """The judge's answer. The same prompt is never sent again."""

    type = "edition-judged"
    prompt_hash: Text
    model: str
    answer: dict[str, Any]


class EditionNoted(EditionPayload):
    """Something that a step learnt or did on its way, and must not fetch or do twice if it is resumed."""

    type = "edition-noted"
    key: Text
    value: dict[str, Any]


class PublishedStory(Part):
    title: str
    link: str
    source: str
    item: StableId | None = None


class EditionPublished(EditionPayload):
    """The dated folder has moved to the published folder."""

    type = "edition-published"
    gist = "{persona}, issue {number}: {headline}"
    route_names = (type,)
    number: int
    headline: str
    folder: str
    digest: str
    override: str = Field(default="", description="Why it went out although a gate held it.")
    publication: str = ""
    stories: tuple[PublishedStory, ...] = Field(default=(), description="Those that the published text has.")
    markdown: str = Field(default="", description="The published text, without its front matter.")

    @property
    def name(self) -> str:
        return f"{self.publication or self.persona}, issue {self.number}"

    def message_lines(self) -> list[str]:
        held = self.override and f"Published although a gate held it: {self.override}"
        return [f"{self.name}: {self.headline}", held, f"The edition of {self.date} is in {self.folder}"]

    def message_links(self) -> list[tuple[str, str]]:
        return [(f"{one.title} ({one.source})", one.link) for one in self.stories]
