"""The inbox's entries by their date of publication.

A query's cost grows with the number of entries that it is given.
"""

from pyroaring import BitMap

from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.sets import bitmap
from watchline.store.queries import Queries

_AMONG = "FROM json_each(?) CROSS JOIN entries ON position = value"


class Dates(Queries):
    def between(self, entries: BitMap, after: str, before: str) -> BitMap:
        """The entries that are dated between `after` and `before`.

        Neither bound is included, and either may be empty.
        """
        query = f"SELECT position {_AMONG} WHERE date > ? AND date < ?"
        return bitmap(position for (position,) in self._db.execute(query, (str(list(entries)), after, before or "A")))

    def page(self, entries: BitMap, offset: int, limit: int, *, descending: bool) -> list[InboxEntry]:
        direction = "DESC" if descending else "ASC"
        # SQLite keeps only the best rows so far, and has to replace fewer of them if the likeliest come first.
        positions = list(entries)[:: -1 if descending else 1]
        query = f"SELECT entries.* {_AMONG} ORDER BY date {direction}, entries.id {direction} LIMIT ? OFFSET ?"
        return list(map(InboxEntry._make, self._db.execute(query, (str(positions), limit, offset))))
