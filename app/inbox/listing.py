"""A page of the inbox, the counts beside it, and whether it is complete."""

from collections import Counter
from datetime import timedelta

from pyroaring import BitMap

from watchline.app.inbox.rows import entry_rows
from watchline.app.inbox.selection import Scope
from watchline.app.ops import Row
from watchline.app.ops.health import GAP_DAYS, Watched, recently_not_covered
from watchline.app.ops.troubles import reasons_in_words
from watchline.events import times
from watchline.events.item_events import MODEL_DRIFT, SKIP
from watchline.events.triage import VIEWS
from watchline.projections.inbox.marks import LAST_POSITION
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel


def page(state: ReadModel, views: Views, scope: Scope, limit: int, before: int | None, after: int | None) -> Row:
    """The latest arrivals first. `before` and `after` are positions, so a page stays put while items arrive."""
    entries = scope.entries(views)
    if after is None:
        end = len(entries) if before is None else _count_up_to(entries, before - 1)
    else:
        end = min(_count_up_to(entries, after) + limit, len(entries))
    start = max(0, end - limit)
    positions = [entries[rank] for rank in range(end - 1, start - 1, -1)]
    return {
        "total": len(entries),
        "items": entry_rows(state, views, state.inbox.entries(positions)),
        "offset": len(entries) - end,
        "before": positions[-1] if start and positions else None,
        "after": (positions[0] if positions else entries[0] - 1) if end < len(entries) else None,
        "skipped": len(scope.entries(views, classes=[SKIP])) if scope.hides_skipped else 0,
        "notes": list(scope.query.notes) if scope.query else [],
        "through": state.log.position,
    }


def _count_up_to(entries: BitMap, position: int) -> int:
    return entries.rank(min(position, LAST_POSITION)) if position > 0 else 0


def neighbours(state: ReadModel, views: Views, scope: Scope, position: int, began: int) -> Row:
    """The ids of the items above and below this position in a list. Its own item may have left the list.

    Reading takes an item out of the list, so those finished since the position `began` still count, for the way back.
    `still_listed` is the next one down without them.
    """
    listed = scope.entries(views)
    walked = listed | (state.inbox.finished_since(views.person, began) & scope.entries(views, "all"))

    def at(entries: BitMap, rank: int) -> int | None:
        return state.inbox.entries([entries[rank]])[0].id if 0 <= rank < len(entries) else None

    return {
        "newer": at(walked, _count_up_to(walked, position)),
        "older": at(walked, _count_up_to(walked, position - 1) - 1),
        "still_listed": at(listed, _count_up_to(listed, position - 1) - 1),
    }


def latest(state: ReadModel, views: Views, scope: Scope, count: int) -> list[Row]:
    """Each source's last few items, by date. A baseline arrives source by source, so its order would show only one."""
    among = scope.entries(views, "all")
    sources = len(scope.watched.sources or ()) if scope.source_ids is None else len(scope.source_ids)
    entries = state.inbox.entries(state.inbox.latest_of_each_source(among, 1 + 2 * count // max(sources, 1)))
    entries.sort(key=lambda entry: min(entry.date, entry.seen_at), reverse=True)
    return entry_rows(state, views, entries[:count])


def counts(state: ReadModel, views: Views, watched: Watched) -> Row:
    """The size of each view, and the unread items by class, folder and source."""
    unread = views.select("unread")
    ids = {source.key: source.id for source in state.sources.listings()}
    by_source = {name: count for key, count in state.inbox.count_by_source(unread).items() if (name := ids[key])}
    by_folder: Counter[str] = Counter()
    for source in watched.sources or ():
        by_folder[source.folder] += by_source.get(source.id, 0)
    with_skipped = views.with_skipped("unread")
    return {
        "views": {view: len(unread if view == "unread" else views.select(view)) for view in VIEWS},
        "classes": {
            name: with_skipped.intersection_cardinality(views.of_class(name))
            for name in watched.classes(state)
            if name != MODEL_DRIFT or name in state.news.classes()  # Few workspaces pin a model.
        },
        "folders": {name: count for name, count in by_folder.items() if name},
        "sources": by_source,
    }


def completeness(state: ReadModel, watched: Watched, source_ids: list[str] | None = None) -> Row:
    """Whether the inbox has all that these sources published lately, and up to when."""
    wanted = None if source_ids is None else set(source_ids)
    rows = [row for row in watched.rows(state) if wanted is None or row["id"] in wanted]
    left_out = reasons_in_words(rows, recently_not_covered(state, rows))
    lately = times.stamp(times.now() - timedelta(days=GAP_DAYS))
    source = state.sources.get(rows[0]["id"]) if source_ids and len(rows) == 1 else None
    return {
        "complete": bool(rows) and not left_out and not watched.trouble,
        "has_run": any(row["last_check"] for row in rows),
        "sources": len(rows),
        "covered": len(rows) - len(left_out),
        "until": min((row["last_success"] for row in rows if row["id"] not in left_out), default=None),
        "not_covered": [
            {"id": row["id"], "title": row["title"], "why": left_out[row["id"]], "detail": row["reason"]}
            for row in rows
            if row["id"] in left_out
        ],
        "settings_error": watched.trouble,
        "damped": state.versions.damped_since(lately, source.key if source else None),
    }
