"""What the source service is asked, and what it answers."""

from dataclasses import dataclass

from watchline.app.config.probe import ProbeResult
from watchline.app.config.whitelist.edit import LeftOutFeed
from watchline.app.config.whitelist.entry import NewFeed
from watchline.events.entries import Entry
from watchline.events.sources import Source
from watchline.text.masking import recorded_address

_PROBLEMS_NAMED = 3


@dataclass(frozen=True)
class NewSource:
    url: str
    """As it was typed: a feed, a page, a GitHub repository or a YouTube channel."""
    title: str = ""
    folder: str = ""
    kind: str = ""
    pick: int | None = None
    """Which of the feeds that are found, from 1."""
    id: str = ""
    options: tuple[tuple[str, str], ...] = ()
    """Whitelist options. These and `id` are only for a trusted caller."""


@dataclass(frozen=True)
class Preview:
    asked: NewSource
    probed: ProbeResult
    feed: NewFeed
    """What `add` would list."""
    watched: Source | None
    """The source that has the chosen feed already."""

    def latest(self, count: int) -> list[Entry]:
        entries = self.probed.feed.entries if self.probed.feed else []
        return sorted(entries, key=lambda entry: entry.published or "", reverse=True)[:count]

    @property
    def problem(self) -> str:
        """Why no feed was chosen; empty if one was."""
        probed, pick = self.probed, self.asked.pick
        if probed.chosen:
            return ""
        # Feeds that were requested come first: their errors say more than a refusal does.
        failed = [probed.candidates[pick - 1]] if pick else sorted(probed.problems, key=lambda one: bool(one.refusal))
        why = "; ".join(f"{recorded_address(one.url)}: {probed.problems[one]}" for one in failed[:_PROBLEMS_NAMED])
        return f"no feed could be read, so nothing was added ({why})"


@dataclass(frozen=True)
class Addition:
    source: Source
    is_new: bool


@dataclass(frozen=True)
class Import:
    added: list[Source]
    left_out: list[LeftOutFeed]
    """With no secret in them."""
    without_options: list[Source]
    """Those of `added` that had options in the file, which an untrusted caller may not set."""


@dataclass(frozen=True)
class Export:
    document: bytes
    sources: list[Source]
    notes: list[str]
    """What the document leaves out."""
