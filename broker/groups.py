"""Reading a stream as a member of a consumer group."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from redis import ResponseError

_OUR_MEMBER = re.compile(r".*-\d+-[0-9a-f]{4}")
_FOREIGN_MEMBER_IDLE_MS = 30_000
"""A member from another program has no heartbeat, so it counts as dead after holding an entry this long."""


class StreamEntry(NamedTuple):
    id: bytes
    fields: dict[bytes, bytes]


class NoGroupError(ResponseError):
    """The group is gone, as it is after Redis was flushed."""


def position_of(entry_id: bytes) -> int:
    return int(entry_id.partition(b"-")[0])


class Group:
    def __init__(self, redis: Any, stream: str, name: str, member: str, living: Callable[[], Collection[str]]) -> None:
        self._redis = redis
        self.stream = stream
        self.name = name
        self._member = member
        self._living = living

    def read(self, count: int, wait: float = 0) -> list[StreamEntry]:
        """Like `read_existing`, but if the group is missing, create it at the start of the stream."""
        try:
            return self.read_existing(count, wait)
        except NoGroupError:
            self.create(0)
            return self.read_existing(count)

    def read_existing(self, count: int, wait: float = 0) -> list[StreamEntry]:
        """Return entries that this member or a dead one left unacknowledged, or else new entries."""
        try:
            entries = self._unacknowledged(count)
            if not entries:
                block = max(1, int(wait * 1000)) if wait else None
                found = self._redis.xreadgroup(self.name, self._member, {self.stream: ">"}, count, block)
                entries = found[0][1] if found else []
        except ResponseError as error:
            if str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise NoGroupError(str(error)) from error
            raise
        return [StreamEntry(entry_id, fields) for entry_id, fields in entries if entry_id]

    def _unacknowledged(self, count: int) -> Any:
        holders = [
            one["name"].decode(errors="replace") for one in self._redis.xpending(self.stream, self.name)["consumers"]
        ]
        living = self._living() if set(holders) - {self._member} else ()
        for holder in holders:
            if holder == self._member or holder not in living:
                idle = 0 if holder == self._member or _OUR_MEMBER.fullmatch(holder) else _FOREIGN_MEMBER_IDLE_MS
                held = self._redis.xpending_range(self.stream, self.name, "-", "+", count, holder)
                if (ids := [one["message_id"] for one in held if one["time_since_delivered"] >= idle]) and (
                    entries := self._redis.xclaim(self.stream, self.name, self._member, idle, ids)
                ):
                    return entries
        return []

    def held(self, count: int) -> Any:
        """The entries that members have taken and not acknowledged. There are none if the group is gone."""
        try:
            return self._redis.xpending_range(self.stream, self.name, "-", "+", count)
        except ResponseError:
            return []

    def holds(self, message: StreamEntry) -> bool:
        """Whether this member still holds the entry. If the stream was recreated, the id may be another entry's."""
        try:
            return bool(self._redis.xpending_range(self.stream, self.name, message.id, message.id, 1, self._member))
        except ResponseError:
            return False

    def create(self, after: int) -> None:
        try:
            self._redis.xgroup_create(self.stream, self.name, f"{after}-0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    def acknowledge(self, messages: Sequence[StreamEntry], *, delete: bool = False) -> None:
        if ids := [message.id for message in messages]:
            pipeline = self._redis.pipeline().xack(self.stream, self.name, *ids)
            (pipeline.xdel(self.stream, *ids) if delete else pipeline).execute()

    def leave(self) -> None:
        """Remove this member and the dead ones from the group. Each process has a new name, so they would pile up."""
        try:
            members = self._redis.xinfo_consumers(self.stream, self.name)
            others = set(self._living()) - {self._member}
            for member in members:
                name = member["name"].decode(errors="replace")
                if not member["pending"] and name not in others and _OUR_MEMBER.fullmatch(name):
                    self._redis.xgroup_delconsumer(self.stream, self.name, name)
        except ResponseError:
            return  # The group is gone, so it has no members to remove.

    def progress(self) -> tuple[int, int] | None:
        """Return the position acknowledged so far and the number of held entries, or None if the group is gone."""
        pipeline = self._redis.pipeline().xinfo_groups(self.stream).xpending(self.stream, self.name)
        groups, held = pipeline.execute(raise_on_error=False)
        if isinstance(held, Exception):
            return None
        if held["pending"]:
            return position_of(held["min"]) - 1, held["pending"]
        [group] = (group for group in groups if group["name"] == self.name.encode())
        return position_of(group["last-delivered-id"]), 0

    def passed(self) -> int:
        """Return the position up to which every entry was acknowledged by the group, or was trimmed unread."""
        first = self._redis.xrange(self.stream, count=1)
        return max(position_of(first[0][0]) - 1 if first else 0, (self.progress() or (0, 0))[0])
