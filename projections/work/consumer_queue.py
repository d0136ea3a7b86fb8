"""How a consumer is given work."""

from typing import ClassVar

from watchline.store.projection import Projection


class ConsumerQueue(Projection):
    """Says which events a consumer still has to answer. Only an answer to one of those is recorded."""

    consumer: ClassVar[str]
    tables = ""
    reads: ClassVar[tuple[str, ...]] = ("work",)

    def enqueue(self, cause: int, key: str | None = None) -> None:
        """Make the event at `cause` pending. `key` finds the row again, for an answer that does not name its cause."""
        self._run("INSERT INTO pending (consumer, position, key) VALUES (?, ?, ?)", (self.consumer, cause, key))

    def dequeue(self, cause: int) -> None:
        self._run("DELETE FROM pending WHERE consumer = ? AND position = ?", (self.consumer, cause))
