"""Deciding whether a source is covered. Every command, page, report, review and exit code relies on this module."""

from collections.abc import Mapping, Sequence

from watchline.app.ops import Row
from watchline.consumers.recorder.contract import STALL_SECONDS
from watchline.events import times
from watchline.events.source_events import PAUSED
from watchline.projections.read_model import ReadModel
from watchline.projections.spans import TimeSpan, spans
from watchline.text.plurals import first_few

UNWELL = ("failing", "stalled", "overdue")
"""The states of a source that is not being read, and needs a person."""
GAP, SKIPPED, BEHIND, BEST_EFFORT = "possible gap", "skipped by --refresh", "behind", "best effort"
NOT_WATCHED, RESUMED, PUSHED = "not watched yet", "not read since its pause", "pushed"
DAMAGED_LOG = "log needs repair"
_NAMED_AT_MOST = 20


def not_covered(
    state: ReadModel, rows: Sequence[Row], since: str = "", until: str = "", *, or_found: bool = True
) -> dict[str, list[str]]:
    """Return the sources that are not covered in this period, with the reasons. The rest are, up to their last check.

    `rows` are from `source_row`. A failure or pause does not count if the next check caught up. With `or_found`, an
    earlier gap counts if it was found in this period, since otherwise no digest might ever report it.
    """
    now = times.stamp(times.now())
    until = min(until or now, now)
    found = {row["id"]: _shortfalls(row, until) for row in rows}
    # A hole that is dated in the future really happened before now, so a period that ends now has no upper bound.
    for name, hole in sorted(
        state.holes.missed(list(found), since, until if until < now else "9999", or_found=or_found)
    ):
        found[name].append(GAP if hole == "gap" else SKIPPED)
    # A lost line may have been an item of any source, whose cursor has moved on. Only a repair can tell which.
    for reasons in found.values() if state.log.damage() else ():
        reasons.append(DAMAGED_LOG)
    # Paused sources go last: lists of sources are truncated, and a deliberate pause must not crowd out a failure.
    return {name: found[name] for name in sorted(found, key=lambda name: PAUSED in found[name]) if found[name]}


def only_pushed(left_out: Mapping[str, list[str]]) -> set[str]:
    """Return the push sources to list with no warning. They are never covered, so it would drown real warnings."""
    return {name for name, reasons in left_out.items() if reasons == [PUSHED]}


def _shortfalls(row: Row, until: str) -> list[str]:
    if row.get("push"):
        return [row["state"] if row["state"] == PAUSED else PUSHED]
    reached = row["last_success"]
    is_unread = not reached or reached < until or until >= (row["last_check"] or "")
    if is_unread and row["state"] in (*UNWELL, PAUSED, "removed"):
        return [row["state"]]
    if is_unread and row["resumed_at"]:
        return [RESUMED]
    if not reached or not row["watched_since"] or row["watched_since"] > until:
        return [NOT_WATCHED]
    if (times.parse(min(until, row["last_check"] or until)) - times.parse(reached)).total_seconds() > STALL_SECONDS:
        return [BEHIND]
    return [BEST_EFFORT] if row.get("best_effort") else []


def coverage_of(state: ReadModel, row: Row, since: str = "", until: str = "", *, limit: int = -1) -> Row:
    """Return whether a source is covered, and its spans. The time before the latest `limit` holes is `unread`."""
    now = times.stamp(times.now())
    reasons = not_covered(state, [row], since, until, or_found=False).get(row["id"], [])
    until, holes, found = until or now, state.holes.since(row["id"], since, limit), []
    known_since = since
    if len(holes) == limit:
        known_since = min(holes.pop().end, now)
        found.append(TimeSpan(since, known_since, "unread", f"`watchline coverage {row['id']}` lists every span"))
    if row["watched_since"]:
        for span in spans(holes, row["watched_since"], None if row.get("push") else row["last_success"], now):
            if row.get("push"):
                why = "nothing was taken" if span.state == PAUSED else "Watchline has only what it was sent"
                found.append(span._replace(reason=why))
            elif span.state not in ("covered", "unchecked"):
                began = f"; it began at {times.whole_seconds(span.start)}" if span.start < since else ""
                found.append(span._replace(reason=span.reason + began))
            elif span.end >= known_since:
                doubt = BEST_EFFORT if span.state == "covered" and row.get("best_effort") else ""
                found.append(span._replace(start=max(span.start, known_since), reason=doubt))
    return {
        "source_id": row["id"],
        "state": row["state"],
        "push": bool(row.get("push")),
        "covered": not reasons,
        "not_covered": reasons,
        "watched_since": row["watched_since"],
        "last_success": row["last_success"],
        "spans": [
            {"from": max(span.start, since), "to": min(span.end, until), "state": span.state, "reason": span.reason}
            for span in found
            if span.end >= since and span.start <= until
        ],
    }


def with_holes(coverages: Sequence[Row]) -> list[Row]:
    """The results of `coverage_of` that are not covered, or that have failed or been paused at some time."""
    unread = ("failed", PAUSED)
    return [one for one in coverages if not one["covered"] or any(span["state"] in unread for span in one["spans"])]


def named(left_out: Mapping[str, Sequence[str]]) -> str:
    """Format the sources and their reasons, as in `a (failing), b (possible gap)`."""
    names = [f"{name} ({', '.join(reasons)})" for name, reasons in left_out.items()]
    return first_few(names, _NAMED_AT_MOST)
