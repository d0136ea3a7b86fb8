"""Reading the items."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple, cast

import orjson

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import SUCCESSES
from watchline.projections.sources.state import COVERED_AT, SELECT_SOURCES, SOURCES, SourceState
from watchline.store.queries import Queries


class Item(NamedTuple):
    id: str
    entry_id: str
    hash: str
    link: str
    position: int | None
    """The position of its latest `item-seen`; None for an item known only from an imported snapshot."""
    published: str | None = None
    arrival: int = 0
    """The position of its first `item-seen`, or less than 0 if an imported snapshot had it."""
    changed_by: str | None = None
    """The check that last found it edited."""
    streak: int = 0
    content_hash: str = ""
    """Empty if the item was recorded without its content."""
    untold: bool = False
    """Whether its latest version is still to be reported: a damped edit, or a tick that a fast clock fired early."""
    left_at: str | None = None
    """When the item left its source's document. None while the document lists it."""

    @property
    def imported(self) -> bool:
        return self.arrival < 0


_as_item = partial(tuple.__new__, Item)
"""A quicker `Item._make` that runs no Python code. Every check that finds a change reads its source's whole history."""


class Items(Queries):
    def history(self, source: SourceState, *, only_untold: bool = False, ids: Sequence[str] = ()) -> list[Item]:
        """The source's items, in the order of their arrival."""
        index, rows = ("INDEXED BY untold_items", "untold AND") if only_untold else ("", "")
        among = [orjson.dumps(ids).decode()] if ids else []
        rows += " id IN (SELECT value FROM json_each(?)) AND" * len(among)
        query = (
            "SELECT id, coalesce(entry_id, id), hash, link, position, published, arrival, changed_by, streak,"
            f" content_hash, untold, since FROM items {index} LEFT JOIN absent USING (source, id)"
            f" WHERE {rows} source = ?"
        )
        return sorted(map(_as_item, self._db.execute(query, (*among, source.key))), key=attrgetter("arrival"))

    def snapshot_feeds(self) -> Iterator[tuple[str, str, str, bytes]]:
        """Each source that has been read, sorted by id: its id, last success, and cursor and entries as JSON."""
        return self._db.execute(
            f"SELECT id, {COVERED_AT}, cursor, CAST(coalesce(json, '[]') AS BLOB) FROM {SOURCES}"
            " LEFT JOIN snapshot_entries ON source = key WHERE id != '' AND covered_at != '' ORDER BY id"
        )

    def count(self, source: SourceState) -> int:
        return int(self._value("SELECT count(*) FROM items WHERE source = ?", source.key))

    def latest(self, source: SourceState, count: int) -> list[Event[ItemSeen]]:
        latest = "SELECT position FROM items WHERE source = ? ORDER BY position DESC LIMIT ?"
        return cast(list[Event[ItemSeen]], list(self._log.where(f"position IN ({latest})", source.key, count)))

    def dated(self, source: SourceState, since: str, until: str) -> list[Event[ItemSeen]]:
        """The latest version of each item that is dated in this span."""
        dated = "SELECT position FROM items WHERE source = ? AND published >= ? AND published < ?"
        return cast(list[Event[ItemSeen]], list(self._log.where(f"position IN ({dated})", source.key, since, until)))

    def undated(self, source: SourceState, count: int) -> list[Event[ItemSeen]]:
        latest = "SELECT position FROM items WHERE source = ? AND published IS NULL ORDER BY position DESC LIMIT ?"
        return cast(list[Event[ItemSeen]], list(self._log.where(f"position IN ({latest})", source.key, count)))

    def events(self, source: SourceState, item_id: str) -> list[Event[Payload]]:
        """The events that rekeyed or damped the item."""
        positions = "SELECT position FROM item_events WHERE source = ? AND id = ?"
        return list(self._log.where(f"position IN ({positions})", source.key, item_id))

    def stable_id(self, position: int) -> int:
        """The id of the item that has an `item-seen` at this position: the position of its first one."""
        return int(self._value("SELECT first FROM later_versions WHERE position = ?", position) or position)

    def owner(self, version: Event[ItemSeen]) -> SourceState | None:
        """The source of this version, under its present name."""
        has = "EXISTS (SELECT 1 FROM {} WHERE source = key AND {}.id = :id AND position = :position)"
        either = " OR ".join(has.format(table, table) for table in ("items", "earlier_versions"))
        values = {"id": version.payload.item_id, "position": version.position}
        return next(
            map(SourceState._make, self._db.execute(f"{SELECT_SOURCES} WHERE {either}", values).fetchall()), None
        )

    def named(self, names: Sequence[str]) -> list[int]:
        """The latest positions of the items that have one of these as an id or a link."""
        among = "IN (SELECT value FROM json_each(:names))"
        query = f"SELECT position FROM items WHERE position AND (id {among} OR entry_id {among} OR link {among})"
        return [position for (position,) in self._db.execute(query, {"names": orjson.dumps(names).decode()})]

    def links_containing(self, text: str) -> Iterator[tuple[int, str, str]]:
        """The latest position, link and entry id of each item that has this lower-case text in one of the two."""
        query = "SELECT position, link, coalesce(entry_id, id) AS name FROM items WHERE position"
        return self._db.execute(f"{query} AND instr(lower(link || ' ' || name), ?)", (text,))

    def owners(self, positions: Sequence[int]) -> list[tuple[int, str]]:
        """The source key and id of each item that has a version at one of these positions, in the order given."""
        among = "WHERE position IN (SELECT value FROM json_each(:positions))"
        query = " UNION ".join(
            f"SELECT position, source, id FROM {table} {among}" for table in ("items", "earlier_versions")
        )
        rows = self._db.execute(query, {"positions": orjson.dumps(positions).decode()})
        owners = {position: (source, item_id) for position, source, item_id in rows}
        return list(dict.fromkeys(owners[position] for position in positions if position in owners))

    def fired_by(self, position: int) -> tuple[SourceState, list[ItemSeen]]:
        """The source of a successful check, and its items since the success before, whichever check recorded them."""
        [row] = self._db.execute(
            f"{SELECT_SOURCES} WHERE key = (SELECT source FROM source_events WHERE position = ?)", (position,)
        )
        source, earlier = SourceState._make(row), "SELECT position FROM source_events WHERE source = ? AND position < ?"
        checks = self._log.where(f"position IN ({earlier})", source.key, position, newest_first=True)
        first = next((one.position for one in checks if getattr(one.payload, "outcome", None) in SUCCESSES), 0)
        span = "WHERE source = ? AND position BETWEEN ? AND ?"
        versions = f"SELECT position FROM items {span} UNION SELECT position FROM earlier_versions {span}"
        items = (
            event.payload for event in self._log.where(f"position IN ({versions})", *(source.key, first, position) * 2)
        )
        told = (item for item in items if isinstance(item, ItemSeen) and not item.muted)
        return source, [item for item in told if item.change in ("new", "edited")]

    def answered(self, source: SourceState, since: str) -> set[tuple[str, str]]:
        """The ids and hashes already surfaced for this `--since` boundary."""
        query = "SELECT id, hash FROM backlog WHERE source = ? AND since = ?"
        return set(self._db.execute(query, (source.key, since)))

    def has_entries(self, source: int) -> bool:
        return bool(self._value("SELECT 1 FROM items WHERE source = ? LIMIT 1", source))

    def dates_seen(self, source: int, until: str) -> Iterator[tuple[str, str]]:
        """The date of each of the source's items, newest first, with the time at which the item was recorded."""
        query = "SELECT published, position FROM items WHERE source = ? AND published <= ? ORDER BY 1 DESC"
        for date, position in self._db.execute(query, (source, until)).fetchall():
            if position:
                yield times.stamp(times.parse(date)), self._log.event_at(position).timestamp

    def present_link(self, source: int | None, item_id: str) -> str:
        """Where the source lists the item today. Empty if it gives no link."""
        return str(self._value("SELECT link FROM items WHERE source = ? AND id = ?", source, item_id) or "")
