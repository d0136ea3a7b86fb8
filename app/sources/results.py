"""What the source service is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
    """As it was typed: a feed, a page, a JSON API, a sitemap, a file, a GitHub repository or a YouTube channel."""
    title: str = ""
    folder: str = ""
    kind: str = ""
    pick: int | None = None
    """Which of the choices found at the address to take, counting from 1."""
    id: str = ""
    options: tuple[tuple[str, str], ...] = ()
    """Whitelist options. These, `id` and `render` are only for a trusted caller."""
    render: bool = False
    versions: bool | None = None
    """Whether to set the `versions` option. None sets it if the entries' titles are versions."""
    feeds_only: bool = False


@dataclass(frozen=True)
class Preview:
    asked: NewSource
    probed: ProbeResult
    feed: NewFeed
    """What `add` would list, unless there is a `watch`."""
    watched: Source | None
    """The source that already follows the chosen feed or watch, if any."""
    watch: dict[str, Any] | None = None
    """The `[[watch]]` table that `add` would write, if the choice is not a feed."""
    other_watches: Sequence[Source] = ()
    """The watches that follow the same address in another way."""

    @property
    def has_versions(self) -> bool:
        return any(option == "versions" for option, _ in self.feed.options)

    @property
    def what(self) -> str:
        """What is at the address, such as "a PDF"."""
        if not (self.watch and self.probed.chosen):
            return "a feed"
        if self.watch["type"] == "json":
            return "a JSON API"
        return "a web page" if self.probed.chosen.selector else self.probed.chosen.label

    @property
    def text(self) -> str:
        """All the text of the first entry."""
        return "".join(one.summary + one.summary_rest for one in self.latest(1))

    @property
    def is_one_text(self) -> bool:
        """Whether it would record one text and its edits, and not a list."""
        return bool(self.watch and self.watch["type"] != "sitemap" and "items" not in self.watch)

    def latest(self, count: int) -> list[Entry]:
        entries = self.probed.feed.entries if self.probed.feed else []
        return sorted(entries, key=lambda entry: entry.published or "", reverse=True)[:count]

    @property
    def problem(self) -> str:
        """Why nothing was chosen; empty if something was."""
        probed, pick = self.probed, self.asked.pick
        if probed.chosen:
            return ""
        # Feeds that were requested come first: their errors say more than a refusal does.
        failed = [probed.candidates[pick - 1]] if pick else sorted(probed.problems, key=lambda one: bool(one.refusal))
        if not failed:
            return "the address looks like a feed's, but gives an HTML page, so nothing was added"
        reasons = dict.fromkeys(f"{recorded_address(one.url)}: {probed.problems[one]}" for one in failed)
        what = "it could not" if failed[0].watch else "no feed could"
        return f"{what} be read, so nothing was added ({'; '.join([*reasons][:_PROBLEMS_NAMED])})"


@dataclass(frozen=True)
class Addition:
    source: Source
    is_new: bool


@dataclass(frozen=True)
class Import:
    added: list[Source]
    left_out: list[LeftOutFeed]
    """The feeds that were not added, with secrets masked."""
    without_options: list[Source]
    """The sources in `added` whose options in the file were dropped, since an untrusted caller may not set them."""


@dataclass(frozen=True)
class Export:
    document: bytes
    sources: list[Source]
    notes: list[str]
    """What the document leaves out."""
