"""An item as search knows it: the texts of its latest version, and what its earlier versions said besides."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.versions import version_at
from watchline.projections.inbox.sets import makes_entry
from watchline.projections.search.terms import COLUMNS
from watchline.projections.search.words import link_text
from watchline.store.lines import StaleIndexError
from watchline.store.queries import Queries
from watchline.text.differences import hunks

_CONTEXT = 12
"""How many words are kept on each side of a damped change. Whole versions would take more room than the log."""


class Document(NamedTuple):
    position: int
    """The position of the item's current inbox entry, so that sets of documents and of entries can be combined."""
    stable_id: int
    source: int | None
    item_id: str
    date: str
    is_baseline: bool
    revision: int | None = None
    """The position of a later version that made no entry, such as a damped one."""
    link: str | None = None
    """The new link, if the item has moved since its latest `item-seen`."""

    @property
    def version(self) -> int:
        """The position of its latest version of any kind."""
        return self.revision or self.position


def after_seen(old: Document | None, event: Event[ItemSeen], source: int | None) -> Document:
    item = event.payload
    date = item.published or (old.date if old else times.whole_seconds(times.stamp(times.parse(event.timestamp))))
    if old and not makes_entry(item.change, follows_baseline=old.is_baseline):
        return old._replace(date=date, revision=event.position, link=None)
    stable_id = old.stable_id if old else event.position
    return Document(event.position, stable_id, source, item.item_id, date, item.change == "baseline")


class Documents(Queries):
    def latest(self, documents: Sequence[Document]) -> Iterator[ItemSeen]:
        event_at = lru_cache(16)(self._log.event_at)  # One event often revises several items.
        events = self._log.events_at([document.position for document in documents])
        for document, event in zip(documents, events, strict=True):
            if not isinstance(item := event.payload, ItemSeen):
                raise StaleIndexError(f"line {document.position} has changed")
            if document.revision:
                item = version_at(event_at, document.revision, document.item_id).item.model_copy(
                    update={"change": item.change}
                )
            yield item if document.link is None else item.model_copy(update={"link": document.link})

    def as_indexed(self, documents: Sequence[Document]) -> Iterator[ItemSeen]:
        """Like `latest`, but raise StaleIndexError if a text differs from the one that was indexed."""
        query = "SELECT checksum FROM checksums WHERE stable_id = ?"
        for document, item in zip(documents, self.latest(documents), strict=True):
            if checksum(texts_of(item)) != self._value(query, document.stable_id):
                raise StaleIndexError(f"line {document.version} has changed")
            yield item

    def earlier(self, document: Document) -> list[str]:
        query = "SELECT text FROM earlier WHERE stable_id = ? AND position <= ? ORDER BY position DESC, rowid"
        return [text for (text,) in self._db.execute(query, (document.stable_id, document.version))]

    def lost(self, old: Document | None, new: Document) -> Iterator[str]:
        """What the old version said and the new one does not."""
        if old and old.version != new.version:
            was, now = (texts_of(item).values() for item in self.latest([old, new]))
            for before, after in zip(was, now, strict=True):
                if before not in ("", after):
                    yield from _passages(before, after) if new.revision else [before]


def _links(item: ItemSeen) -> str:
    return unquote(" ".join(map(link_text, (item.link, *(item.references or ()), *item.attachments.split()))))


_TEXTS: dict[str, Callable[[ItemSeen], str]] = {
    "text": lambda item: item.full_text,
    "title": lambda item: item.title,
    "tags": lambda item: " ".join(item.tags),
    "author": lambda item: item.author,
    "links": _links,
}


def texts_of(item: ItemSeen, columns: Iterable[str] = COLUMNS) -> dict[str, str]:
    return {column: _TEXTS[column](item) for column in columns}


def checksum(texts: Mapping[str, str]) -> int:
    return zlib.crc32("\n".join(texts.values()).encode())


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
