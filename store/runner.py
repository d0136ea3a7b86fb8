"""The projection runner: it gives each projection the events after its checkpoint."""

import logging
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import islice, zip_longest
from zlib import crc32

import orjson

from watchline.events.envelope import Event, Unreadable, indexed_type, line_hash
from watchline.events.payloads import LogChecksum, LogOpened, Payload
from watchline.store import checksums, damage, redaction
from watchline.store.lines import Lines
from watchline.store.log import Line, Log
from watchline.store.projection import Projection
from watchline.store.redaction import RedactedLog
from watchline.store.rows import Rows
from watchline.store.screening import Screen

logger = logging.getLogger(__name__)

TABLES = (
    """
-- The last line that the index holds.
CREATE TABLE head (position INTEGER, start INTEGER, hash TEXT, log_id TEXT);
INSERT INTO head VALUES (0, 0, '', NULL);
-- `type` is `custom:NAME` for another tool's event, and null for a line that is no event or is passed over.
-- `sum` is the line's CRC-32, by which a read notices that the line has changed since.
CREATE TABLE lines (position INTEGER PRIMARY KEY, start INTEGER, type TEXT, sum INTEGER);
CREATE INDEX lines_by_type ON lines (type, position) WHERE type != 'item-seen';
CREATE INDEX custom_lines ON lines (position) WHERE type GLOB 'custom:*';
CREATE TABLE checkpoints (name TEXT PRIMARY KEY, version INTEGER, position INTEGER, tables TEXT) WITHOUT ROWID;
"""
    + redaction.TABLES
    + damage.TABLES
)

STEP = 20_000
"""Lines in each transaction of a catch-up that reports its progress."""

_NAMED_AT_MOST = 10
_FLUSH_EVERY = 50_000

Projections = Sequence[type[Projection]]
Progress = Callable[[int, int], None]
"""Called with the amount done and the total."""


class NewDamageError(Exception):
    """New damage was found. It may affect lines that are already indexed, so the index must be rebuilt."""


def resume_at(db: sqlite3.Connection, log: Log) -> int | None:
    """Return the offset of the first line that the index lacks, or None if the log was cut or replaced."""
    heads = db.execute("SELECT position, start, hash FROM head WHERE typeof(start) = 'integer'").fetchall()
    if len(heads) != 1:
        raise sqlite3.DatabaseError("it has no position")
    [(position, start, expected)] = heads
    if not position:
        return 0
    if log.size() <= start or _was_mended(db, log):
        return None
    [(text, after)] = RedactedLog(log, db).read_at([start])
    return after if line_hash(text) == expected else None


def _was_mended(db: sqlite3.Connection, log: Log) -> bool:
    """Whether the first damaged line has changed. A restore or a pull can mend it and leave the last line as it was."""
    rows = db.execute("SELECT start, sum FROM damage CROSS JOIN lines USING (position) ORDER BY position LIMIT 1")
    return any(crc32(text) != expected for start, expected in rows.fetchall() for text, _ in log.read_at([start]))


def outdated(db: sqlite3.Connection, projections: Projections) -> Projections:
    """Return the projections to rebuild: new ones, those with another version or missed events, and related ones.

    Two projections are related if one lists the other in `reads`.
    """
    query = "SELECT json_group_object(name, version) FROM checkpoints WHERE position = (SELECT position FROM head)"
    current = orjson.loads(db.execute(query).fetchall()[0][0])
    names = {one.name for one in projections if current.get(one.name) != one.version}
    for _ in projections if names else ():
        names.update(*({one.name, *one.reads} for one in projections if not names.isdisjoint((one.name, *one.reads))))
    return [one for one in projections if one.name in names]


def catch_up(
    db: sqlite3.Connection,
    log: Log,
    projections: Projections,
    start: int,
    *,
    unsealed: bool,
    progress: Progress | None = None,
    count: int | None = None,
) -> bool:
    """Index `count` lines, or all, from the offset that `resume_at` gave.

    This is one transaction. With `progress`, every `STEP` lines are committed, so an interrupted catch-up can resume.

    A last line with no newline is left out, since its writer may not be done. With `unsealed`, it is indexed if it is
    an event. Returns whether such an event was left out.
    """
    redacted = RedactedLog(log, db, is_indexing=True)
    with db:
        db.execute("BEGIN IMMEDIATE")
        [(position,)] = db.execute("SELECT position FROM head").fetchall()
        audit, was_cut = _audit(db, log)
        findings = damage.findings_in(audit)
        if position and findings != damage.noted(db, audit.first):
            raise NewDamageError
        if rebuilt := outdated(db, projections):
            for projection in rebuilt:
                _create(db, projection)
            indexed = enumerate((line.text for line in islice(redacted.lines(), position)), 1)
            _project(db, log, rebuilt, Screen(db, damage.noted(db)).events(indexed))
        if start < (size := log.size()):
            redacted.survey(start)
        new = _NewLines(db, log, position, audit, was_cut=was_cut, unsealed=unsealed)
        lines = islice(redacted.lines(start), count)
        names, marks = [one.name for one in projections], ",".join("?" * len(projections))
        while True:
            before = new.position
            _project(db, log, projections, new.events(islice(lines, STEP if progress else None)))
            db.execute(f"UPDATE checkpoints SET position = ? WHERE name IN ({marks})", (new.position, *names))
            if not progress or new.position - before < STEP:
                return new.stopped_before_event
            db.execute("COMMIT")
            progress(100 * (new.offset - start) // (max(size, new.offset + 1) - start), 100)
            db.execute("BEGIN IMMEDIATE")


def matches_replay(db: sqlite3.Connection, log: Log, projections: Projections) -> bool:
    """Whether these projections' tables have the rows that a replay up to the index's position gives."""
    [(position,)] = db.execute("SELECT position FROM head").fetchall()
    with closing(sqlite3.connect("", isolation_level=None)) as fresh:
        fresh.executescript(TABLES)
        catch_up(fresh, log, projections, 0, unsealed=True, count=position)
        tables = ["head", "lines", *(table for one in projections for table in _table_names(one))]
        queries = (f"SELECT * FROM {table} NOT INDEXED" for table in tables)
        return all(a == b for query in queries for a, b in zip_longest(db.execute(query), fresh.execute(query)))


def _audit(db: sqlite3.Connection, log: Log) -> tuple[checksums.Audit, bool]:
    """Audit the lines after the last indexed checksum. Also return whether the last audited line had no newline."""
    was_cut = False

    def takes_unfinished(text: bytes) -> bool:
        nonlocal was_cut
        return (was_cut := bool(checksums.id_of(text)) or checksums.is_ours(text))

    query = f"SELECT position, start FROM lines WHERE type = '{LogChecksum.type}' AND type != 'item-seen'"
    [(position, start)] = db.execute(f"{query} ORDER BY 1 DESC LIMIT 1").fetchall() or [(0, 0)]
    lines = log.texts(start, takes_unfinished)
    last = next(lines, b"") if position else b""
    if position and not checksums.id_of(last):
        raise NewDamageError

    def earlier() -> Iterator[int]:
        return (one for (one,) in db.execute("SELECT sum FROM lines WHERE position <= ?", (position,)))

    return checksums.audit(lines, position + 1, last, earlier), was_cut


def _table_names(projection: type[Projection]) -> list[str]:
    return re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", projection.tables)


def _create(db: sqlite3.Connection, projection: type[Projection]) -> None:
    former = db.execute("SELECT tables FROM checkpoints WHERE name = ?", (projection.name,)).fetchall()
    for table in {*(former[0][0].split() if former else ()), *_table_names(projection)}:
        db.execute(f"DROP TABLE IF EXISTS {table}")
    statement = ""
    # Not `executescript`, which would commit.
    for line in projection.tables.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""
    db.execute(statement)
    row = (projection.name, projection.version, " ".join(_table_names(projection)))
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, NULL, ?)", row)


def _project(db: sqlite3.Connection, log: Log, kinds: Projections, events: Iterator[Event[Payload]]) -> None:
    projections = [kind(db) for kind in kinds]
    handlers_for = cache(lambda kind: [handler for one in projections for handler in one.handlers_for(kind)])
    for count, event in enumerate(events, 1):
        for handler in handlers_for(type(event.payload)):
            handler(event)
        if count % _FLUSH_EVERY == 0:
            for projection in projections:
                projection.flush()
    for projection in projections:
        projection.flush()
        projection.finish()
        projection.look_back(Lines(db, log))
        projection.release()


class _NewLines:
    """Records each new line in the `lines` table, and yields the events among them."""

    def __init__(
        self, db: sqlite3.Connection, log: Log, position: int, audit: checksums.Audit, *, was_cut: bool, unsealed: bool
    ) -> None:
        self.position = position
        self.offset = 0
        """The byte offset of the line at `position`."""
        self.stopped_before_event = False
        self._db = db
        self._log = log
        self._unsealed = unsealed
        self._audit = audit
        self._cut_at = audit.first + len(audit.sums) - 1 if was_cut else 0
        """The position of the line that the audit found unfinished. It may have grown since, and have another sum."""
        self._screen = Screen(db, damage.findings_in(audit))

    def events(self, lines: Iterator[Line]) -> Iterator[Event[Payload]]:
        rows, unreadable = Rows(self._db, "INSERT OR FAIL INTO lines VALUES {}", "(?, ?, ?, ?)"), 0
        last: Line | None = None
        sums, first, screen = self._audit.sums, self._audit.first, self._screen
        # What was appended after the audit waits for the next catch-up.
        for line in islice(lines, max(0, first + len(sums) - self.position - 1)):
            is_whole = line.whole and self.position + 1 != self._cut_at
            event = screen.decode(self.position + 1, line.text, custom=is_whole)
            if not is_whole and not (self._unsealed and isinstance(event, Event)):
                self.stopped_before_event = isinstance(event, Event)
                break
            self.position, last = self.position + 1, line
            event = screen.believed(self.position, line.text, event)
            while screen.losses:
                yield screen.losses.pop(0)
            if isinstance(event, Event):
                rows.add(self.position, line.start, indexed_type(event.payload), sums[self.position - first])
                if type(event.payload) is LogOpened:
                    self._db.execute("UPDATE head SET log_id = ? WHERE log_id IS NULL", (event.payload.log_id,))
                yield event
                continue
            rows.add(self.position, line.start, None, sums[self.position - first])
            if isinstance(event, Unreadable) and (unreadable := unreadable + 1) <= _NAMED_AT_MOST:
                logger.warning("%s:%d is passed over: %s", self._log.path, self.position, event.problem)
        rows.flush()
        if last:
            self.offset = last.start
            head = (self.position, last.start, line_hash(last.text))
            self._db.execute("UPDATE head SET position = ?, start = ?, hash = ?", head)
        if unreadable > _NAMED_AT_MOST:
            logger.warning("%d more lines of %s cannot be read", unreadable - _NAMED_AT_MOST, self._log.path)
