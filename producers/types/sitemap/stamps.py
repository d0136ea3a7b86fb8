"""Find the dates that a build has stamped on many pages at once. They do not show which pages changed. Pure."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from watchline.events import times

_MANY = 20
_FEW = 5
"""A stamp is on `_MANY` pages, or on most of the dated pages if those are at least `_FEW`."""
_GAP_SECONDS = 10
"""A build that reads the clock for each page gives dates that are no further apart."""


class Stamp(NamedTuple):
    first: str
    last: str
    pages: int


class Stamps(NamedTuple):
    all: list[Stamp]
    fresh: list[Stamp]
    """Those that the last check did not see, or saw on fewer pages."""
    of_date: dict[str, Stamp]

    def __str__(self) -> str:
        return " ".join("/".join(map(str, stamp)) for stamp in self.all)


def find_stamps(dates: Iterable[str], earlier: str) -> Stamps:
    """`earlier` is the text of the last check's result.

    A stamp stays one while any page has it. Otherwise its last pages would seem to change when the others leave it.
    """
    counts = Counter(dates)
    known = [Stamp(first, last, int(pages)) for first, last, pages in (one.split("/") for one in earlier.split())]
    found, total = Stamps([], [], {}), counts.total()
    for run in _runs(sorted(counts)):
        stamp, before = Stamp(run[0], run[-1], sum(counts[date] for date in run)), 0
        while known and known[0].last < stamp.first:
            del known[0]
        if known and known[0].first <= stamp.last:
            before = known[0].pages
        # A busy site does change many pages on one day.
        is_many = stamp.pages >= _MANY and not stamp.last.endswith("T00:00:00Z")
        if before or is_many or (stamp.pages >= _FEW and 2 * stamp.pages > total):
            found.all.append(stamp)
            found.fresh.extend([stamp] * (stamp.pages > before or stamp.last > known[0].last))
            found.of_date.update(dict.fromkeys(run, stamp))
    return found


def _runs(dates: Sequence[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for date in dates:
        if run and (times.parse(date) - times.parse(run[-1])).total_seconds() > _GAP_SECONDS:
            yield run
            run = []
        run.append(date)
    yield from filter(None, [run])
