"""Which terms given versions of items have, as the index would have said when each arrived. This needs no index."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import cast

from pyroaring import BitMap

from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen, ItemsRekeyed
from watchline.projections.inbox.sets import union
from watchline.projections.read_model import ReadModel
from watchline.projections.search import texts
from watchline.projections.search.documents import Document, Documents, after_seen, texts_of
from watchline.projections.search.terms import COLUMNS, Term

CHUNK_CHARS = 16_000_000
"""How much text is indexed at a time."""

_Row = tuple[int, Mapping[str, str]]


def terms_in(state: ReadModel, terms: Collection[Term], positions: BitMap) -> dict[Term, BitMap]:
    """For each term, the `item-seen` events at these positions that have it."""
    columns = [column for column in COLUMNS if any(column in term.columns for term in terms)]
    events = state.versions.items_at(list(positions))
    found = _matching(terms, ((event.position, texts.row_of(texts_of(event.payload, columns))) for event in events))
    if anywhere := [term for term in terms if term.place == "anywhere"]:
        heirs: list[BitMap] = []
        for term, rows in _matching(anywhere, _earlier_rows(state, positions, heirs)).items():
            found[term] |= union(heirs[row] for row in rows)
    return found


def _matching(terms: Collection[Term], rows: Iterator[_Row]) -> dict[Term, BitMap]:
    found = {term: BitMap() for term in terms}
    # A table gets only the columns that some term looks in: `title:CVE*` needs no second copy of each text.
    needed: defaultdict[str, set[str]] = defaultdict(set)
    for term in terms:
        needed[term.table].update(term.columns)
    for first in rows:
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(texts.TABLES)
            room = CHUNK_CHARS
            for rowid, row in chain([first], rows):
                for table, columns in needed.items():
                    texts.write(db, table, rowid, {name: row[name] for name in (*columns, "earlier") if name in row})
                if (room := room - sum(map(len, row.values()))) < 0:
                    break
            db.commit()
            for term in terms:
                found[term] |= texts.matching(db, term)
    return found


def _earlier_rows(state: ReadModel, positions: BitMap, heirs: list[BitMap]) -> Iterator[_Row]:
    """Yield a row for the text that an item lost at each change.

    For each row, the item's positions from that change on are appended to `heirs`.
    """
    versions: defaultdict[int, BitMap] = defaultdict(BitMap)
    for position, item in state.log.db.execute(
        "SELECT position, first FROM json_each(?) CROSS JOIN later_versions ON position = value",
        (str(list(positions)),),
    ):
        versions[item].add(position)
    documents = Documents(state.log)
    for entry in state.inbox.entries(list(versions)):
        later, old = versions[entry.id], None
        for new in _history(state, entry.source, entry.id, later.max()):
            if lost := list(documents.lost(old, new)):
                heirs.append(later[later.rank(new.version - 1) :])
                yield len(heirs) - 1, texts.row_of({}, lost)
            old = new


def _history(state: ReadModel, source: int, stable_id: int, last: int) -> Iterable[Document]:
    """The item's document after each event about it, up to a position."""
    first = cast(Event[ItemSeen], state.log.event_at(stable_id))
    item_id = first.payload.item_id
    yield (document := after_seen(None, first, source))
    versions: Sequence[int] = state.versions.positions(source, item_id)
    others = state.log.db.execute("SELECT position FROM item_events WHERE source = ? AND id = ?", (source, item_id))
    positions = {*versions, *(position for (position,) in others)}
    revisions = set(versions)
    for event in state.log.events_at(sorted(at for at in positions if stable_id < at <= last)):
        if isinstance(event.payload, ItemSeen):
            document = after_seen(document, cast(Event[ItemSeen], event), source)
        elif isinstance(event.payload, ItemsRekeyed):
            document = document._replace(link=[one.link for one in event.payload.items if one.item_id == item_id][-1])
        elif event.position in revisions:
            document = document._replace(revision=event.position)
        yield document
