"""What the router has decided for each route, and which part of the log it has yet to decide."""

import sqlite3
from itertools import filterfalse
from typing import NamedTuple, cast

from pyroaring import BitMap

from watchline.events.alerts import DigestMade, HeldBack, ItemsRouted
from watchline.events.envelope import Event
from watchline.events.item_events import ItemClassified
from watchline.events.routing import route_consumer
from watchline.events.work import RouteClosed, RouteOpened, WorkParked, WorkReleased
from watchline.projections.inbox.sets import as_bytes, bitmap, from_bytes, union
from watchline.store.damage import PASSED_OVER
from watchline.store.projection import Projection
from watchline.store.queries import Queries
from watchline.store.rows import Rows

_TABLES = """
-- The stretches of the log in which a route was the router's, and that are not decided yet. `last` is null for now.
CREATE TABLE undecided (route TEXT, first INTEGER, last INTEGER, PRIMARY KEY (route, first)) WITHOUT ROWID;
CREATE TABLE last_digests (
    route TEXT PRIMARY KEY, position INTEGER, at TEXT, opened INTEGER, has_digests INTEGER
) WITHOUT ROWID;
CREATE TABLE alerts (cause INTEGER, route TEXT, reason TEXT, PRIMARY KEY (cause, route)) WITHOUT ROWID;
CREATE TABLE held (cause INTEGER, route TEXT, told INTEGER, position INTEGER, PRIMARY KEY (cause, route)) WITHOUT ROWID;
CREATE INDEX held_by_told ON held (told, route);
CREATE TABLE digests (route TEXT, position INTEGER, first INTEGER, causes BLOB, PRIMARY KEY (route, position))
    WITHOUT ROWID;
-- The items that were decided under a digest route's former names.
CREATE TABLE inherited (route TEXT PRIMARY KEY, causes BLOB) WITHOUT ROWID;
"""
_SINGLY = ("alerts", "held")


class Stretch(NamedTuple):
    first: int
    last: int


class LastDigest(NamedTuple):
    """A route's last digest other than a burst, or else its opening."""

    position: int
    at: str
    opened: int
    """The first position at which an item was for this route."""


class Held(NamedTuple):
    route: str
    told: int
    position: int
    """The position of the event that held the item back."""


def passed_over(db: sqlite3.Connection) -> set[int]:
    """The positions of the damaged lines.

    No message can be made from a damaged line, and an item that has lost its class is classified again.
    """
    return {at for (at,) in db.execute(f"SELECT position FROM damage WHERE kind IN {(*PASSED_OVER, 'unreadable')}")}


def _decided_from(db: sqlite3.Connection, route: str, first: int) -> BitMap:
    singly = " UNION ALL ".join(f"SELECT cause FROM {table} WHERE cause >= ?2 AND route = ?1" for table in _SINGLY)
    in_sets = (
        "SELECT causes FROM digests WHERE route = ?1 AND position > ?2"
        " UNION ALL SELECT causes FROM inherited WHERE route = ?1"
    )
    together = union(from_bytes(causes) for (causes,) in db.execute(in_sets, (route, first)))
    return together | bitmap(cause for (cause,) in db.execute(singly, (route, first)))


class RoutingProjection(Projection):
    name, version, tables, reads = "routing", 7, _TABLES, ("work",)

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._alerts = Rows(db, "INSERT OR IGNORE INTO alerts VALUES {}", "(?, ?, ?)")
        self._pending = Rows(db, "INSERT OR IGNORE INTO pending (consumer, position) VALUES {}", "(?, ?)")
        self.handle(
            {
                RouteOpened: self._opened,
                RouteClosed: self._closed,
                ItemsRouted: self._routed,
                DigestMade: self._digested,
                WorkParked: self._given_up,
                WorkReleased: self._given_up,
            }
        )

    def _opened(self, event: Event[RouteOpened]) -> None:
        route, chosen = event.payload.route, event.payload.filter
        first = min(event.payload.start or event.position, event.position)
        if not chosen.routed:
            self._end_stretch(route, event.position)
        elif not self._run("SELECT 1 FROM undecided WHERE route = ? AND last IS NULL", (route,)).fetchall():
            self._run("INSERT OR REPLACE INTO undecided VALUES (?, ?, NULL)", (route, first))
        # A route's first digest is due at the first of its times after it was given a schedule.
        self._run("DELETE FROM last_digests WHERE route = ? AND NOT has_digests", (route,))
        self._run(
            "INSERT INTO last_digests VALUES (?, ?, ?, ?, ?5) ON CONFLICT DO UPDATE SET has_digests = ?5",
            (route, event.position, event.timestamp, first, chosen.has_digests),
        )

    def _closed(self, event: Event[RouteClosed]) -> None:
        old, new = event.payload.route, event.payload.renamed_to
        self._end_stretch(old, event.position)
        # The new name was opened just before, unless that line is damaged.
        if new and self._run("SELECT 1 FROM undecided WHERE route = ? AND last IS NULL", (new,)).fetchall():
            self._run("DELETE FROM undecided WHERE route = ?", (old,))
            self._pass_on_digests(old, new, event.position)

    def _pass_on_digests(self, old: str, new: str, position: int) -> None:
        """Let a renamed route's next digest report coverage, and look back for marks, as under its old name."""
        query = "SELECT position, at, opened FROM last_digests WHERE route = ? AND has_digests"
        for last in self._run(query, (old,)).fetchall():
            self._run(
                "UPDATE last_digests SET position = ?, at = ?, opened = min(opened, ?) WHERE route = ?", (*last, new)
            )
            decided = _decided_from(self._db, old, 0)
            # If the new name was in use before, the items that still wait for it stay its own.
            waiting = self._run("SELECT first, coalesce(last, ?) FROM undecided WHERE route = ?", (position, new))
            for first, end in waiting.fetchall():
                decided.remove_range(first, end + 1)
            decided |= _decided_from(self._db, new, 0)
            self._run("INSERT OR REPLACE INTO inherited VALUES (?, ?)", (new, as_bytes(decided)))

    def _end_stretch(self, route: str, position: int) -> None:
        self._run("UPDATE undecided SET last = ? WHERE route = ? AND last IS NULL", (position, route))

    def _routed(self, event: Event[ItemsRouted]) -> None:
        lost = passed_over(self._db)
        for route, alerts in event.payload.routes.items():
            consumer = route_consumer(route)
            for reason, causes in alerts.by_reason.items():
                for cause in filterfalse(lost.__contains__, causes):
                    self._alerts.add(cause, route, reason)
                    self._pending.add(consumer, cause)
            self._decided(route, event.payload.through, alerts.held, event.position)
        self._alerts.flush()
        self._pending.flush()

    def _digested(self, event: Event[DigestMade]) -> None:
        digest, position = event.payload, event.position
        if causes := bitmap(cause for story in digest.stories for cause in story if cause < position):
            row = (digest.route, position, causes.min(), as_bytes(causes))
            self._run("INSERT INTO digests VALUES (?, ?, ?, ?)", row)
        if digest.is_sent:
            self._pending.add(route_consumer(digest.route), position)
            self._pending.flush()
        if digest.occasion != "burst":
            last = (position, event.timestamp, digest.route)
            self._run("UPDATE last_digests SET position = ?, at = ? WHERE route = ?", last)
        self._decided(digest.route, digest.through or 0, digest.held, position)

    def _given_up(self, event: Event[WorkParked | WorkReleased]) -> None:
        """A parked or discarded message did not tell its stories, so send items that were held back for them."""
        if isinstance(event.payload, WorkReleased) and event.payload.action == "retry":
            return
        cause, route = event.payload.cause, event.payload.consumer.removeprefix(route_consumer(""))
        digest = self._run("SELECT causes FROM digests WHERE route = ? AND position = ?", (route, cause)).fetchall()
        for told in from_bytes(digest[0][0]) if digest else bitmap([cause]):
            self._replace(route, told)

    def _replace(self, route: str, told: int) -> None:
        """Send the first item that was held back because of `told` in its place."""
        consumer, alert = route_consumer(route), (told, route)
        [(first,)] = self._run("SELECT min(cause) FROM held WHERE told = ? AND route = ?", alert).fetchall()
        if first:
            self._run("DELETE FROM held WHERE cause = ? AND route = ?", (first, route))
            self._run("UPDATE held SET told = ? WHERE told = ? AND route = ?", (first, *alert))
            self._run("INSERT OR IGNORE INTO alerts VALUES (?, ?, '')", (first, route))
            self._run("INSERT OR IGNORE INTO pending (consumer, position) VALUES (?, ?)", (consumer, first))

    def _decided(self, route: str, through: int, held: tuple[HeldBack, ...], position: int) -> None:
        through = min(through, position)  # A larger value would skip items that have yet to come.
        self._run("DELETE FROM undecided WHERE route = ? AND last <= ?", (route, through))
        self._run("UPDATE undecided SET first = ?2 + 1 WHERE route = ?1 AND first <= ?2", (route, through))
        lost = passed_over(self._db) if held else set()
        rows = ((one.cause, route, one.told, position) for one in held if one.cause not in lost)
        self._db.executemany("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?)", rows)


class Routing(Queries):
    """Queries about the router's decisions. An item is named by the position of its `item-classified`."""

    def undecided(self) -> dict[str, list[Stretch]]:
        """The stretches of the log that are still to be decided, by route, oldest first."""
        found: dict[str, list[Stretch]] = {}
        query = "SELECT route, first, coalesce(last, ?) FROM undecided ORDER BY route, first"
        for route, first, last in self._db.execute(query, (self._log.position,)):
            found.setdefault(route, []).append(Stretch(first, last))
        return found

    def waiting_from(self, route: str) -> int | None:
        """The start of the route's first undecided stretch that contains an item."""
        for first, last in self.undecided().get(route, ()):
            if any(item.position >= first for item in self._log.latest(ItemClassified, 1, before=last + 1)):
                return first
        return None

    def last_digests(self) -> dict[str, LastDigest]:
        """The last digest of every route that has ever been open."""
        rows = self._db.execute("SELECT route, position, at, opened FROM last_digests")
        return {route: LastDigest(*rest) for route, *rest in rows}

    def decided_from(self, route: str, first: int) -> BitMap:
        """The items that the route was sent, or that were held back from it. Those before `first` may be missing."""
        return _decided_from(self._db, route, first)

    def readable(self, made: DigestMade) -> DigestMade:
        """The digest without the items whose lines are damaged."""
        if not (lost := passed_over(self._db)):
            return made
        stories = (tuple(filterfalse(lost.__contains__, story)) for story in made.stories)
        held = (one for one in made.held if one.cause not in lost)
        return made.model_copy(update={"stories": (*filter(None, stories),), "held": (*held,)})

    def reason(self, route: str, cause: int) -> str | None:
        """The part of the route's query that the item matched: empty with no query, and None if it was no alert."""
        return cast(str | None, self._value("SELECT reason FROM alerts WHERE cause = ? AND route = ?", cause, route))

    def held_for(self, route: str, told: int) -> list[int]:
        """The items that were held back because the route was told this one, oldest first."""
        query = "SELECT cause FROM held WHERE told = ? AND route = ? ORDER BY cause"
        return [cause for (cause,) in self._db.execute(query, (told, route))]

    def holding(self, cause: int) -> list[Held]:
        """The routes from which the item was held back."""
        return list(
            map(Held._make, self._db.execute("SELECT route, told, position FROM held WHERE cause = ?", (cause,)))
        )

    def digest_with(self, route: str, cause: int) -> int | None:
        """The position of the route's digest that has the item."""
        query = "SELECT position, causes FROM digests WHERE route = ?1 AND position > ?2 AND first <= ?2 ORDER BY 1"
        rows = self._db.execute(query, (route, cause)).fetchall()
        return next((position for position, causes in rows if cause in from_bytes(causes)), None)
