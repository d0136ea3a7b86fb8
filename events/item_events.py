"""The events about items: their versions and their classes."""

from typing import Literal

from pydantic import Field

from watchline.events.entries import Enclosure, attachments
from watchline.events.noise import DampingReason
from watchline.events.payloads import Date, Hash, Part, Payload, Position, Text
from watchline.text.differences import patched
from watchline.text.markup import html_to_text

SKIP = "skip"
MODEL_DRIFT = "model-drift"
Change = Literal["baseline", "new", "edited", "backlog"]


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
    left_to_rules: bool = Field(
        default=False, description="Its title has one of the five kfm phrases, but only the rules make it a candidate."
    )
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
    outline: str = Field(default="", description="A page's elements, as a patch of the whole summary.")
    article: str = Field(default="", description="With full-text: the HTML of the linked article. Not sanitised.")
    article_problem: str = Field(default="", description="Instead: why the article could not be fetched.")
    muted: bool = Field(default=False, description="Its source was muted, so nobody is told of it.")

    @property
    def whole_summary(self) -> str:
        return self.summary + self.summary_rest

    @property
    def content_text(self) -> str:
        """The article or the listed content, as plain text. Empty if there is nothing beyond the summary."""
        return html_to_text(self.article) if self.article else self.listed_text

    @property
    def content_html(self) -> str:
        """The HTML of the article or the listed content, or else that of the summary."""
        return self.article or self.listed_html

    @property
    def listed_text(self) -> str:
        """The content as the source lists it. Edits are judged by this, since an article is fetched only once."""
        return self.content or (html_to_text(self.listed_html) if self.html or self.html_patch else "")

    @property
    def listed_html(self) -> str:
        return self.html or patched(self.whole_summary, self.html_patch or self.summary_html)

    @property
    def attachments(self) -> str:
        content = self.listed_html if self.html or self.html_patch else ""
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


class Candidacy(Part):
    """The rules' choice of an item as a `kfm-candidate`, with what that event needs from its `item-seen`."""

    reason: str = Field(description="Which conditions held.")
    seen_at: str
    article_url: str
    suggested_pattern_hint: str
    raw_excerpt: str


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
    first_words: str = Field(default="", description="The start of the summary, if there is no title.")
    labels: tuple[str, ...] = Field(default=(), description="What the rules add beside the class.")
    candidate: Candidacy | None = Field(default=None, description="An item's first such version gets a kfm-candidate.")
    muted: bool = Field(default=False, description="Its source was muted, so nobody is told of it.")
