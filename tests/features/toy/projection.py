from watchline.projections.work.consumer_queue import ConsumerQueue
from watchline.store.projection import Projection

from .events import HostFound, LinkKept


class BookmarkProjection(Projection):
    name, version, tables = "bookmarks", 1, "CREATE TABLE bookmarks (link TEXT PRIMARY KEY);"

    def apply(self, event):
        if isinstance(event.payload, LinkKept):
            self._run("INSERT OR IGNORE INTO bookmarks VALUES (?)", (event.payload.link,))


class HostQueue(ConsumerQueue):
    name, version, consumer = "hosts", 1, "hosts"

    def apply(self, event):
        if isinstance(event.payload, LinkKept):
            self.enqueue(event.position)
        elif isinstance(event.payload, HostFound):
            self.dequeue(event.payload.cause)


def bookmarks(state):
    return [link for (link,) in state.log.db.execute("SELECT link FROM bookmarks ORDER BY link")]
