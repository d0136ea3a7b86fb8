"""Find the dates that a build has stamped on many pages at once. They do not show which pages changed. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from watchline.events import times

_MANY = 20
_FEW = 5
_GAP_SECONDS = 10
"""Dates at most this far apart form one stamp, since a build may read the clock anew for each page."""


class Stamp(NamedTuple):
    first: str
    last: str
    pages: int
    digest: str = ""
    """A hash of the stamped pages' addresses. A cursor from an earlier release has none."""


class Stamps(NamedTuple):
    all: list[Stamp]
    fresh: list[Stamp]
    """The stamps that the last check did not see, or saw on fewer pages."""
    mixed: list[Stamp]
    """The other stamps that may have taken a page from another stamp, since the pages of both have changed."""
    of_date: dict[str, Stamp]

    def __str__(self) -> str:
        return " ".join("/".join(map(str, stamp)) for stamp in self.all)


def find_stamps(pages: Iterable[tuple[str, str]], earlier: str) -> Stamps:
    """Find the stamps. `pages` are addresses with their dates, and `earlier` is the last check's result as text.

    A date remains a stamp while any page has it. Otherwise its last pages would seem edited when the others leave.
    """
    dated = defaultdict(list)
    for address, date in pages:
        dated[date].append(address)
    parts = (one.split("/") for one in earlier.split())
    known = [Stamp(first, last, int(count), *digest) for first, last, count, *digest in parts]
    digests = {stamp.digest for stamp in known if stamp.digest}
    found, total = Stamps([], [], [], {}), sum(map(len, dated.values()))
    for run in _runs(sorted(dated)):
        addresses = [address for date in run for address in dated[date]]
        stamp, before = Stamp(run[0], run[-1], len(addresses)), 0
        while known and known[0].last < stamp.first:
            del known[0]
        if known and known[0].first <= stamp.last:
            before = known[0].pages
        if before or _is_a_stamp(stamp, total):
            found.all.append(stamp := stamp._replace(digest=digest_of(sorted(addresses))))
            if stamp.pages > before or stamp.last > known[0].last:
                found.fresh.append(stamp)
            elif known[0].digest not in ("", stamp.digest):
                found.mixed.append(stamp)
            found.of_date.update(dict.fromkeys(run, stamp))
    if len(digests - {stamp.digest for stamp in found.all}) < 2:
        found.mixed.clear()
    return found


def digest_of(lines: Iterable[str]) -> str:
    return sha256("\n".join(lines).encode(errors="ignore")).hexdigest()[:12]


def _is_a_stamp(run: Stamp, dated_pages: int) -> bool:
    is_many, is_most = run.pages >= _MANY, run.pages >= _FEW and 2 * run.pages > dated_pages
    if run.last.endswith("T00:00:00Z"):  # People do change many pages, or most of a small site, on one day.
        return is_most and (is_many or run.pages == dated_pages)
    return is_many or is_most


def _runs(dates: Sequence[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for date in dates:
        if run and (times.parse(date) - times.parse(run[-1])).total_seconds() > _GAP_SECONDS:
            yield run
            run = []
        run.append(date)
    yield from filter(None, [run])
