"""The documents that have a term, kept between requests: every inbox page counts the saved views."""

from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

from pyroaring import BitMap

from watchline.projections.search import texts
from watchline.projections.search.terms import Term
from watchline.store.lines import Lines
from watchline.store.on_demand import OnDemandIndex

_MOST_KEPT = 500


class Found(NamedTuple):
    rows: BitMap
    """The documents that have the term. It may also hold the positions that edited items had before."""
    position: int
    """The log's position when the term was looked up."""
    line: int
    """A hash of the line there, since after a restore another event may stand at that position."""

    def is_of(self, log: Lines) -> bool:
        return self.position <= log.position and _mark(log, self.position) == self.line


def _mark(log: Lines, position: int) -> int:
    """A hash of the line and its offset in the file. An erasure of earlier lines changes only the offset."""
    return hash((log.line_at(position), log.value("SELECT start FROM lines WHERE position = ?", position)))


_kept: OrderedDict[tuple[str | None, Term], Found] = OrderedDict()
"""The cached results, by log id and term, the least recently used first."""
_keeping = Lock()


def still_true(log: Lines, terms: Sequence[Term]) -> list[Found] | None:
    """The cached result for each term. None if any is missing or the log has changed since."""
    log_id, now = log.log_id, (log.position, _mark(log, log.position))
    found = [one for term in terms if (one := _kept.get((log_id, term))) and (one.position, one.line) == now]
    return found if len(found) == len(terms) else None


def looked_up(index: OnDemandIndex, terms: Sequence[Term]) -> list[Found]:
    return index.read(lambda log: [_caught_up(log, term) for term in terms])


def stable_ids(index: OnDemandIndex, rows: BitMap) -> BitMap:
    query = "SELECT stable_id FROM json_each(?) CROSS JOIN documents ON position = value"
    return index.read(lambda log: BitMap(item for (item,) in log.db.execute(query, (str(list(rows)),))))


def _caught_up(log: Lines, term: Term) -> Found:
    db, key = log.db, (log.log_id, term)
    first, rows = 0, BitMap()
    if (old := _kept.get(key)) and old.is_of(log):
        rewritten = log.value("SELECT min(+position) FROM rewritten WHERE at > ?", old.position)
        first = min(rewritten or texts.LAST_ROW, old.position + 1)
        rows = old.rows & BitMap(range(first))
    if log.value("SELECT 1 FROM documents WHERE position >= ? LIMIT 1", first):
        rows |= texts.matching(db, term, first)
    found = Found(rows, log.position, _mark(log, log.position))
    with _keeping:
        _kept[key] = found
        _kept.move_to_end(key)
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    return found
