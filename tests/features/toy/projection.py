from watchline.store.projection import Projection

from .events import LinkKept


class BookmarkProjection(Projection):
    name, version, tables = "bookmarks", 1, "CREATE TABLE bookmarks (link TEXT PRIMARY KEY);"

    def apply(self, event):
        if isinstance(event.payload, LinkKept):
            self._run("INSERT OR IGNORE INTO bookmarks VALUES (?)", (event.payload.link,))


def bookmarks(state):
    return [link for (link,) in state.log.db.execute("SELECT link FROM bookmarks ORDER BY link")]
