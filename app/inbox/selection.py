"""Which items a person asks for: the filters as typed (`Selection`), and resolved to sets of entries (`Scope`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from pyroaring import BitMap

from watchline.app.ops import Row
from watchline.app.ops.health import Watched
from watchline.app.queries.matcher import Matcher
from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.events.triage import VIEWS, View
from watchline.projections.inbox.views import Views
from watchline.projections.sources.state import SourceState

Name = TypeVar("Name", bound=str)


@dataclass(frozen=True)
class Selection:
    view: View = "unread"
    source: str = ""
    """An id, a title or a URL."""
    folder: str = ""
    classification: str = ""
    query: str = ""
    """In the query language."""
    since: datetime | None = None
    until: datetime | None = None
    """`since` and `until` limit when an item, or its latest edit, arrived."""
    source_ids: tuple[str, ...] | None = None
    """The exact sources to include. It is ignored if a folder is named."""
    order: str = "newest"
    """`newest`, `interest`, or the pin from an earlier page by interest. Only lists use it."""


class Scope:
    """A selection's filters, checked against one snapshot."""

    def __init__(self, matcher: Matcher, watched: Watched, selection: Selection) -> None:
        self._state = state = matcher.state
        self.matcher = matcher
        self.watched = watched
        self.selection = selection
        self.query = matcher.names.query(selection.query) if selection.query.strip() else None
        self.classes = [name] if (name := watched.class_named(state, selection.classification)) else []

    @cached_property
    def source(self) -> Row | None:
        """The status of the source that the selection names, if it names one."""
        return self.watched.chosen(self._state, self.selection.source)[0] if self.selection.source else None

    @cached_property
    def source_ids(self) -> list[str] | None:
        """The ids of the selected sources. None if every source is meant."""
        chosen = None if self.selection.source_ids is None else list(self.selection.source_ids)
        if self.selection.folder:
            chosen = self.watched.in_folder(self.selection.folder)
        if self.source:
            chosen = [self.source["id"]] if chosen is None or self.source["id"] in chosen else []
        return chosen

    @cached_property
    def sources(self) -> Sequence[SourceState] | None:
        """The sources in `source_ids` that the log knows."""
        return None if self.source_ids is None else list(self._state.sources.named(self.source_ids).values())

    @property
    def hides_skipped(self) -> bool:
        asks_for_them = self.classes or (self.query and self.query.asks_for_skipped)
        return self.selection.view in ("unread", "open") and not asks_for_them

    @property
    def shows_muted(self) -> bool:
        return bool(self.selection.source or (self.query and self.query.asks_for_muted))

    def muted_left_out(self, views: Views) -> BitMap:
        """The muted entries that this list hides, which `is:muted` would show with the same filters."""
        if self.shows_muted or not (hidden := views.hidden_by_muting(self.selection.view)):
            return BitMap()
        return self._narrowed(views, self.selection.view, self.classes, skipped=True, muted=True) & hidden

    def entries(self, views: Views, view: View | None = None, classes: Sequence[str] = ()) -> BitMap:
        view, skipped = view or self.selection.view, bool(self.query and self.query.asks_for_skipped)
        return self._narrowed(views, view, classes or self.classes, skipped=skipped, muted=self.shows_muted)

    def _narrowed(self, views: Views, view: View, classes: Sequence[str], *, skipped: bool, muted: bool) -> BitMap:
        keys = None if self.sources is None else [source.key for source in self.sources]
        found = views.select(view, keys, classes, with_skipped=skipped, with_muted=muted)
        if (arrived := self.arrived(views)) is not None:
            found = found & arrived
        return found & self.matcher.entries(self.query) if self.query else found

    def matching(self, text: str, view: View = "unread") -> BitMap:
        """The entries that a view has for another query, on the same snapshot and without this one's filters."""
        return Scope(self.matcher, self.watched, Selection(view, query=text)).entries(self.matcher.views)

    def arrived(self, views: Views) -> BitMap | None:
        """The entries that arrived between the selection's `since` and `until`. None if neither is set."""
        span = [times.stamp(moment) if moment else "" for moment in (self.selection.since, self.selection.until)]
        return views.arrived_between(*span) if any(span) else None


def named(typed: str, known: Sequence[Name], what: str) -> Name:
    """The known name that differs from the typed one in letter case at most."""
    for name in known:
        if name.casefold() == typed.strip().casefold():
            return name
    raise UsageError(f'there is no {what} "{typed}"; {suggest(typed, known)}')


def view_named(typed: str) -> View:
    return named(typed, VIEWS, "view")
