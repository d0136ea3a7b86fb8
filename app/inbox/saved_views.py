"""Saved views in the inbox. A saved view narrows a built-in one, as any query does."""

from collections.abc import Sequence
from contextlib import suppress

from pyroaring import BitMap

from watchline.app.application import Watchline
from watchline.app.config.views import SavedView, saved_view
from watchline.app.inbox.selection import Scope, Selection, view_named
from watchline.app.queries.joining import narrowed, unchecked
from watchline.app.queries.query import BASELINE, Filter
from watchline.events.errors import WatchlineError
from watchline.events.item_events import SKIP
from watchline.events.triage import VIEWS, View
from watchline.projections.inbox.sets import RULED, union

_OUTSIDE_THE_NEWS = (Filter("is", "starred"), Filter("is", "done"), Filter("class", BASELINE))
_READ = Filter("is", "unread", negated=True)


def is_built_in(view: str) -> bool:
    return view.strip().lower() in VIEWS


def selection_named(
    app: Watchline,
    views: Sequence[str],
    query: str = "",
    source: str = "",
    folder: str = "",
    classification: str = "",
    *,
    usual: View = "unread",
) -> Selection:
    """The selection for these typed view names, which may be empty. Saved views narrow the first built-in view.

    If no built-in view is named, `usual` is used, or "all" if the query asks for items that `usual` leaves out.
    """
    for name in views:
        if name.strip() and not is_built_in(name):
            query = narrowed(saved_view(app.settings.view, name, VIEWS).query, query)
    built_in = next(filter(is_built_in, views), "")
    shown = view_named(built_in) if built_in else _opening(query, usual)
    return Selection(shown, source, folder, classification, query)


def _opening(query: str, usual: View = "unread") -> View:
    looks_further = not {*_OUTSIDE_THE_NEWS, _READ}.isdisjoint(unchecked(query).leaves)
    return "all" if looks_further and usual in ("unread", "open") else usual


def view_counts(scope: Scope, views: Sequence[SavedView]) -> dict[str, int | None]:
    """How many items each view opens with. None where its query has a mistake, or cannot be run just now."""
    counts: dict[str, int | None] = dict.fromkeys(view.name for view in views)
    for view in views:
        with suppress(WatchlineError):
            counts[view.name] = len(scope.matching(view.query, _opening(view.query)))
    return counts


def feed_entries(scope: Scope) -> BitMap:
    """The entries of a query's Atom feed: matches that were news, read or not, and others that the query asks for."""
    views, leaves = scope.matcher.views, scope.query.leaves if scope.query else []
    among = union(views.sets.under(RULED).values()) | union(views.corrections.values())
    if Filter("class", SKIP) not in leaves:
        among = among - views.of_class(SKIP)
    if not (scope.query and scope.query.asks_for_muted):
        among = among - views.muted
    among = among | union(scope.matcher.fields[leaf] for leaf in _OUTSIDE_THE_NEWS if leaf in leaves)
    return scope.entries(views, "all") & among
