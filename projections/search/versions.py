"""The texts that search knows an item by: its latest version, and what the earlier ones said besides."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from watchline.events.envelope import Event, decode
from watchline.events.payloads import ItemSeen, Payload
from watchline.events.versions import version_at
from watchline.projections.search.words import bare_link
from watchline.store.lines import StaleIndexError
from watchline.store.log import Log
from watchline.text.differences import hunks

_CONTEXT = 12
"""Words kept on each side of a damped change. To keep each such version whole would outgrow the log."""


class Place(NamedTuple):
    """The first columns of `items`: where an item's texts are."""

    position: int
    start: int
    checksum: int
    link: str | None
    source: int
    id: str
    revision: int | None


PLACE = "position, start, checksum, link, source, items.id, revision"


class Versions:
    def __init__(self, db: sqlite3.Connection, log: Log) -> None:
        self._db = db
        self._log = log

    def latest(self, places: Sequence[Place]) -> Iterator[ItemSeen]:
        event_at = cache(self._event_at)
        for place, (text, _) in zip(places, self._log.read_at(place.start for place in places), strict=False):
            if not isinstance(item := _event(place.position, text, place.checksum).payload, ItemSeen):
                raise StaleIndexError(f"line {place.position} has changed")
            if place.revision:
                item = version_at(event_at, place.revision, place.id).item
            yield item if place.link is None else item.model_copy(update={"link": place.link})

    def earlier(self, place: Place) -> str:
        query = "SELECT text FROM earlier WHERE source = ? AND id = ? AND position <= ? ORDER BY position DESC, rowid"
        rows = self._db.execute(query, (place.source, place.id, place.revision or place.position))
        return " … ".join(text for (text,) in rows)

    def supersede(self, place: Place, position: int, *, by: ItemSeen | None = None) -> None:
        """Keep what the item said until the version at this position, which is `by` or else a revision."""
        [old] = self.latest([place])
        new = by or next(self.latest([place._replace(revision=position)]))
        for before, after in zip(_texts(old), _texts(new), strict=True):
            for text in [] if before in ("", after) else [before] if by else _passages(before, after):
                row = (place.source, place.id, sha256(text.encode()).digest()[:12], position, text)
                self._db.execute("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?, ?, ?)", row)

    def _event_at(self, position: int) -> Event[Payload]:
        for start, checksum in self._db.execute("SELECT start, checksum FROM lines WHERE position = ?", (position,)):
            [(text, _)] = self._log.read_at([start])
            return _event(position, text, checksum)
        raise StaleIndexError(f"line {position} is not known")


def labels_of(item: ItemSeen) -> str:
    return " ".join((*item.tags, item.author)).strip()


def links_of(item: ItemSeen) -> str:
    return " ".join(map(bare_link, (item.link, *(item.references or ()), *item.attachments.split())))


def _texts(item: ItemSeen) -> tuple[str, ...]:
    return item.title, item.full_text, labels_of(item), links_of(item)


def _passages(before: str, after: str) -> Iterator[str]:
    words = before.split()
    start = end = 0
    for gone, _ in hunks(words, after.split()):
        if gone.start - _CONTEXT > end:
            yield from [" ".join(words[start:end])] if end else []
            start = gone.start - _CONTEXT
        end = gone.stop + _CONTEXT
    yield from [" ".join(words[start:end])] if end else []


def _event(position: int, text: bytes, checksum: int) -> Event[Payload]:
    if not isinstance(event := decode(position, text) if zlib.crc32(text) == checksum else None, Event):
        raise StaleIndexError(f"line {position} has changed")
    return event
