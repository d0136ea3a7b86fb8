"""Builds a review's result from the observations of its sources, in the form that `--json` prints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta

from watchline.app.ops import Row
from watchline.events import times
from watchline.events.entries import Entry
from watchline.features.ranking import Ranker
from watchline.features.review.comparison import CANDIDATES, GAPS, UNDATED, Comparison, compare
from watchline.features.review.next_state import next_state
from watchline.features.review.options import ReviewOptions
from watchline.features.review.selection import Pick, Shortlist, select
from watchline.features.review.sightings import MergedItem, Observation, locator_of
from watchline.text.headings import heading
from watchline.text.masking import masked
from watchline.text.plurals import counted

NOT_RUN = "not run"
_CAPABILITIES = (
    "persistence",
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


def review_of(observations: Sequence[Observation], options: ReviewOptions, ranker: Ranker) -> Row:
    checkpoint = options.checkpoint
    comparisons = compare(observations, options)
    selection = select(comparisons, options, ranker)
    state = next_state(checkpoint.state, comparisons, selection, options.latest_boundary)
    limits = list(_limits(options, comparisons))
    has_gap = (
        bool(checkpoint.error or _is_too_old(options))
        or not comparisons
        or any(comparison.coverage in GAPS for comparison in comparisons)
    )
    if not checkpoint.error and any(comparison.coverage == "baseline" for comparison in comparisons):
        outcome = "baseline-created"
    elif selection.queue:
        outcome = "ranked-change"
    else:
        outcome = "insufficient-coverage" if has_gap else "no-material-change"
    queue = [_queued(pick) for pick in selection.queue]
    return {
        "outcome": outcome,
        "contract": {
            "sources": [comparison.observation.source.id for comparison in comparisons],
            "interests": list(options.interests),
            "profile": options.profile,
            "profile_interests": list(options.profile_interests),
            "audience": options.audience,
            "exclusions": [one.rule for one in options.exclusions],
            "limit": options.limit,
            "as_of": options.as_of,
            "as_of_basis": "given" if options.is_as_of_given else "retrieval time",
            "depth": options.depth,
            "ranking": selection.ranking,
            "confidence": "low"
            if checkpoint.error
            else "qualified"
            if has_gap or limits or options.left_out
            else "high",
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
            _covered(comparison, mark.comparison_from, options)
            for comparison, mark in zip(comparisons, state.sources, strict=False)
        ],
        "left_out": [{"id": name, "reason": reason} for name, reason in options.left_out.items()],
        "queue": queue,
        "held_over": [_named(pick.item) for pick in selection.held_over],
        "excluded": [_named(item) | {"rule": rule, "reason": reason} for item, rule, reason in selection.excluded],
        "unmatched": len(selection.unmatched),
        "unmatched_items": [_named(pick.item) | {"excerpt": _excerpt(pick)} for pick in selection.unmatched],
        "duplicates": [_named(item) | {"originals": _originals(item)} for item in selection.duplicates],
        "unresolved": list(_unresolved(comparisons, selection)),
        "handoffs": list(_handoffs(queue)),
        "state": None if checkpoint.error else state.document(),
        "proposed_baseline": state.document() if checkpoint.error else None,
        "capabilities": dict.fromkeys(_CAPABILITIES, NOT_RUN),
    }


def _is_too_old(options: ReviewOptions) -> bool:
    state = options.checkpoint.state
    if not state or not options.max_age:
        return False
    return (times.parse(options.as_of) - times.parse(state.as_of)).total_seconds() > options.max_age


def _limits(options: ReviewOptions, comparisons: Sequence[Comparison]) -> Iterator[str]:
    checkpoint = options.checkpoint
    if checkpoint.cutoff:
        yield "replay risk: a date has no keys, so an item that you have seen may be shown, and a backdated one is not"
    if not checkpoint.state:
        return
    if _is_too_old(options):
        yield f"stale: the state is from {checkpoint.state.as_of}, older than --max-age allows"
    if behind := [
        comparison.observation.source.id
        for comparison in comparisons
        if comparison.coverage in ("truncated", "unavailable")
    ]:
        yield f"stale for {len(behind)} of its sources, which cannot be read back to their boundaries"
    reviewed = {comparison.mark.id for comparison in comparisons if comparison.mark}
    if left := sum(mark.id not in reviewed for mark in checkpoint.state.sources):
        yield "scope drift: " + counted(
            left,
            "source of the state was not asked for; it was not read, and keeps its place",
            "sources of the state were not asked for; they were not read, and keep their place",
        )


def _covered(comparison: Comparison, next_boundary: str | None, options: ReviewOptions) -> Row:
    observation, source = comparison.observation, comparison.observation.source
    replaced = comparison.mark is not None and comparison.mark.locator != locator_of(source)
    is_logged, last = not observation.is_fresh, observation.last_activity
    is_dormant = last and times.parse(options.as_of) - times.parse(last) > _DORMANT
    return {
        "id": source.id,
        "title": source.title,
        "kind": source.kind,
        "locator": locator_of(source),
        "access": "available" if observation.is_available else "unavailable",
        "coverage": comparison.coverage,
        "reason": comparison.why or ("its address has changed since the checkpoint" if replaced else ""),
        "replaced": replaced,
        "read_from": "log" if is_logged else "source",
        "retrieved_at": observation.through if is_logged else None if options.is_as_of_given else options.as_of,
        "entries": len(comparison.sightings),
        "newest": max(filter(None, (sighting.entry.published for sighting in comparison.sightings)), default=None),
        "new": sum(novelty in CANDIDATES for novelty in comparison.sightings.values()),
        "damped": 0 if options.checkpoint.is_baseline else observation.damped,
        "dormant_since": last if is_dormant and observation.is_available else None,
        "boundary": comparison.boundary,
        "next_boundary": next_boundary,
        "gap_since": comparison.covered_through if comparison.coverage in GAPS else None,
    }


def _titles(entry: Entry) -> Row:
    return {"title": entry.title} | ({} if entry.title else {"heading": heading("", entry.summary)})


def _named(item: MergedItem) -> Row:
    entry = item.first.entry
    return {"key": item.key, **_titles(entry), "link": masked(entry.link), "source": item.first.source.id}


def _originals(item: MergedItem) -> list[Row]:
    return [{"source": one.source.id, **_titles(one.entry), "link": one.locator} for one in item.sightings]


def _excerpt(pick: Pick) -> str | None:
    """The changed text of an edited item, or None. The title does not show an edit, since a page keeps its title."""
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
    if pick.has_left:
        evidence, confidence, limitation = "link only", "low", "it has left its feed, and a checkpoint keeps no titles"
    else:
        evidence = "title and summary" if entry.summary else "title only"
        confidence = relevance.confidence if relevance else "high" if item.first.date else "medium"
        limitation = "the item itself was not opened"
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
        "confidence": confidence,
        "limitations": [limitation],
        "originals": _originals(item),
    }


def _unresolved(comparisons: Sequence[Comparison], selection: Shortlist) -> Iterator[Row]:
    for item in selection.undated:
        yield {"kind": "date", **_named(item), "reason": f"{UNDATED}, so the next review compares it by key"}
    for comparison in comparisons:
        for row in (row for row in comparison.departed() if row.reason == UNDATED):
            named = {
                "key": row.key,
                "title": row.locator,
                "link": row.locator,
                "source": comparison.observation.source.id,
            }
            yield {"kind": "date", **named, "reason": "it left its feed while still pending, and is now dropped"}
    for one, other, why in selection.similar:
        yield {"kind": "duplicate", **_named(one), "other": _named(other), "reason": f"{why}; both are kept"}


def _handoffs(queue: Sequence[Row]) -> Iterator[Row]:
    """Proposals of what other tools could do next with the queued items."""

    def handoff(to: str, purpose: str, rows: Sequence[Row]) -> Row:
        items = [{name: row[name] for name in ("key", "title", "link", "evidence")} for row in rows]
        return {
            "to": to,
            "status": NOT_RUN,
            "purpose": purpose,
            "items": items,
            "limitations": "chosen from what the feed states",
        }

    for row in queue:
        if row["format"] in ("video", "short"):
            yield handoff("sd-video-notes", "take notes on the video", [row])
        else:
            yield handoff("sd-capture", "keep the item", [row])
        if _FIGURE.search(row["title"]):
            yield handoff("sd-fact-check", "check the figure or finding in its title", [row])
    if len(queue) > 1:
        yield handoff("sd-brief", "sum up the top of the queue", queue[:10])
