"""What is new: classified items as plain data."""

from collections.abc import Sequence
from dataclasses import replace

from watchline.app.ops import Row, health
from watchline.app.ops.bookmarks import bookmark_at, position_of
from watchline.app.queries.arriving import ArrivingItems
from watchline.app.queries.query import And, Filter, Query
from watchline.events import times
from watchline.events.item_events import SKIP, ItemSeen
from watchline.events.source_events import CoverageGap
from watchline.projections.inbox.sets import MUTED, union
from watchline.projections.news import Classified
from watchline.projections.read_model import ReadModel
from watchline.text.headings import cut, heading
from watchline.text.masking import masked

SCANNED = 2000
"""One call tries a query on this many items at most, so that it is quick however little matches."""


def news_rows(state: ReadModel, found: Sequence[Classified], summary_chars: int) -> list[Row]:
    rows = []
    for event, key in found:
        item, source = event.payload, state.sources.keyed(key)
        seen = state.log.event_of(ItemSeen, item.cause)
        summary = seen.payload.summary if seen else ""
        title = state.versions.title_as_reread(key, item.item_id, item.title) if seen else item.title
        rows.append(
            {
                "id": state.items.stable_id(item.cause),
                "position": event.position,
                "classified_at": event.timestamp,
                **item.model_dump(exclude={"hash", "first_words"}),
                "title": title,
                "heading": heading(title, summary, masked(item.link)),
                "link": state.items.present_link(key, item.item_id) or item.link,
                "source_id": (source and source.id) or item.source_id,
                "source": (source and source.title) or item.source_id,
                "summary": cut(summary, summary_chars),
            }
        )
    return rows


def news_after(
    state: ReadModel,
    watched: health.Watched,
    after: int | str,
    limit: int,
    classification: str,
    source: str,
    summary_chars: int,
    query: Query | None,
    person: str,
) -> Row:
    """Return the items after a bookmark or position, oldest first, and each reason why some may be missing."""
    start = position_of(state, after)
    rows = watched.chosen(state, source)
    known = source and state.sources.get(rows[0]["id"])
    classes, name = watched.classes(state), watched.class_named(state, classification)
    wanted = [name] if name else [one for one in classes if query or one != SKIP]
    key = (known.key if known else 0) if source else None
    count = limit if query is None else SCANNED
    found = state.news.classified(wanted, start + 1, state.log.position, count + 1, key, oldest_first=True)
    reached = found[count - 1].event.position if len(found) > count else state.log.position
    has_more, found = len(found) > count, found[:count]
    if query:
        found = _matching(state, watched, found, query, person, with_skipped=bool(name) or query.asks_for_skipped)
        if len(found) > limit:
            has_more, reached = True, found[limit - 1].event.position
    gaps = (
        one.payload for one in state.log.events(CoverageGap, start + 1, reached) if not state.holes.is_recovered(one)
    )
    return {
        "items": news_rows(state, found[:limit], summary_chars),
        "muted": _muted_between(state, key, start + 1, reached),
        "possible_gaps": [
            one.model_dump(exclude={"version", "found_at"})
            for one in gaps
            if not source or one.source_id == rows[0]["id"]
        ],
        "failing_sources": {row["id"]: row["reason"] for row in rows if row["state"] in ("failing", "stalled")},
        "not_covered": health.recently_not_covered(state, rows),
        "warnings": [*health.trouble_in(state, watched, rows), *(query.notes if query else ())],
        "position": reached,
        "bookmark": bookmark_at(state, reached),
        "has_more": has_more,
    }


def _muted_between(state: ReadModel, source: int | None, first: int, last: int) -> int:
    views = state.inbox.views("", "")
    muted = views.sets[MUTED] if source is None else views.sets[MUTED] & views.of_sources([source])
    return muted.range_cardinality(first, last + 1)


def _matching(
    state: ReadModel,
    watched: health.Watched,
    found: Sequence[Classified],
    query: Query,
    person: str,
    *,
    with_skipped: bool,
) -> list[Classified]:
    """Return the items that match the query, judging each version as a route would."""
    if not with_skipped:
        query = replace(query, root=And((query.root, Filter("class", SKIP, negated=True))))
    causes = [one.event.payload.cause for one in found]
    [reasons] = ArrivingItems(state, watched.sources or (), causes, person, times.stamp(times.now())).matches([query])
    matched = union(reasons.values())
    return [one for one in found if one.event.payload.cause in matched]
