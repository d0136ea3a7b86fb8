"""An item that `run --since` reports again is classified again. Lists of what is new must still have it once."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

_ITEM = "WHERE source = :source AND id = :item_id"
_LAST_LISTED = (
    f"WITH versions AS (SELECT position FROM items {_ITEM} UNION ALL SELECT position FROM earlier_versions {_ITEM})"
    " SELECT classified.class, classified.position FROM versions"
    " CROSS JOIN results ON cause = versions.position AND results.position < :position CROSS JOIN classes"
    " CROSS JOIN classified ON classified.class = classes.class AND classified.position = results.position"
    " ORDER BY 2 DESC LIMIT 1"
)


class Backlog(NamedTuple):
    """The classification of a backlog item."""

    position: int
    classification: str
    source: int | None
    item_id: str


def set_repeats_aside(db: sqlite3.Connection, backlog: Iterable[Backlog]) -> None:
    """Where an item is classified twice, move one of the rows from `classified` to `repeats`.

    The later row moves, unless it gave the item another class.
    """
    for again in backlog:
        for name, position in db.execute(_LAST_LISTED, again._asdict()).fetchall():
            repeat = (name, again.position if name == again.classification else position)
            db.execute("DELETE FROM classified WHERE class = ? AND position = ?", repeat)
            # A report lists an item once, so only a repeat in another report is ever shown.
            db.execute(
                "INSERT INTO repeats SELECT ?, ?, ?"
                " WHERE EXISTS (SELECT 1 FROM reports WHERE position BETWEEN ? AND ?)",
                (*repeat, again.source, position, again.position),
            )
