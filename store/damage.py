"""Damage found in the log, as recorded in the index. Every rebuild of the index finds it again."""

import sqlite3
from typing import Literal, NamedTuple

from watchline.events.errors import StorageError
from watchline.store.checksums import Audit, Verdict

TABLES = """
CREATE TABLE damage (position INTEGER, kind TEXT, PRIMARY KEY (position, kind)) WITHOUT ROWID;
"""

Kind = Literal["changed", "stray", "missing", "marker", "fork", "unreadable", "forward", "repeated"]

BY_CHECKSUMS: tuple[Kind, ...] = ("changed", "stray", "missing", "marker", "fork")
PASSED_OVER: tuple[Kind, ...] = ("changed", "stray")
SHIFTING: tuple[Kind, ...] = ("stray", "missing")
"""After damage of these kinds, lines may no longer be at the positions that events refer to."""
OF_A_MERGE: tuple[Kind, ...] = ("marker", "fork", "repeated")

FIX = "run `watchline log repair`"

_PROBLEMS: dict[Kind, str] = {
    "changed": "it fails its checksum",
    "stray": "it was not written at this place: it was moved or doubled",
    "missing": "something that was written before it is missing, or out of order",
    "marker": "it is a conflict marker of git's",
    "fork": "it ends an append that was made to another copy of the log",
    "unreadable": "it cannot be read",
    "forward": "it names a position that is not before it",
    "repeated": "it was recorded in another copy of the log",
}
_WORST_FIRST = f"kind NOT IN {OF_A_MERGE}, kind NOT IN {SHIFTING}, position, kind"
_VERDICTS: dict[Verdict, Kind] = {Verdict.DAMAGED: "changed", Verdict.STRAY: "stray", Verdict.MARKER: "marker"}


class MergedLogError(StorageError):
    """The log holds two histories, whose positions contradict each other. Nothing is recorded or sent from it."""


class Finding(NamedTuple):
    position: int
    kind: Kind

    @property
    def problem(self) -> str:
        return _PROBLEMS[self.kind]

    @property
    def is_merge(self) -> bool:
        return self.kind in OF_A_MERGE

    @property
    def moves_lines(self) -> bool:
        return self.is_merge or self.kind in SHIFTING

    def in_words(self) -> str:
        if self.is_merge:
            waits = "Nothing is checked, recorded or sent until it is mended"
            return f"the log was merged from two copies (line {self.position}: {self.problem}). {waits}; {FIX}"
        if self.kind in SHIFTING:
            waits = "Nothing is sent to routes until it is mended"
            return f"the log is damaged (line {self.position}: {self.problem}). {waits}; {FIX}"
        return damaged_at(self.position, self.problem)


def damaged_at(position: int, problem: str) -> str:
    return f"the log is damaged (line {position}: {problem}); {FIX}"


def findings_in(audit: Audit) -> list[Finding]:
    found = [Finding(position, _VERDICTS[audit.verdict(position)]) for position in audit.positions(*_VERDICTS)]
    found += (Finding(position, "missing") for position in audit.missing)
    return sorted({*found, *(Finding(position, "fork") for position in audit.forks)})


def note(db: sqlite3.Connection, position: int, kind: Kind) -> None:
    db.execute("INSERT OR IGNORE INTO damage VALUES (?, ?)", (position, kind))


def noted(db: sqlite3.Connection, first: int = 1) -> list[Finding]:
    """Return the damage that checksums have revealed, from position `first` on."""
    query = f"SELECT * FROM damage WHERE position >= ? AND kind IN {BY_CHECKSUMS} ORDER BY 1, 2"
    return list(map(Finding._make, db.execute(query, (first,))))


def worst(db: sqlite3.Connection) -> Finding | None:
    """Return the first sign of a merge, or else the first of shifted lines, or else the first damage of any kind."""
    if not db.execute("SELECT 1 FROM damage LIMIT 1").fetchall():
        return None  # Every read asks, and sorting costs more than this even for an empty table.
    return Finding._make(db.execute(f"SELECT * FROM damage ORDER BY {_WORST_FIRST} LIMIT 1").fetchall()[0])
