"""The only way into the log for checks and for consumers' results. Whatever it is given twice, it records once."""

import logging
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Literal

from watchline.consumers.delivery.routes import Route, route_changes
from watchline.consumers.diff import diff
from watchline.consumers.drift import catalog_events
from watchline.consumers.gaps import last_success
from watchline.consumers.ledger import Ledger
from watchline.consumers.listing import listings
from watchline.consumers.pace import learn
from watchline.events.checks import Check, Failed, Reading, Receipt, Result
from watchline.events.envelope import line_hash
from watchline.events.payloads import (
    SUCCESSES,
    CatalogSeen,
    CoverageGap,
    DeliveryFailed,
    ItemSeen,
    Outcome,
    Pace,
    Payload,
    SourceChecked,
    SourcesUnchanged,
)
from watchline.events.routing import route_consumer
from watchline.events.sources import Source
from watchline.projections.state import SourceState, State
from watchline.projections.tables import UNFINISHED

logger = logging.getLogger(__name__)


class Recorder:
    def __init__(self, ledger: Ledger, pins: Collection[str] = ()) -> None:
        self.ledger = ledger
        self.pins = pins

    def list_sources(self, sources: Sequence[Source]) -> None:
        self.ledger.write(lambda state: (listings(state.sources(), sources), None))

    def list_routes(self, routes: Sequence[Route]) -> None:
        def decide(state: State) -> tuple[list[Payload], None]:
            for name in sorted(state.routes().keys() - {route.name for route in routes}):
                if unsent := state.pending_counts().get(route_consumer(name)):
                    logger.warning("route %s has left the settings; its %d unsent events are parked", name, unsent)
            return route_changes(state.routes(), routes), None

        self.ledger.write(decide)

    def record_checks(self, checks: Sequence[Check]) -> list[Receipt]:
        """One sync for all of them, unless a source comes twice: its second check must see its first."""
        rounds: list[dict[str, Check]] = []
        for check in checks:
            if not rounds or check.source_id in rounds[-1]:
                rounds.append({})
            rounds[-1][check.source_id] = check
        return [receipt for one in rounds for receipt in self.ledger.write(partial(self._decide_all, one.values()))]

    def record_unchanged(self, receipts: Iterable[Receipt]) -> None:
        """Losing this batch to a crash loses only the times of checks that found nothing."""
        if quiet := sorted((one for one in receipts if one.status == "unchanged"), key=lambda one: one.checked_at):
            checks = {one.source_id: one.checked_at for one in quiet}
            read = {one.source_id: one.checked_at for one in quiet if one.read}
            self.ledger.append(SourcesUnchanged(checks=checks, read=read))

    def record_results(self, results: Sequence[Result]) -> int:
        """Records those that the log still lacks, and returns their number."""

        def decide(state: State) -> tuple[list[Payload], int]:
            owed = {
                (result.consumer, result.cause): result.payload
                # Of two answers to one cause, the later wins, unless it is only a failed attempt.
                for result in sorted(results, key=lambda result: not isinstance(result.payload, DeliveryFailed))
                if _is_owed(state, result)
            }
            return list(owed.values()), len(owed)

        return self.ledger.write(decide) if results else 0

    def _decide_all(self, checks: Iterable[Check], state: State) -> tuple[list[Payload], list[Receipt]]:
        decisions = [self._decide(state, check) for check in checks]
        return [event for events, _ in decisions for event in events], [receipt for _, receipt in decisions]

    def _decide(self, state: State, check: Check) -> tuple[list[Payload], Receipt]:
        source, result = state.source(check.source_id), check.result
        if source and source.version == check.check_id:
            return [], _receipt(check, "recorded", "clean")
        if isinstance(result, Failed) and state.has_failed_check(check.check_id):
            return [], _receipt(check, "recorded", result.outcome, result.reason)
        current = source is not None and source.version in (check.version, check.check_id + UNFINISHED)
        if source and not current and source.version.endswith(UNFINISHED):
            return [], _receipt(check, "stale", "hold", "another check of it was cut off while it was recorded")
        if source is None or not (source.seeded or current):
            return [], _receipt(check, "stale", "hold", "its line in the whitelist changed during the check")
        if not current:
            return [], _receipt(check, "stale", "clean")
        ending = partial(SourceChecked, source_id=check.source_id, check_id=check.check_id, checked_at=check.checked_at)
        if isinstance(result, Failed):
            failed = ending(
                outcome=result.outcome,
                reason=result.reason,
                cursor=source.cursor,
                failures=source.failures + 1,
                retry_at=result.retry_at,
            )
            return [failed], _receipt(check, "recorded", result.outcome, result.reason)

        events = self._changes(state, source, check, result)
        # A document that is suddenly empty is more likely a hiccup than the source's new window.
        read = bool(result.entries or result.models) or (
            result.entries is not None and not (source.pace and source.pace.window)
        )
        if not events and result.cursor == source.cursor and source.outcome in SUCCESSES:
            return [], _receipt(check, "unchanged", "clean", read=read)
        surfaced = sum(isinstance(event, ItemSeen) and event.change != "baseline" for event in events)
        outcome: Outcome = "dirty" if surfaced else "clean"
        seeded = None if source.seeded else max(0, len(result.entries or result.models or ()) - surfaced)
        pace = _pace(source, check, result, events) if read else None
        skipped_from = last_success(source, check) if check.ask.refresh and events else None
        ending = partial(ending, failures=source.failures, seeded=seeded, pace=pace, skipped_from=skipped_from)
        events.append(ending(outcome=outcome, reason="", cursor=result.cursor))
        return events, _receipt(check, "recorded", outcome)

    def _changes(self, state: State, source: SourceState, check: Check, reading: Reading) -> list[Payload]:
        if reading.models is not None:
            at = source.catalog_position
            prior = next(state.events(CatalogSeen, at, at)) if at else None
            return catalog_events(prior, state.history(source), check, reading.models, self.pins)
        if reading.entries is None:
            return []
        answered = state.answered(source, check.ask.since) if check.ask.since else set()
        return diff(source, state.history(source), answered, check, reading.entries, reading.cursor)


def _pace(source: SourceState, check: Check, reading: Reading, events: Sequence[Payload]) -> Pace:
    dates = [entry.published for entry in reading.entries or ()]
    arrivals = sum(isinstance(event, ItemSeen) and event.change == "new" for event in events)
    overflowed = bool(events) and isinstance(events[0], CoverageGap)
    pace = learn(source.pace, dates, arrivals, last_success(source, check), check.checked_at, overflowed=overflowed)
    return pace.model_copy(update={"max_age": reading.max_age})


def _is_owed(state: State, result: Result) -> bool:
    attempts = state.attempts(result.consumer, result.cause)
    if attempts is None or line_hash(state.line_at(result.cause)) != result.cause_hash:
        return False
    return not isinstance(result.payload, DeliveryFailed) or result.payload.attempt == attempts + 1


def _receipt(
    check: Check,
    status: Literal["recorded", "unchanged", "stale"],
    outcome: Outcome,
    reason: str = "",
    read: bool = False,
) -> Receipt:
    return Receipt(
        check_id=check.check_id,
        source_id=check.source_id,
        checked_at=check.checked_at,
        status=status,
        outcome=outcome,
        reason=reason,
        read=read,
    )
