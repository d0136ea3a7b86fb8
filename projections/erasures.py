"""Queries about erasures. They are rare, so they have no tables of their own."""

from collections.abc import Iterator

from watchline.events.envelope import Event
from watchline.events.erasures import PREFIX, ItemsErased, erased_id, is_erased, link_fingerprint
from watchline.store.queries import Queries


class Erasures(Queries):
    def item_ids(self, source: int) -> list[str]:
        """The ids of a source's erased items. Every check calls this, and it costs one look-up if there are none."""
        query = "SELECT id FROM items WHERE source = ? AND id > ? AND id < ?"
        return [name for (name,) in self._db.execute(query, (source, PREFIX, f"{PREFIX}g")) if is_erased(name)]

    def latest(self, source: int) -> dict[str, Event[ItemsErased]]:
        """By item id, the last erasure of each of a source's items."""
        query = "SELECT id FROM sources WHERE key = ?1 UNION SELECT id FROM former_ids WHERE source = ?1"
        names = {name for (name,) in self._db.execute(query, (source,))}
        events = (event for event in self._log.events(ItemsErased) if event.payload.source_id in names)
        return {item_id: event for event in events for item_id in event.payload.items}

    def formerly(self, name: str) -> list[int]:
        """The latest positions of the erased items that had this id or link."""
        query = (
            "SELECT position FROM sources CROSS JOIN items ON source = key AND items.id > ?3 AND items.id < ?3 || 'g'"
            " WHERE position AND (items.id = ?1 OR entry_id GLOB ?1 || ':*' OR entry_id GLOB ?2)"
        )
        clues = (erased_id(name)[: len(PREFIX) + 32], f"{PREFIX}*:{link_fingerprint(name)}", PREFIX)
        return [at for (at,) in self._db.execute(query, clues)] if self._log.last_of(ItemsErased) else []

    def has_changed(self, position: int) -> bool:
        """Whether an erasure rewrote this line. If so, a reader that remembers the old line has not lost its place."""
        return any(position in erasure.lines for erasure in self.after(position))

    def after(self, position: int) -> Iterator[ItemsErased]:
        return (event.payload for event in self._log.events(ItemsErased, position + 1))
