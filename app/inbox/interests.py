"""What a person is interested in, as it stood at one position of the log. A feature does the ranking."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, cast

from watchline import plugins
from watchline.events.errors import WatchlineError
from watchline.events.item_events import ItemSeen
from watchline.projections.read_model import ReadModel

MOST_LIKED = 50
"""How many of a person's latest starred items are used, and how many of their latest opened items."""
USUAL = 300
"""How many of the latest entries are sampled to tell which words are rare."""


class LikedItem(NamedTuple):
    id: int
    item: ItemSeen
    is_starred: bool


class Fit(NamedTuple):
    score: float
    cause: str | LikedItem | None
    """The stated interest or liked item to give as the reason. None if the match is too weak to give a reason."""


class InterestRanking(NamedTuple):
    """The ranking functions that a feature provides to the inbox and the digests."""

    stated: Callable[[Path, str], Sequence[str]]
    """The interests that a person has stated, given the workspace's folder and their name."""
    fits: Callable[["Interests", Iterable[tuple[int, ItemSeen]]], Iterable[Fit | None]]
    """Gives a fit or None for each pair of id and item. No item's result may depend on the other items."""


class Interests:
    def __init__(self, state: ReadModel, root: Path, person: str, position: int) -> None:
        self._state, self._position = state, position
        self._ranking: InterestRanking = plugins.declared("interests", "RANKINGS")[0]
        self.stated: Sequence[str] = ()
        self.problem = ""
        """Why the stated interests cannot be read."""
        try:
            self.stated = self._ranking.stated(root, person)
        except WatchlineError as error:
            self.problem = str(error)
        self.starred, opened = (state.likes.latest(person, position, MOST_LIKED, starred=one) for one in (True, False))
        self.opened = [item for item in opened if item not in self.starred]

    @cached_property
    def liked(self) -> list[LikedItem]:
        ids = [entry.id for entry in self._state.inbox.entries([*self.starred, *self.opened])]
        return [LikedItem(one, item, one in self.starred) for one, item in zip(ids, self._items(ids), strict=True)]

    @cached_property
    def usual(self) -> list[ItemSeen]:
        return list(self._items(self._state.inbox.last_entries(self._position, USUAL)))

    @property
    def is_empty(self) -> bool:
        return not (self.stated or self.starred or self.opened)

    @property
    def fingerprint(self) -> str:
        """A hash that changes if the stated interests change, the log is restored, or a liked item is erased."""
        last = self._state.inbox.last_entries(self._position, 1)
        basis = self.stated, last, [(one.id, one.item.title, one.is_starred) for one in self.liked]
        return sha256(repr(basis).encode()).hexdigest()[:6]

    def fits(self, positions: Iterable[int]) -> dict[int, Fit]:
        """How well each of these entries fits the interests. Those that do not fit are left out."""
        if self.is_empty or not (entries := self._state.inbox.entries(list(positions))):
            return {}
        items = zip((entry.id for entry in entries), self._items([entry.position for entry in entries]), strict=True)
        fits = self._ranking.fits(self, items)
        return {entry.position: fit for entry, fit in zip(entries, fits, strict=True) if fit}

    def _items(self, positions: Sequence[int]) -> Iterable[ItemSeen]:
        return (cast(ItemSeen, event.payload) for event in self._state.log.events_at(positions))
