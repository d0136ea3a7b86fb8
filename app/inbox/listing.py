"""A page of the inbox, the counts beside it, and whether it is complete."""

from collections import Counter
from datetime import timedelta

from pyroaring import BitMap

from watchline.app.inbox.ordering import ByInterest, Pin, RankedRows, order_named
from watchline.app.inbox.rows import entry_rows
from watchline.app.inbox.selection import Scope
from watchline.app.inbox.stories import Place, face_of, story_rows
from watchline.app.ops import Row
from watchline.app.ops.coverage import only_pushed
from watchline.app.ops.health import GAP_DAYS, Watched, recently_not_covered
from watchline.app.ops.stories import Classes
from watchline.app.ops.troubles import reasons_in_words
from watchline.events import times
from watchline.events.item_events import MODEL_DRIFT, SKIP
from watchline.events.triage import VIEWS
from watchline.projections.inbox.sets import bitmap
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel


def page(
    state: ReadModel,
    views: Views,
    scope: Scope,
    limit: int,
    before: int | None,
    after: int | None,
    *,
    by_story: bool = True,
) -> Row:
    """One page of a list. `before` and `after` are row keys, so that a page does not shift as items arrive.

    `by_story` makes each story one row, and `limit` a number of rows. The counts are still of items.
    """
    entries = scope.entries(views)
    order = _order_of(state, views, scope, entries)
    rows = RankedRows(state, views, entries, order, by_story=by_story)
    if order and order.has_changed:
        before = after = None
    if after is None:
        end = len(rows) if before is None else rows.count_up_to(before - 1)
    else:
        newer = rows.above(end := rows.count_up_to(after), limit)
        end = rows.count_up_to(newer[-1].key) if newer else end
    found = rows.below(end, limit + 1)
    shown, above = found[:limit], rows.above(end, limit + 1)
    start = rows.count_up_to(found[limit].key) if found[limit:] else 0
    items = (
        story_rows(state, views, Classes(views, scope.watched.classes(state)), shown)
        if by_story
        else entry_rows(state, views, state.inbox.entries([place.position for place in shown]))
    )
    return {
        "total": len(entries),
        "shown": sum(len(place.listed) for place in shown),
        "items": [item | {"reason": rows.reason(place)} for item, place in zip(items, shown, strict=True)],
        "order": str(order.pin) if order else "newest",
        "order_in_words": order.in_words(entries, len(rows.fitting)) if order else None,
        "offset": rows.items_from(end),
        "last": rows.items_from(start),
        "follows_first": len(above) <= limit,
        "before": rows.key_at(start) if start and shown else None,
        "after": (shown[0].key if shown else above[0].key - 1) if above else None,
        "skipped": len(scope.entries(views, classes=[SKIP])) if scope.hides_skipped else 0,
        "muted": len(scope.muted_left_out(views)),
        "notes": list(scope.query.notes) if scope.query else [],
        "through": state.log.position,
    }


def _order_of(state: ReadModel, views: Views, scope: Scope, entries: BitMap) -> ByInterest | None:
    if (order := order_named(scope.selection.order)) == "newest":
        return None
    return ByInterest(state, views, scope.watched.workspace.root, entries, order if isinstance(order, Pin) else None)


def neighbours(state: ReadModel, views: Views, scope: Scope, item: Row, began: int) -> Row:
    """The ids of the rows above and below this item's story in a list. The item may have left the list.

    Reading an item takes it out of the list, so items read or done since the position `began` still count as
    neighbours. `still_listed` is the row to return to in the list as it is now: the story's own if that is still
    listed, or else the next one down.
    """
    listed, classes = scope.entries(views), Classes(views, scope.watched.classes(state))
    walked = listed | (state.inbox.finished_since(views.person, began) & scope.entries(views, "all"))
    own = views.entries_of(bitmap(state.stories.members([item["id"]]).get(item["id"], ())))
    order = _order_of(state, views, scope, listed)
    rows = RankedRows(state, views, walked | bitmap([item["position"]]), order)
    key = next((row.key for row in rows.fitting if item["position"] in row.whole), None)
    key = key or max([item["position"], *(own & walked)])

    def first(found: list[Place]) -> int | None:
        return face_of(state, classes, found[0].listed).id if found else None

    others = rows.among(walked - own if own else walked - bitmap([item["position"]]))
    rest = rows.among(listed - bitmap([item["position"]]))
    return {
        "newer": first(others.above(others.count_up_to(key), 1)),
        "older": first(others.below(others.count_up_to(key - 1), 1)),
        "still_listed": first(rest.below(rest.count_up_to(key), 1)),
        "row": face_of(state, classes, own & walked).id if own & walked else item["id"],
    }


def latest(state: ReadModel, views: Views, scope: Scope, count: int) -> list[Row]:
    """Each source's last few items, by date. Baselines arrive source by source, so log order would show one source."""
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
    with_skipped = views.select("unread", with_skipped=True)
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
    pushed = only_pushed(left_out)
    lately = times.stamp(times.now() - timedelta(days=GAP_DAYS))
    source = state.sources.get(rows[0]["id"]) if source_ids and len(rows) == 1 else None
    return {
        "complete": bool(rows) and not left_out and not watched.trouble,
        "has_run": any(row["last_check"] for row in rows),
        "sources": len(rows),
        "covered": len(rows) - len(left_out),
        "until": min((row["last_success"] for row in rows if row["id"] not in left_out), default=None),
        "not_covered": [
            {
                "id": row["id"],
                "title": row["title"],
                "why": left_out[row["id"]],
                "detail": "" if row["paused_at"] else row["reason"],
            }
            for row in sorted(rows, key=lambda row: bool(row["paused_at"]))
            if row["id"] in left_out and row["id"] not in pushed
        ],
        "pushed": [{"id": row["id"], "title": row["title"]} for row in rows if row["id"] in pushed],
        "settings_error": watched.trouble,
        "damped": state.versions.damped_since(lately, source.key if source else None),
    }
