"""The state of one erasure, and the types with which a feature declares where it holds items' text.

A feature's `erasure.py` may have:

    HOLDERS   a `Holder` for each of its events that may hold an item's text
    NO_TEXT   its other events
    FILES     functions that take the application and the `Erasure`, and yield a `FileChange` for each file to clean
    LOCKS     the names of the workspace's locks that its commands hold while they work with items' text
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from watchline.app.erase.orders import Order
from watchline.events.envelope import Event
from watchline.events.erasures import ERASED, PREFIX, erased_id
from watchline.events.errors import FileError
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import SourceListed
from watchline.projections.read_model import ReadModel
from watchline.system.files import replace_file, storage
from watchline.system.typed_files import encoding_of, read_text
from watchline.text.links import link_key
from watchline.text.quotes import Quotes

Fields = Mapping[str, object]


class Holder(NamedTuple):
    """Where the events of one type may hold an item's text."""

    payload: type[Payload]
    own: tuple[str, ...] = ()
    """The fields that the `erase` function rewrites."""
    erase: Callable[[Event[Any], "Erasure"], Fields | None] | None = None
    """Returns the new values of the `own` fields, or None if the event is not about an erased item."""
    quoting: tuple[str, ...] = ()
    """The fields that may quote any item. Each quotation in them is replaced, however deeply nested."""


class FileChange(NamedTuple):
    path: Path
    verb: str
    make: Callable[[], None]


class Erasure:
    def __init__(self, state: ReadModel, order: Order) -> None:
        source, self.items = order.source_in(state), order.items_in(state)
        self.order = order
        self.quotes = Quotes()
        self.hashes = {item.hash for item in self.items}
        self.links: set[str] = set()
        """The `link_key` of each link that the items have had."""
        self.about: set[int] = set()
        """The positions of the events about the erased items that have been found so far in the current file."""
        self.is_original = False
        """Whether the current file is an original that `log repair` kept. Its positions differ from the log's."""
        self._blanked: set[tuple[str, str]] = set()
        listings = (one for one in state.sources.events(source) if isinstance(one.payload, SourceListed))
        names = [(one.position, one.payload.about_source()) for one in listings] or [(0, source.id)]
        self._renamed_at, self._names = [at for at, _ in names[1:]], [name for _, name in names]
        self.source_ids = {name for name in self._names if name}
        self.ids = {name: erased_id(item.id) for item in self.items for name in (item.id, erased_id(item.id))}
        """Maps each id that the log may have for one of the items to that item's erased id."""
        # An earlier release wrote secrets into ids. Readers see those ids redacted, so map the written form too.
        positions = [item.position for item in self.items if item.position]
        written = ReadModel(state.log.as_written()).versions.items_at(positions)
        for one, read in zip(written, state.versions.items_at(positions), strict=True):
            self.ids[one.payload.item_id] = erased_id(read.payload.item_id)

    def is_of_source(self, event: Event[Payload]) -> bool:
        """Whether the event names the source by its id at that time. Another source may have had the same id."""
        name = event.payload.about_source()
        if self.is_original:
            return name in self.source_ids
        return name == self._names[bisect_right(self._renamed_at, event.position)]

    def id_for(self, event: Event[Payload], item_id: str) -> str | None:
        """Return the erased form of an item id in this event, or None if that item is not being erased."""
        if not self.is_of_source(event):
            return None
        if found := self.ids.get(item_id):
            return found
        return erased_id(item_id) if self.order.item in (None, erased_id(item_id)) else None

    def learn(self, item: ItemSeen) -> None:
        self.hashes.add(item.hash)
        self.links.update([link_key(item.link)] if item.link else ())
        names = (item.item_id, item.entry_id, item.link, *(one.url for one in item.enclosures))
        texts = (item.title, item.whole_summary, item.listed_text, item.content_text, item.author)
        self.learn_texts((*names, *texts))

    def learn_texts(self, texts: Iterable[str]) -> None:
        for text in set(texts):
            if text and text != ERASED and not text.startswith(PREFIX):
                self.quotes.learn(text)

    def blanked(self, event: Event[Payload], text: str, *positions: int) -> str:
        """Return `ERASED` if one of these positions is about an erased item, and otherwise the text.

        In an original the event has different positions, so there it is recognised by its time and text.
        """
        if text and not self.about.isdisjoint(positions):
            self._blanked.add((event.timestamp, text))
            return ERASED
        return ERASED if self.is_original and (event.timestamp, text) in self._blanked else text

    def unquoted(self, value: Any) -> Any:
        """Return a string or a JSON value with each quotation of an erased item replaced."""
        if isinstance(value, str):
            return self.quotes.replaced(value, ERASED)
        if isinstance(value, dict):
            return {self.unquoted(key): self.unquoted(member) for key, member in value.items()}
        return [self.unquoted(member) for member in value] if isinstance(value, list | tuple) else value

    def cleaning(self, path: Path, change: Callable[[str], str] | None = None) -> Iterator[FileChange]:
        """Yield the change that removes the quotations from a text file, if it has any. The encoding is kept."""
        try:
            read_text(path)
        except FileError:
            return  # The file is missing, or is not text.
        with storage("read", path):
            data = path.read_bytes()
        text = data.decode(encoding := encoding_of(data), "surrogateescape")
        if (clean := self.unquoted(change(text) if change else text)) != text:
            content = clean.encode(encoding, "surrogateescape")
            yield FileChange(path, "clean", partial(replace_file, path.resolve(), content))
