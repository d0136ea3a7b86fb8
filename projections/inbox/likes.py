"""What each person has starred and opened, as it stood at any position of the log."""

import sqlite3
from collections.abc import Iterable

from pyroaring import BitMap

from watchline.store.queries import Queries

TABLE = """
-- `ended` is the position of the event that took the star off, or that undid the mark.
CREATE TABLE likes (
    person TEXT, starred INTEGER, position INTEGER, item INTEGER, ended INTEGER,
    PRIMARY KEY (person, starred, position, item)
) WITHOUT ROWID;
CREATE INDEX standing_stars ON likes (person, item) WHERE starred AND ended IS NULL;
"""
_MOST_OF_ONE_MARK = 10
"""One mark adds at most this many likes, so that starring a large story or list does not crowd out earlier ones."""
_LOOK_BACK = 1000


def add(db: sqlite3.Connection, person: str, position: int, items: Iterable[int], *, starred: bool) -> None:
    rows = ((person, starred, position, item) for item in sorted(set(items))[-_MOST_OF_ONE_MARK:])
    db.executemany("INSERT INTO likes VALUES (?, ?, ?, ?, NULL)", rows)


def follow_stars(db: sqlite3.Connection, person: str, position: int, before: BitMap, after: BitMap) -> None:
    add(db, person, position, after - before, starred=True)
    query = (
        "UPDATE likes INDEXED BY standing_stars SET ended = ?"
        " WHERE person = ? AND starred AND ended IS NULL AND item IN (SELECT value FROM json_each(?))"
    )
    db.execute(query, (position, person, str(list(before - after))))


def undo_opening(db: sqlite3.Connection, person: str, position: int, mark: int) -> None:
    db.execute("UPDATE likes SET ended = ? WHERE person = ? AND starred = 0 AND position = ?", (position, person, mark))


class Likes(Queries):
    def latest(self, person: str, position: int, count: int, *, starred: bool) -> list[int]:
        """The ids of the last items that the person had starred (opened, if not `starred`) as of `position`."""
        query = (
            "SELECT item, ended FROM likes WHERE person = ? AND starred = ? AND position <= ?"
            " ORDER BY position DESC, item DESC LIMIT ?"
        )
        rows = self._db.execute(query, (person, starred, position, _LOOK_BACK)).fetchall()
        return list(dict.fromkeys(item for item, ended in rows if not ended or ended > position))[:count]
