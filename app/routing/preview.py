"""What a route would have been sent lately, by the router's own decisions. Nothing is recorded or sent."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from watchline.app.config.settings import Configuration
from watchline.app.ops import Row
from watchline.app.routing.arrivals import Arrival, Choice, arrivals_between
from watchline.app.routing.decisions import Decisions
from watchline.app.routing.duplicates import Told
from watchline.app.routing.pacing import QUIET_SECONDS
from watchline.consumers.delivery.routes import ITEM, REPORT, Route
from watchline.events import times
from watchline.events.alerts import Alerts, DigestMade
from watchline.events.custom import ANY_CUSTOM, CUSTOM, is_custom
from watchline.events.envelope import indexed_type
from watchline.events.item_events import ItemClassified
from watchline.events.registry import payloads
from watchline.events.report_events import ReportPublished
from watchline.events.routing import chosen_as
from watchline.projections.read_model import ReadModel
from watchline.projections.routing import Stretch
from watchline.system.cron import fire_times, zone_named
from watchline.text.headings import heading
from watchline.text.masking import masked
from watchline.text.plurals import counted

DAYS = 30
_ITEMS_SHOWN = 5
"""How many items the preview shows of each digest or summary."""


def preview(
    state: ReadModel, root: Path, config: Configuration, route: Route, shown: int, most_items: int | None = None
) -> Row:
    """The totals, and the latest `shown` messages. With `most_items`, it may go back less far than `DAYS`."""
    now = times.stamp(times.now())
    since = times.stamp(times.parse(now) - timedelta(days=DAYS))
    first = state.news.first_classified_from(since)
    if is_cut := most_items is not None and state.log.count_after(first - 1, ITEM, most_items + 1) > most_items:
        *_, oldest = state.log.latest(ItemClassified, most_items or 0)
        first, since = oldest.position, oldest.timestamp
    arrivals = arrivals_between(state, first, state.log.position)
    decisions = Decisions(state, root, config, arrivals, now)
    [choice] = decisions.choices([route], {route.name: [Stretch(first, state.log.position)]})
    if ITEM not in route.events and not route.has_digests:
        choice = Choice([], {}, 0)
    is_digested = route.has_digests and not route.has_alerts
    batches = _digest_batches(state, route, choice, since, now) if is_digested else _alert_batches(choice)
    told: Told = {}
    messages, held = [*_other_events(state, route, since), *_custom_events(state, route, since)], 0
    for at, batch in batches:
        part = choice._replace(arrivals=batch)
        made = (
            decisions.digest(route, part, told, "schedule", since)
            if is_digested
            else decisions.alerts(route, part, told)
        )
        held += len(made.held)
        if isinstance(made, DigestMade):
            unnamed = made.first_causes(len(made.stories)) - made.first_causes(route.stories_named)
            told = (
                {first: [one for one in group if one.position not in unnamed] for first, group in told.items()}
                if unnamed
                else told
            )
        messages += _messages(made, at)
    messages.sort(key=lambda message: (message["at"] or "9", message["causes"][:1]), reverse=True)
    return {
        "since": since,
        "is_cut": is_cut,
        "arrived": len(arrivals),
        "matched": len(choice.arrivals),
        "held": held,
        "skipped": choice.skipped,
        "muted": choice.muted,
        "total": len(messages),
        "messages": [_with_items(state, message) for message in messages[:shown]],
    }


def in_words(found: Row) -> list[str]:
    """The totals of a preview, as sentences."""
    span = f"Since {found['since'][:16].replace('T', ' ')} UTC" if found["is_cut"] else f"In the last {DAYS} days"
    messages, arrived = counted(found["total"], "message", commas=True), found["arrived"]
    lines = [f"{span} it would have been sent {messages}, for {found['matched']:,} of {arrived:,} new items and edits."]
    if len(found["messages"]) < found["total"]:
        lines.append(f"The latest {len(found['messages']):,} are listed.")
    if found["held"]:
        lines.append(
            f"{counted(found['held'], 'item', commas=True)} would have been held back, as a story told before."
        )
    if found["skipped"]:
        lines.append(f"The rules skipped {found['skipped']:,} more.")
    if found["muted"]:
        lines.append(f"{found['muted']:,} more came while their sources were muted.")
    if not arrived:
        lines.append("Nothing new has been recorded in that time, and a source's baseline is never sent.")
    return lines


def _alert_batches(choice: Choice) -> Iterator[tuple[str | None, list[Arrival]]]:
    """Group the items into the batches that the router would have seen: a pause between items starts a new batch."""
    found, quiet = choice.arrivals, timedelta(seconds=QUIET_SECONDS)
    starts = [n for n, one in enumerate(found) if not n or times.parse(one.at) - times.parse(found[n - 1].at) >= quiet]
    return ((found[end - 1].at, found[start:end]) for start, end in pairwise([*starts, len(found)]))


def _digest_batches(
    state: ReadModel, route: Route, choice: Choice, since: str, now: str
) -> Iterator[tuple[str | None, list[Arrival]]]:
    """Group the items by the time of their digest. The items for the next digest have None as their time."""
    due: list[str] = []
    if route.digest:
        fired = fire_times(route.digest, zone_named(route.tz), times.micros(since), times.micros(now), DAYS * 1440)
        due += map(times.from_micros, fired)
    if REPORT in route.routed_events and choice.arrivals:
        due += (event.timestamp for event in state.log.events(ReportPublished, choice.arrivals[0].position))
    due.sort()
    batches: dict[str | None, list[Arrival]] = {}
    for one in choice.arrivals:
        following = bisect_left(due, one.at)
        batches.setdefault(due[following] if following < len(due) else None, []).append(one)
    return iter(batches.items())


def _messages(made: Alerts | DigestMade, at: str | None) -> Iterator[Row]:
    if isinstance(made, Alerts):
        for reason, causes in made.by_reason.items():
            yield from (_message(at, "alert", [cause], 1, reason) for cause in causes)
    elif made.stories:
        kind = "summary" if made.occasion == "burst" else "digest"
        yield _message(at, kind, [story[0] for story in made.stories[:_ITEMS_SHOWN]], len(made.stories))


def _other_events(state: ReadModel, route: Route, since: str) -> Iterator[Row]:
    chosen = route.filter
    for kind in payloads().values():
        if kind is not ItemClassified and not set(chosen.events).isdisjoint(kind.route_names):
            for event in state.log.latest(kind, state.log.position):
                if event.timestamp < since:
                    break
                if name := chosen_as(chosen, event.payload):
                    yield _message(event.timestamp, name, [], 0, event.payload.about_source() or "")


def _custom_events(state: ReadModel, route: Route, since: str) -> Iterator[Row]:
    """Yield a message per custom event. Their times may be in any form or order; an unreadable one is skipped."""
    chosen = route.filter
    for name in [ANY_CUSTOM] if ANY_CUSTOM in chosen.events else set(filter(is_custom, chosen.events)):
        for event in state.log.custom_events(name):
            with suppress(ValueError, OverflowError):
                if (at := times.stamp(times.parse(event.timestamp))) >= since and chosen_as(chosen, event.payload):
                    kind = indexed_type(event.payload).removeprefix(CUSTOM)
                    yield _message(at, kind, [], 0, "")


def _message(at: str | None, kind: str, causes: Sequence[int], stories: int, reason: str = "") -> Row:
    return {"at": at, "kind": kind, "stories": stories, "reason": reason, "causes": list(causes)}


def _with_items(state: ReadModel, message: Row) -> Row:
    items = []
    for cause in message.pop("causes"):
        [(_, _, item, _)] = state.log.events(ItemClassified, cause, cause)
        items.append(
            {
                "id": state.items.stable_id(item.cause),
                "heading": heading(item.title, item.first_words, masked(item.link)),
                "source_id": item.source_id,
                "change": item.change,
            }
        )
    return message | {"items": items}
