"""Finding the earlier lines that the checksum of the next append must cover."""

from collections.abc import Iterator
from itertools import takewhile

from watchline.events.custom import ANY_CUSTOM
from watchline.events.payloads import LogChecksum
from watchline.store import checksums, damage
from watchline.store.lines import Lines, StaleIndexError
from watchline.store.log import Log

_OLD_LINES_AT_MOST = 10_000


def unsealed_tail(lines: Lines, log: Log) -> tuple[str, list[bytes]]:
    """Return the last checksum's id, and Watchline's lines after it: a crash left them for the next to cover."""
    if not (position := lines.last_of(LogChecksum)):
        return "", _last_append(lines, log)
    texts = (line.text for line in log.peek(lines.value("SELECT start FROM lines WHERE position = ?", position)))
    if not (after := checksums.id_of(next(texts, b""))):
        raise StaleIndexError(f"line {position} has changed")
    doubled = {found.position for found in damage.noted(lines.db, position) if found.kind == "stray"}
    return after, [text for at, text in enumerate(texts, position + 1) if at not in doubled and checksums.is_ours(text)]


def _last_append(lines: Lines, log: Log) -> list[bytes]:
    """Return the lines of the last append, in a log that has no checksum yet.

    Either an earlier release wrote the log, and its older lines stay uncovered, or its first append was cut short.
    """
    query = f"SELECT position FROM lines WHERE type NOT GLOB '{ANY_CUSTOM}' ORDER BY 1 DESC LIMIT {_OLD_LINES_AT_MOST}"
    positions: Iterator[int] = (position for (position,) in lines.db.execute(query).fetchall())
    events = map(lines.event_at, positions)
    if not (last := next(events, None)):
        return []
    first = [last, *takewhile(lambda one: one.timestamp == last.timestamp, events)][-1].position
    start = lines.value("SELECT start FROM lines WHERE position = ?", first)
    return [line.text for line in log.peek(start) if checksums.is_ours(line.text)]
