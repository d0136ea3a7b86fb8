"""The versions of one item, from the log and the review's own check, and which of them a state has not compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import dropwhile

from watchline.consumers.recorder.words import has_counter, words_of
from watchline.events.item_events import ItemSeen
from watchline.features.review.state import Keyed


@dataclass(frozen=True, eq=False)
class SeenVersion:
    item: ItemSeen
    recorded_at: str | None
    """When the log recorded this version, or None if only the review's own check has seen it."""
    is_news: bool = False
    """Whether the log recorded this version as new or edited, or the next run will."""
    changed: str = ""
    """For an edit: the words that were added, with a few on each side."""

    @property
    def digest(self) -> str:
        """The hash that a state keeps. It ignores counters until a run, which damps them, has recorded this version."""
        return self._exact if self.recorded_at else self._without_counters

    def has_digest(self, digest: str) -> bool:
        return digest == self._exact or digest == self._without_counters

    @property
    def _text(self) -> str:
        return f"{self.item.title}\n{self.item.whole_summary}"

    @cached_property
    def _exact(self) -> str:
        return self._digest_of(self.item.hash, self._text)

    @cached_property
    def _without_counters(self) -> str:
        return self._digest_of(*words_of(self._text)) if has_counter(self._text) else self._exact

    def _digest_of(self, *parts: str) -> str:
        return sha256("\n".join((*parts, *(self.item.references or ()))).encode(errors="ignore")).hexdigest()[:16]


@dataclass(frozen=True)
class ItemVersions:
    latest: SeenVersion
    recent: Sequence[SeenVersion] = ()
    """The versions since the boundary, oldest first. Rereading a known text with a new extractor adds no version."""
    was_known: bool = False
    """Whether the log had the item before the boundary."""
    is_listed: bool = False
    """Whether the source still lists the item."""
    is_current: bool = False
    """Whether the review's own check saw the latest version, so that a different one in a state must be older."""

    @property
    def last_recorded_at(self) -> str | None:
        return next((one.recorded_at for one in reversed(self.recent) if one.recorded_at), None)

    def after(self, row: Keyed | None) -> Sequence[SeenVersion]:
        """The recent versions that the log did not have when this row was written."""
        stamps = [one.recorded_at for one in self.recent]
        if row and row.recorded_at and row.recorded_at in stamps:
            return self.recent[stamps.index(row.recorded_at) + 1 :]
        return self.recent

    def edits_since(self, row: Keyed) -> list[SeenVersion]:
        """The edits that came after the row. A run may have recorded the row's own version later, so skip that."""
        versions = self.after(row)
        if digest := row.version:
            unseen = list(dropwhile(lambda one: one.has_digest(digest), versions))
            return unseen or ([self.latest] if self.is_current and not self.latest.has_digest(digest) else [])
        # A row with no version may come from another extractor, so only what the log calls an edit counts.
        edits = (one for one in versions if one.item.change == "edited")
        return list(dropwhile(lambda one: f"text:{one.item.hash[:16]}" in row.aliases, edits))
