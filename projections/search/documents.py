"""An item as search knows it: the texts of its latest version, and what its earlier versions said besides."""

import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from watchline.events.item_events import ItemSeen
from watchline.events.versions import version_at
from watchline.projections.search.words import link_text
from watchline.store.lines import StaleIndexError
from watchline.store.queries import Queries
from watchline.text.differences import hunks

COLUMNS = "position, stable_id, source, item_id, date, class, revision, link"

_CONTEXT = 12
"""Words kept on each side of a damped change. To keep each such version whole would outgrow the log."""


class Document(NamedTuple):
    position: int
    """The position of the item's latest `item-seen`."""
    stable_id: int
    source: int | None
    item_id: str
    date: str
    classification: str | None
    revision: int | None = None
    """The position of a later version that was damped or completed."""
    link: str | None = None
    """The new link, if the item has moved since its `item-seen`."""

    @property
    def version(self) -> int:
        """The position of its latest version of any kind."""
        return self.revision or self.position


class Documents(Queries):
    def latest(self, documents: Sequence[Document]) -> Iterator[ItemSeen]:
        event_at = lru_cache(16)(self._log.event_at)  # One event often revises several items.
        events = self._log.events_at([document.position for document in documents])
        for document, event in zip(documents, events, strict=True):
            if not isinstance(item := event.payload, ItemSeen):
                raise StaleIndexError(f"line {document.position} has changed")
            if document.revision:
                item = version_at(event_at, document.revision, document.item_id).item
            yield item if document.link is None else item.model_copy(update={"link": document.link})

    def as_indexed(self, documents: Sequence[Document]) -> Iterator[ItemSeen]:
        """As `latest`, but a text that is not the one that was indexed is an error."""
        query = "SELECT checksum FROM checksums WHERE stable_id = ?"
        for document, item in zip(documents, self.latest(documents), strict=True):
            if checksum(texts_of(item)) != self._value(query, document.stable_id):
                raise StaleIndexError(f"line {document.version} has changed")
            yield item

    def earlier(self, document: Document) -> str:
        query = "SELECT text FROM earlier WHERE stable_id = ? AND position <= ? ORDER BY position DESC, rowid"
        return " … ".join(text for (text,) in self._db.execute(query, (document.stable_id, document.version)))


def texts_of(item: ItemSeen) -> tuple[str, ...]:
    """An item's title, text, labels and links."""
    links = map(link_text, (item.link, *(item.references or ()), *item.attachments.split()))
    return item.title, item.full_text, " ".join((*item.tags, item.author)).strip(), unquote(" ".join(links))


def checksum(texts: tuple[str, ...]) -> int:
    return zlib.crc32("\n".join(texts).encode())


def lost_texts(old: ItemSeen, new: ItemSeen, *, is_damped: bool) -> Iterator[str]:
    """What the old version said and the new one does not."""
    for before, after in zip(texts_of(old), texts_of(new), strict=True):
        if before not in ("", after):
            yield from _passages(before, after) if is_damped else [before]


def _passages(before: str, after: str) -> Iterator[str]:
    words = before.split()
    start = end = 0
    for gone, _ in hunks(words, after.split()):
        if gone.start - _CONTEXT > end:
            if end:
                yield " ".join(words[start:end])
            start = gone.start - _CONTEXT
        end = gone.stop + _CONTEXT
    if end:
        yield " ".join(words[start:end])
