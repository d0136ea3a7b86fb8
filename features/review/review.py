"""One review, from what the sources showed to its outcome, as plain data."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from watchline.events import times
from watchline.features.ranking import Ranker
from watchline.features.review.comparison import CANDIDATES, GAPS, UNDATED, Checkpoint, Lane, compare
from watchline.features.review.next_state import next_state
from watchline.features.review.selection import Pick, Selection, Wishes, select
from watchline.features.review.sightings import MergedItem, Observation, locator_of
from watchline.features.review.state import MonitorState
from watchline.text.masking import masked
from watchline.text.plurals import counted

Row = dict[str, Any]

NOT_RUN = "not run"
_CAPABILITIES = (
    "scheduling",
    "subscriptions",
    "downloads",
    "notifications",
    "collection changes",
    "downstream workflows",
    "external writes",
)
_NOVELTY = {
    "new": "published after its source's boundary",
    "late": "a late arrival: dated before its source's boundary, but never listed until now",
    "by key": "not in the checkpoint, though it has no sure date",
    "edited": "edited since the checkpoint",
    "held over": "held over from an earlier review by its limit",
}
_DORMANT = timedelta(days=365)
_EXCERPT_CHARS = 300
_FIGURE = re.compile(r"\d\s?(%|percent\b|times\b|x\b|×)|\b(study|survey) (finds|shows|says)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Terms:
    checkpoint: Checkpoint
    wishes: Wishes
    as_of: str
    is_as_of_given: bool = False
    latest_boundary: str = "9999"
    """What is not published yet cannot have been covered."""
    accepted: Collection[str] = ()
    max_age: float | None = None
    audience: str = "self"
    profile: str = "off"
    depth: str = "standard"
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Sources of the workspace that were not reviewed, each with the reason."""


@dataclass(frozen=True)
class Review:
    document: Row
    state: MonitorState
    """Where the checkpoint could not be used, it is only a proposed baseline."""


def review(observations: Sequence[Observation], terms: Terms, ranker: Ranker) -> Review:
    checkpoint = terms.checkpoint
    lanes = compare(
        observations, checkpoint, terms.as_of if terms.is_as_of_given else None, terms.accepted, terms.audience
    )
    selection = select(lanes, terms.wishes, ranker)
    state = next_state(checkpoint.state, lanes, selection, min(terms.as_of, terms.latest_boundary))
    limits = list(_limits(terms, lanes))
    has_gap = bool(checkpoint.error or _is_too_old(terms)) or not lanes or any(lane.coverage in GAPS for lane in lanes)
    if not checkpoint.error and any(lane.coverage == "baseline" for lane in lanes):
        outcome = "baseline-created"
    elif selection.queue:
        outcome = "ranked-change"
    else:
        outcome = "insufficient-coverage" if has_gap else "no-material-change"
    queue = [_queued(pick) for pick in selection.queue]
    document = {
        "outcome": outcome,
        "contract": {
            "sources": [lane.observation.source.id for lane in lanes],
            "interests": list(terms.wishes.interests),
            "profile": terms.profile,
            "profile_interests": list(terms.wishes.profile_interests),
            "audience": terms.audience,
            "exclusions": [one.rule for one in terms.wishes.exclusions],
            "limit": terms.wishes.limit,
            "as_of": terms.as_of,
            "as_of_basis": "given" if terms.is_as_of_given else "retrieval time",
            "depth": terms.depth,
            "ranking": selection.ranking,
            "confidence": "low" if checkpoint.error else "qualified" if has_gap or limits or terms.left_out else "high",
        },
        "checkpoint": {
            "kind": "state" if checkpoint.state or checkpoint.error else "date" if checkpoint.cutoff else "new",
            "locator": checkpoint.shown,
            "cutoff": checkpoint.state.as_of if checkpoint.state else checkpoint.cutoff,
            "prior_keys": len(checkpoint.state.items) if checkpoint.state else 0,
            "error": checkpoint.error,
            "limits": limits,
        },
        "coverage": [
            _covered(lane, mark.comparison_from, terms) for lane, mark in zip(lanes, state.sources, strict=False)
        ],
        "left_out": [{"id": name, "reason": reason} for name, reason in terms.left_out.items()],
        "queue": queue,
        "held_over": [_named(pick.item) for pick in selection.held_over],
        "excluded": [_named(item) | {"rule": rule, "reason": reason} for item, rule, reason in selection.excluded],
        "unmatched": len(selection.unmatched),
        "unmatched_items": [_named(pick.item) | {"excerpt": _excerpt(pick)} for pick in selection.unmatched],
        "duplicates": [_named(item) | {"originals": _originals(item)} for item in selection.duplicates],
        "unresolved": list(_unresolved(lanes, selection)),
        "handoffs": list(_handoffs(selection.queue, queue)),
        "state": None if checkpoint.error else state.document(),
        "proposed_baseline": state.document() if checkpoint.error else None,
        "capabilities": dict.fromkeys(("persistence", *_CAPABILITIES), NOT_RUN),
    }
    return Review(document, state)


def _is_too_old(terms: Terms) -> bool:
    state = terms.checkpoint.state
    return bool(
        state
        and terms.max_age
        and (times.parse(terms.as_of) - times.parse(state.as_of)).total_seconds() > terms.max_age
    )


def _limits(terms: Terms, lanes: Sequence[Lane]) -> Iterator[str]:
    checkpoint = terms.checkpoint
    if checkpoint.cutoff:
        yield "replay risk: a date has no keys, so an item that you have seen may be shown, and a backdated one is not"
    if not checkpoint.state:
        return
    if _is_too_old(terms):
        yield f"stale: the state is from {checkpoint.state.as_of}, older than --max-age allows"
    if behind := [lane.observation.source.id for lane in lanes if lane.coverage in ("truncated", "unavailable")]:
        yield f"stale for {len(behind)} of its sources, which cannot be read back to their boundaries"
    reviewed = {lane.mark.id for lane in lanes if lane.mark}
    if left := sum(mark.id not in reviewed for mark in checkpoint.state.sources):
        yield "scope drift: " + counted(
            left,
            "source of the state was not asked for; it was not read, and keeps its place",
            "sources of the state were not asked for; they were not read, and keep their place",
        )


def _covered(lane: Lane, next_boundary: str | None, terms: Terms) -> Row:
    observation, source = lane.observation, lane.observation.source
    replaced = lane.mark is not None and lane.mark.locator != locator_of(source)
    is_logged, last = not observation.is_fresh, observation.last_activity
    is_dormant = last and times.parse(terms.as_of) - times.parse(last) > _DORMANT
    return {
        "id": source.id,
        "title": source.title,
        "kind": source.kind,
        "locator": locator_of(source),
        "access": "available" if observation.is_available else "unavailable",
        "coverage": lane.coverage,
        "reason": lane.why or ("its address has changed since the checkpoint" if replaced else ""),
        "replaced": replaced,
        "read_from": "log" if is_logged else "source",
        "retrieved_at": observation.through if is_logged else None if terms.is_as_of_given else terms.as_of,
        "entries": len(lane.sightings),
        "newest": max(filter(None, (sighting.entry.published for sighting in lane.sightings)), default=None),
        "new": sum(novelty in CANDIDATES for novelty in lane.sightings.values()),
        "damped": 0 if terms.checkpoint.is_baseline else observation.damped,
        "dormant_since": last if is_dormant and observation.is_available else None,
        "boundary": lane.boundary,
        "next_boundary": next_boundary,
        "gap_since": lane.covered_through if lane.coverage in GAPS else None,
    }


def _named(item: MergedItem) -> Row:
    entry = item.first.entry
    return {"key": item.key, "title": entry.title, "link": masked(entry.link), "source": item.first.source.id}


def _originals(item: MergedItem) -> list[Row]:
    return [{"source": one.source.id, "title": one.entry.title, "link": one.locator} for one in item.sightings]


def _excerpt(pick: Pick) -> str | None:
    """What an edit says, which its title does not: a page's is always the same."""
    if not (version := next(iter(pick.versions), None)):
        return None
    if "edited" not in (pick.novelty, version.item.change) and version.item.title == pick.item.first.entry.title:
        return None
    text = version.changed or version.item.summary or version.item.title
    return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS].rstrip()}…"


def _queued(pick: Pick) -> Row:
    item, entry, relevance = pick.item, pick.item.first.entry, pick.relevance
    reasons = [*(relevance.reasons if relevance else ()), _NOVELTY[pick.novelty]]
    if pick.versions and (record := item.first.record) and pick.versions[0] in record.recent[:-1]:
        reasons.append("it has changed again since the version that matched")
    if len(carriers := {one.source.title for one in item.sightings}) > 1:
        reasons.append(f"carried by {', '.join(sorted(carriers))}")
    evidence = "link only" if pick.has_left else "title and summary" if entry.summary else "title only"
    limitations = [
        "it has left its feed, and a checkpoint keeps no titles" if pick.has_left else "the item itself was not opened"
    ]
    return _named(item) | {
        "source_title": item.first.source.title,
        "published": entry.published,
        "date_basis": "not stated" if not entry.published else "stated" if entry.zoned else "stated with no zone",
        **{name: value or None for name, value in asdict(item.details).items()},
        "evidence": evidence,
        "novelty": pick.novelty,
        "excerpt": _excerpt(pick),
        "interests": list(relevance.interests) if relevance else [],
        "reasons": reasons,
        "confidence": "low"
        if pick.has_left
        else relevance.confidence
        if relevance
        else "high"
        if item.first.date
        else "medium",
        "limitations": limitations,
        "originals": _originals(item),
    }


def _unresolved(lanes: Sequence[Lane], selection: Selection) -> Iterator[Row]:
    for item in selection.undated:
        yield {"kind": "date", **_named(item), "reason": f"{UNDATED}, so the next review compares it by key"}
    for lane in lanes:
        for row in (row for row in lane.departed() if row.reason == UNDATED):
            named = {"key": row.key, "title": row.locator, "link": row.locator, "source": lane.observation.source.id}
            yield {"kind": "date", **named, "reason": "it left its feed while still pending, and is now dropped"}
    for one, other, why in selection.similar:
        yield {"kind": "duplicate", **_named(one), "other": _named(other), "reason": f"{why}; both are kept"}


def _handoffs(picks: Sequence[Pick], queue: Sequence[Row]) -> Iterator[Row]:
    def handoff(to: str, purpose: str, rows: Sequence[Row]) -> Row:
        items = [{name: row[name] for name in ("key", "title", "link", "evidence")} for row in rows]
        return {
            "to": to,
            "status": NOT_RUN,
            "purpose": purpose,
            "items": items,
            "limitations": "chosen from what the feed states",
        }

    for pick, row in zip(picks, queue, strict=True):
        if row["format"] in ("video", "short"):
            yield handoff("sd-video-notes", "take notes on the video", [row])
        else:
            yield handoff("sd-capture", "keep the item", [row])
        if _FIGURE.search(pick.item.first.entry.title):
            yield handoff("sd-fact-check", "check the figure or finding in its title", [row])
    if len(queue) > 1:
        yield handoff("sd-brief", "sum up the top of the queue", queue[:10])
