"""A source's time, as spans that are covered, possibly missed or failed."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from watchline.events.payloads import SUCCESSES, CoverageGap, Payload, SourceChecked, SourceImported


class Span(NamedTuple):
    start: str
    end: str
    state: Literal["covered", "gap", "failed", "skipped", "unchecked"]
    reason: str = ""


def spans(events: Sequence[Payload], last_success: str | None, now: str) -> list[Span]:
    """Oldest first, from the source's first check. Only a gap can overlap another: the failures that led to it."""
    troubles = sorted(_troubles(events, now))
    starts = (
        one.checked_at if isinstance(one, SourceChecked) else one.last_fetched_at
        for one in events
        if isinstance(one, SourceChecked | SourceImported)
    )
    if not (reached := min(starts, default=None)):
        return []
    found = []
    for trouble in [*troubles, Span(now, now, "unchecked")]:
        if reached < (until := min(trouble.start, last_success or "")):
            found.append(Span(reached, until, "covered"))
        if (reached := max(reached, until)) < trouble.start:
            found.append(Span(reached, trouble.start, "unchecked"))
        found.append(trouble)
        reached = max(reached, trouble.end)
    return found[:-1]


def bears_on_coverage(event: Payload) -> bool:
    """With a source's first check, such events are all that `spans` needs."""
    if isinstance(event, SourceChecked):
        return event.outcome not in SUCCESSES or bool(event.failures or event.skipped_from)
    return isinstance(event, CoverageGap)


def _troubles(events: Sequence[Payload], now: str) -> Iterator[Span]:
    failures: list[SourceChecked] = []
    missed = False
    for event in events:
        if isinstance(event, CoverageGap):
            missed = True
            yield Span(event.start, event.end, "gap", event.reason)
        elif isinstance(event, SourceChecked) and event.outcome not in SUCCESSES:
            failures.append(event)
        elif isinstance(event, SourceChecked):
            if event.skipped_from:
                yield Span(event.skipped_from, event.checked_at, "skipped", "--refresh took what was there as seen")
            if failures:
                caught_up = not (missed or event.skipped_from)
                yield _failed(failures, event.checked_at, "; the next check caught up" if caught_up else "")
            failures, missed = [], False
    if failures:
        yield _failed(failures, now, "; not read since")


def _failed(failures: Sequence[SourceChecked], until: str, then: str) -> Span:
    count = f" ({len(failures)} checks)" if len(failures) > 1 else ""
    return Span(failures[0].checked_at, until, "failed", f"{failures[-1].reason}{count}{then}")
