"""A priority queue of names, ordered by time. No operation scans all the names."""

from datetime import datetime
from heapq import heapify, heappop, heappush
from itertools import count


class Timetable:
    """A name has one time. Names with the same time keep the order in which they were set."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[datetime, int, str]] = {}
        self._heap: list[tuple[datetime, int, str]] = []
        """The heap keeps replaced entries too, until they reach the top or outnumber the current ones."""
        self._order = count()

    def set(self, name: str, at: datetime) -> None:
        self._entries[name] = entry = (at, next(self._order), name)
        heappush(self._heap, entry)
        if len(self._heap) > 2 * len(self._entries):
            self._heap = list(self._entries.values())
            heapify(self._heap)

    def earliest(self) -> datetime | None:
        while self._heap and self._entries.get(self._heap[0][2]) is not self._heap[0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take(self, until: datetime, most: int) -> list[str]:
        """Remove and return the first names whose time has come."""
        names: list[str] = []
        while len(names) < most and (at := self.earliest()) and at <= until:
            names.append(name := heappop(self._heap)[2])
            del self._entries[name]
        return names
