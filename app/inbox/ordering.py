"""The order of a list's rows: those that fit a person's interests first, if that is asked for, then the newest.

Each row has a key, and a page begins at a key. The key of a row that fits holds its score; any other row's key is its
position. A score depends only on the row and on the order's `Pin`, so no mark moves a row from one page to another.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from pyroaring import BitMap

from watchline.app.inbox.interests import Fit, Interests
from watchline.app.inbox.selection import named
from watchline.app.inbox.stories import Place, places
from watchline.app.people.roles import ME
from watchline.events.alerts import Liking, why_it_fits
from watchline.events.triage import ORDERS, Order
from watchline.projections.inbox.marks import LAST_POSITION
from watchline.projections.inbox.sets import union
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.plurals import counted, joined_with_and

MOST_RANKED = 500
"""How many of a list's latest entries are ranked."""
_MEMBERS_RANKED = 3
"""How many of a story's latest entries are scored. Unlisted ones count too, so reading one does not move the story."""
_PIN = re.compile(r"interest-([0-9]{1,10})-([0-9]{1,10})-([0-9a-f]{6})")


class Pin(NamedTuple):
    """Fixes an order by interest while a person goes through it."""

    position: int
    """Marks made after this position do not affect the order."""
    floor: int
    """Earlier entries are not ranked."""
    fingerprint: str

    def ranks(self, entries: BitMap) -> range:
        return range(_count_up_to(entries, self.floor - 1), len(entries))

    def __str__(self) -> str:
        return f"interest-{self.position}-{self.floor}-{self.fingerprint}"


def order_named(typed: str) -> Order | Pin:
    if pin := _PIN.fullmatch(typed.strip()):
        return Pin(int(pin[1]), int(pin[2]), pin[3])
    return named(typed, ORDERS, "order")


class ByInterest:
    """One person's order by interest for one list. A pin that is no longer valid is replaced with a new one."""

    def __init__(self, state: ReadModel, views: Views, root: Path, entries: BitMap, pin: Pin | None) -> None:
        self._state, self._views = state, views
        if pin and pin.position <= state.log.position and len(pin.ranks(entries)) <= 2 * MOST_RANKED:
            self._interests, self.pin = Interests(state, root, views.person, pin.position), pin
            if self._interests.fingerprint == pin.fingerprint:
                self.has_changed = False
                return
        self._interests = Interests(state, root, views.person, state.log.position)
        floor = entries[-MOST_RANKED] if len(entries) > MOST_RANKED else 0
        self.pin, self.has_changed = Pin(state.log.position, floor, self._interests.fingerprint), bool(pin)

    def fitting(self, entries: BitMap, *, by_story: bool) -> list[tuple[Place, Fit]]:
        """The rows that fit, with their keys. The best is last."""
        if self._interests.is_empty:
            return []
        ranks = self.pin.ranks(entries)
        rows = list(_places(self._state, self._views, entries, ranks, MOST_RANKED, by_story=by_story))
        fits = self._interests.fits(position for row in rows for position in row.whole[-_MEMBERS_RANKED:])
        found = []
        for row in rows:
            if theirs := [fits[position] for position in row.whole[-_MEMBERS_RANKED:] if position in fits]:
                theirs.sort(key=lambda fit: -fit.score)
                best = Fit(theirs[0].score, next((fit.cause for fit in theirs if fit.cause), None))
                # The key must stay below 10^15, which a page's address and JSON both hold exactly.
                level = 1 + int(200_000 * best.score / (1 + best.score))
                found.append((row._replace(key=level * (LAST_POSITION + 1) + row.whole.min()), best))
        return sorted(found, key=lambda pair: pair[0].key)

    def in_words(self, entries: BitMap, fitting: int) -> str:
        interests = self._interests
        sources = [
            counted(len(interests.stated), "stated interest") if interests.stated else "",
            f"{counted(len(interests.starred), 'item')} that you starred" if interests.starred else "",
            f"{counted(len(interests.opened), 'item')} that you opened" if interests.opened else "",
        ]
        basis = joined_with_and([one for one in sources if one])
        among = f" among the latest {MOST_RANKED} items" if entries and entries.min() < self.pin.floor else ""
        if interests.is_empty:
            said = "Nothing is known of your interests yet, so the newest is first. Star or open what you like."
        elif fitting:
            said = f"By interest{among}, going by {basis}. Close fits say why. The rest follow, the newest first."
        else:
            said = f"Nothing{among or ' here'} fits your interests, going by {basis}, so the newest is first."
        if interests.problem:
            # The message may quote the profile, which is not everyone's to read.
            why = interests.problem if self._views.person == ME.name else "the profile cannot be read"
            said += f" Stated interests are left out: {why}."
        return f"{'The order has changed, so the list starts again. ' * self.has_changed}{said}"


class RankedRows:
    """A list's rows by rank, with rank 0 at the bottom. Each fitting row has one rank, as has each other entry."""

    def __init__(
        self, state: ReadModel, views: Views, entries: BitMap, order: ByInterest | None, *, by_story: bool = True
    ) -> None:
        self._state, self._views, self._by_story = state, views, by_story
        fitting = order.fitting(entries, by_story=by_story) if order else []
        self.fitting = [place for place, _ in fitting]
        self._fits = {place.key: fit for place, fit in fitting}
        self._rest = entries - union(place.listed for place in self.fitting) if fitting else entries

    def among(self, entries: BitMap) -> Self:
        """A copy in the same order that has only these entries."""
        rows = copy(self)
        rows._rest = self._rest & entries
        rows.fitting = [row._replace(listed=listed) for row in self.fitting if (listed := row.listed & entries)]
        return rows

    def __len__(self) -> int:
        return len(self._rest) + len(self.fitting)

    def key_at(self, rank: int) -> int:
        return self._rest[rank] if rank < len(self._rest) else self.fitting[rank - len(self._rest)].key

    def count_up_to(self, key: int) -> int:
        return _count_up_to(self._rest, key) + bisect_right(self.fitting, key, key=lambda place: place.key)

    def items_from(self, rank: int) -> int:
        fitting = self.fitting[max(0, rank - len(self._rest)) :]
        return max(0, len(self._rest) - rank) + sum(len(place.listed) for place in fitting)

    def below(self, rank: int, count: int) -> list[Place]:
        """Up to `count` rows below this rank, the nearest first."""
        fitting, rest = self.fitting[: max(0, rank - len(self._rest))], range(min(rank, len(self._rest)))
        return list(islice(chain(reversed(fitting), self._others(rest[::-1], count)), count))

    def above(self, rank: int, count: int) -> list[Place]:
        """Up to `count` rows from this rank upwards, the nearest first."""
        fitting, rest = self.fitting[max(0, rank - len(self._rest)) :], range(rank, len(self._rest))
        return list(islice(chain(self._others(rest, count), fitting), count))

    def reason(self, place: Place) -> str | None:
        if not (fit := self._fits.get(place.key)) or not fit.cause:
            return None
        if isinstance(liked := fit.cause, str):
            return why_it_fits(liked)
        how: Liking = "starred" if liked.is_starred else "opened"
        if liked.id in self._views.ids_of(place.whole):
            return f"in a story that you {how}"
        return why_it_fits(heading(liked.item.title, liked.item.summary), how)

    def _others(self, ranks: range, count: int) -> Iterator[Place]:
        return _places(self._state, self._views, self._rest, ranks, count + 1, by_story=self._by_story)


def _places(
    state: ReadModel, views: Views, entries: BitMap, ranks: range, expected: int, *, by_story: bool
) -> Iterator[Place]:
    if by_story:
        return places(state, views, entries, ranks, expected)
    return (Place.alone(entries[rank]) for rank in ranks)


def _count_up_to(entries: BitMap, position: int) -> int:
    return entries.rank(min(position, LAST_POSITION)) if position > 0 else 0
