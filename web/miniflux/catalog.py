"""The listed sources and their folders, as Miniflux's numbered feeds and categories."""

from collections.abc import Iterable
from typing import NamedTuple

from pyroaring import BitMap

from watchline.app.application import Watchline
from watchline.app.config.folder_numbers import NO_FOLDER, FolderNumbers
from watchline.consumers.recorder.listings import listings
from watchline.events.errors import WatchlineError
from watchline.events.sources import Source
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.numbers import number_for
from watchline.projections.sources.state import Listing


class Category(NamedTuple):
    id: int
    title: str

    @property
    def folder(self) -> str:
        return "" if self.id == NO_FOLDER else self.title


class Feed(NamedTuple):
    id: int
    source: Source
    category: Category
    key: int | None
    """The source's key in the log, or None until the log lists the source."""
    logged_id: str | None
    """The source's id in the log. After a rename, it differs from `source.id` until the next check."""


class Catalog:
    """The feeds and the categories, each in a dict by id that is ordered by title."""

    def __init__(self, state: ReadModel, app: Watchline) -> None:
        self.watched = app.watched()
        if self.watched.trouble:
            # Fail, since an app would believe an empty list, and delete its feeds.
            raise WatchlineError(self.watched.trouble)
        sources = self.watched.sources or []
        titles = FolderNumbers(app.workspace).titles(source.folder for source in sources)
        categories = sorted(map(Category._make, titles.items()), key=lambda category: category.title.casefold())
        self.categories = {category.id: category for category in categories}
        self._by_title = {category.title.casefold(): category for category in categories}
        feeds = sorted(self._feeds(state, sources), key=lambda feed: feed.source.title.casefold())
        self.feeds = {feed.id: feed for feed in feeds}

    def _feeds(self, state: ReadModel, sources: list[Source]) -> Iterable[Feed]:
        """Yield a feed for each source. One that the log does not list yet gets the number that it will have there."""
        histories, numbers = _histories(state.sources.listings(), sources), state.source_numbers.by_key()
        taken = set(numbers.values())
        for source in sources:
            logged = histories.get(source.id)
            taken.add(number := (logged and numbers.get(logged.key)) or number_for(source.address, taken))
            category = self.category_titled(source.folder) or self.categories[NO_FOLDER]
            yield Feed(number, source, category, logged.key if logged else None, logged.id if logged else None)

    def feed_of(self, source_id: str) -> Feed:
        return next(feed for feed in self.feeds.values() if feed.source.id == source_id)

    def category_titled(self, title: str) -> Category | None:
        return self._by_title.get(title.casefold())

    def feeds_in(self, category: Category) -> list[Feed]:
        return [feed for feed in self.feeds.values() if feed.category == category]


def _histories(known: list[Listing], sources: list[Source]) -> dict[str | None, Listing]:
    """Map each source's id to its listing in the log, as if the next check had already recorded any renames."""
    by_place = {(one.id, one.url): one for one in known}
    renamed: dict[str | None, Listing] = {
        event.source_id: by_place.get((event.renamed_from, event.url)) or by_place[None, event.url]
        for event in listings(known, sources)
        if event.renamed_from
    }
    moved = set(renamed.values())
    return {one.id: one for one in known if one not in moved} | renamed


def entries_of(views: Views, feeds: Iterable[Feed]) -> BitMap:
    return views.select("all", [feed.key for feed in feeds if feed.key])
