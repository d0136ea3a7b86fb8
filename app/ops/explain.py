"""The data for `explain`: an item's versions, and how each was classified, reported and delivered."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from watchline import plugins
from watchline.app.ops import Row
from watchline.app.ops.actions import action_row
from watchline.app.ops.coverage import coverage_of
from watchline.app.ops.deliveries import deliveries_of
from watchline.app.ops.health import Watched, source_named
from watchline.app.ops.lookup import find_items, likely_sources
from watchline.app.ops.stories import story_of
from watchline.consumers.classifier.reasons import candidate_reason, reason_in_words
from watchline.consumers.delivery.digest import is_in_digest
from watchline.events import kfm
from watchline.events.envelope import Event
from watchline.events.erasures import is_erased
from watchline.events.errors import UsageError
from watchline.events.item_events import SKIP, ItemClassified, ItemSeen, ItemsRekeyed
from watchline.events.versions import Version
from watchline.events.word_diff import diff_of
from watchline.projections.erasures import Erasures
from watchline.projections.lookup import LookupIndex
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.text.headings import heading
from watchline.text.masking import masked


def item_history(state: ReadModel, source: SourceState, item_id: str, shown: slice = slice(None)) -> Row:
    surfaced = state.versions.surfaced(source, item_id)
    versions, count = state.versions.shown(source.key, item_id, shown)
    latest = state.versions.past(source.key, item_id, 1).recent[-1].item
    moves, damped = [], []
    for event in state.items.events(source, item_id):
        if isinstance(event.payload, ItemsRekeyed):
            moves += [
                {"at": event.timestamp, **one.model_dump()} for one in event.payload.items if one.item_id == item_id
            ]
        else:
            damped.append(event.timestamp)
    keys = dict.fromkeys(kfm.item_key(version.payload) for version in surfaced)
    candidate = next(filter(None, (_candidate(state, key) for key in keys)), None)
    erasure = Erasures(state.log).latest(source.key).get(item_id) if is_erased(item_id) else None
    item: Row = {
        "id": state.items.stable_id(surfaced[0].position),
        "source_id": source.id or latest.source_id,
        "source": source.title,
        "item_id": item_id,
        "title": latest.title,
        "heading": heading(latest.title, latest.summary, masked(latest.link)),
        "link": state.items.present_link(source.key, item_id) or latest.link,
        "published": latest.published,
        "author": latest.author,
        "versions": [
            _version(state, version, before, surfaced)
            for before, version in zip([None, *versions], versions, strict=False)
        ],
        "version_count": count,
        "erased": erasure and {"at": erasure.timestamp, "by": erasure.payload.by, "position": erasure.position},
        "rekeyed": moves,
        "damped": {"changes": len(damped), "first": damped[0], "last": damped[-1]} if damped else None,
        "kfm_candidate": candidate,
    }
    uses = (use for find in plugins.declared("history", "USES") for use in find(state, item))
    return item | {"uses": [use | _when_and_where(state, use["position"]) for use in uses]}


def _when_and_where(state: ReadModel, position: int) -> Row:
    return {"at": state.log.event_at(position).timestamp, "deliveries": deliveries_of(state, position)}


def _candidate(state: ReadModel, key: str) -> Row | None:
    if not (position := state.work.candidate(key)):
        return None
    why = ""
    if seen := state.log.event_of(ItemSeen, state.work.candidate_cause(key)):
        results = (one.payload for one in state.work.results(seen.position))
        classified = next((one for one in results if isinstance(one, ItemClassified)), None)
        why = reason_in_words(candidate_reason(seen.payload, classified), seen.payload)
    return {"position": position, "reason_in_words": why, "deliveries": deliveries_of(state, position)}


def _version(state: ReadModel, version: Version, before: Version | None, surfaced: Sequence[Event[ItemSeen]]) -> Row:
    """Describe one version. If a restless edit has settled, the diff is against the last surfaced version."""
    item, results = version.item, state.work.results(version.position)
    diff = diff_of(before.item, item) if before else None
    if settled := bool(before and before.reason == "restless" and version.label == "edited" and diff is None):
        diff = diff_of(
            surfaced[bisect_left(surfaced, version.position, key=lambda one: one.position) - 1].payload, item
        )
    row: Row = {
        "position": version.position,
        "seen_at": version.timestamp,
        "change": version.label,
        "reason": version.reason,
        **item.model_dump(include={"check_id", "hash", "title", "published", "author", "enclosures", "references"}),
        "summary": item.whole_summary,
        "content": item.content_text if item.content_hash else None,
        "html": item.content_html,
        "article_problem": item.article_problem,
        "muted": item.muted and version.label in ("new", "edited", "backlog"),
        "diff": diff,
        "settled": settled,
        **dict.fromkeys(("classification", "rationale", "rationale_in_words", "report")),
        "deliveries": deliveries_of(state, version.position),
        "parked": [work.error for work in state.work.parked() if work[:2] == ("classifier", version.position)],
    }
    for result in results:
        if isinstance(result.payload, ItemClassified):
            row |= result.payload.model_dump(include={"classification", "rationale"})
            row["rationale_in_words"] = reason_in_words(result.payload.rationale, item)
            row["deliveries"] += [*deliveries_of(state, result.position), *_routed(state, result.position)]
            if report := state.reports.holding(result.position):
                row["report"] = report[0]
                if result.payload.classification != SKIP and not result.payload.muted:
                    routes = state.work.routes()
                    row["deliveries"] += (
                        one | {"digest": True}
                        for one in deliveries_of(state, report[1])
                        if one["route"] not in routes
                        or is_in_digest(routes[one["route"]].filter, result.payload, state)
                    )
    return row


def _routed(state: ReadModel, position: int) -> Iterator[Row]:
    """Yield the digest deliveries of the item classified at this position, and the routes it was held back from."""
    for route in state.routing.last_digests():
        if digest := state.routing.digest_with(route, position):
            yield from (one | {"digest": True} for one in deliveries_of(state, digest) if one["route"] == route)
    for held in state.routing.holding(position):
        detail = "it was told the same story"
        if told := state.log.event_of(ItemClassified, held.told):
            item, source = state.items.stable_id(told.payload.cause), told.payload.source_id
            detail += f" as item {item}, from {source}"
        at = state.log.event_at(held.position).timestamp
        yield {"route": held.route, "state": "held", "at": at, "detail": detail}


def explanation(
    state: ReadModel, watched: Watched, typed: str, source: str | None, limit: int, index: LookupIndex
) -> Row:
    """Return the matching items. If there are none, return the coverage of the sources that might have had one."""
    if not (query := masked(typed.encode(errors="replace").decode().strip())):
        raise UsageError("give a link, an id or some words of a title")
    rows = watched.rows(state, removed=True)
    named = [source_named(rows, source)] if source else []
    source_id = named[0]["id"] if named else None
    sources = {one.key: one for one in state.sources.all() if source_id in (None, one.id)}
    matches = [(key, item_id) for key, item_id in find_items(state, query, source_id, index) if key in sources]
    items = [item_history(state, sources[key], item_id) for key, item_id in matches[:limit]]
    for item in items:
        item["actions"] = [action_row(action) for action in state.inbox.actions_on(item["id"])]
        item["story"] = story_of(state, item["id"])
    likely = [] if items else named or likely_sources(state, rows, query)
    return {
        "query": query,
        "matches": len(matches),
        "items": items,
        "source_known": bool(items or likely),
        "coverage": [] if items else [coverage_of(state, row) for row in likely or rows],
    }
