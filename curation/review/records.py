"""What the log, with a review's own check added, has of one item; and which of that a state has not compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import dropwhile

from watchline.consumers.words import has_counter, words_of
from watchline.curation.review.state import Keyed
from watchline.events.payloads import ItemSeen


@dataclass(frozen=True, eq=False)
class Version:
    item: ItemSeen
    recorded_at: str | None
    """None if only the review's own check has seen it."""
    is_news: bool = False
    """Whether the log surfaced it, or the next run will."""
    changed: str = ""
    """For an edit: the words that came, with a few on each side."""

    @cached_property
    def digest(self) -> str:
        """An aggregator's counters are left out, since a state has no text by which to damp them later."""
        text = f"{self.item.title}\n{self.item.whole_summary}"
        parts = words_of(text) if has_counter(text) else (self.item.hash, text)
        return sha256("\n".join((*parts, *(self.item.references or ()))).encode(errors="ignore")).hexdigest()[:16]


@dataclass(frozen=True)
class Record:
    latest: Version
    recent: Sequence[Version] = ()
    """Those since the boundary, oldest first, apart from a known text that was only read in another way."""
    was_known: bool = False
    """Whether the log had the item before the boundary."""
    is_listed: bool = False
    """Whether the source still lists it."""
    is_current: bool = False
    """Whether the review's own check saw the latest version, so that any other in a state is an earlier one."""

    @property
    def last_recorded_at(self) -> str | None:
        return next((one.recorded_at for one in reversed(self.recent) if one.recorded_at), None)

    def after(self, row: Keyed | None) -> Sequence[Version]:
        """The recent versions that the log did not have when this row was written."""
        stamps = [one.recorded_at for one in self.recent]
        if row and row.recorded_at and row.recorded_at in stamps:
            return self.recent[stamps.index(row.recorded_at) + 1 :]
        return self.recent

    def edits_since(self, row: Keyed) -> list[Version]:
        """A review may see a version before a run records it, so the first ones can be the row's own."""
        versions = self.after(row)
        if row.version:
            unseen = list(dropwhile(lambda one: one.digest == row.version, versions))
            return unseen or ([self.latest] if self.is_current and self.latest.digest != row.version else [])
        # Whatever wrote a row with no version may have extracted its text differently, so only the log can tell.
        edits = (one for one in versions if one.item.change == "edited")
        return list(dropwhile(lambda one: f"text:{one.item.hash[:16]}" in row.aliases, edits))
