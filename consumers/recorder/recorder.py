"""The recorder: it appends checks and consumers' results to the log, and records a repeated one only once."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from watchline.consumers.delivery.routes import Route, route_changes
from watchline.consumers.recorder import articles, erased
from watchline.consumers.recorder.activity import activity, under_former_names
from watchline.consumers.recorder.backfill import Backfill, backfill
from watchline.consumers.recorder.candidates import for_candidates
from watchline.consumers.recorder.contract import next_step
from watchline.consumers.recorder.damping import MEMORY
from watchline.consumers.recorder.diff import Changes, diff, settled
from watchline.consumers.recorder.drift import catalog_events, refusal
from watchline.consumers.recorder.gaps import gap_after, last_success
from watchline.consumers.recorder.listings import listings
from watchline.consumers.recorder.muting import with_muting
from watchline.consumers.recorder.pace import learn
from watchline.consumers.recorder.stand_ins import restated, scrubbed
from watchline.consumers.recorder.unchanged import at_their_own_times, is_repeat
from watchline.events import times
from watchline.events.checks import Check, CheckResult, Failed, FetchResult, FollowUp, Result
from watchline.events.envelope import line_hash
from watchline.events.item_events import ItemSeen
from watchline.events.payloads import Payload
from watchline.events.source_events import (
    SUCCESSES,
    WATERMARK,
    CatalogSeen,
    CoverageGap,
    Outcome,
    Pace,
    SourceChecked,
    SourceListed,
    validators_in,
    without_validators,
)
from watchline.events.sources import Source
from watchline.events.versions import Past
from watchline.events.work import DeliveryFailed
from watchline.projections.holes import Hole
from watchline.projections.items.queries import Item
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.state import UNFINISHED, SourceState

logger = logging.getLogger(__name__)


class _Decision(NamedTuple):
    basis: object
    events: list[Payload]
    result: CheckResult


class Recorder:
    def __init__(self, store: Store) -> None:
        self.store = store

    def list_sources(self, sources: Sequence[Source]) -> None:
        def decide(state: ReadModel) -> tuple[list[SourceListed], None]:
            known = state.sources.listings()
            listed = listings(known, sources)
            new = {one.source_id for one in listed if not one.renamed_from} - {one.id for one in known}
            for source in sources:
                watch = None if source.is_push else source.watch
                if source.id in new and watch and watch.start is None and not watch.is_window:
                    logger.warning("%s is watched from now, so its backlog will not fire", source.id)
            return listed, None

        self.store.write(decide)

    def list_routes(self, routes: Sequence[Route]) -> None:
        self.store.write(lambda state: (route_changes(state, routes), None))

    def record_checks(self, checks: Sequence[Check]) -> list[CheckResult]:
        """Record the checks in one write.

        A second check of a source starts another write, so that it sees the first.
        """
        rounds: list[dict[str, Check]] = []
        for check in checks:
            if not rounds or check.source_id in rounds[-1]:
                rounds.append({})
            rounds[-1][check.source_id] = check
        return [result for one in rounds for result in self._record_round(one)]

    def record_unchanged(self, results: Iterable[CheckResult]) -> None:
        """Record the checks that found nothing. If a crash loses this batch, only their times are lost."""
        if quiet := [one for one in results if one.status == "unchanged"]:
            self.store.write(lambda state: (at_their_own_times(state, quiet), None))

    def record_results(self, results: Sequence[Result]) -> int:
        """Record the results that the log still lacks, and return their number."""

        def decide(state: ReadModel) -> tuple[list[Payload], int]:
            causes = {at: line_hash(line) for at, line in state.log.lines_at({result.cause for result in results})}
            pending = {
                (result.consumer, result.cause): result.payload
                # Of two answers to one cause, the later wins, unless it is only a failed attempt.
                for result in sorted(results, key=lambda result: not isinstance(result.payload, DeliveryFailed))
                if causes.get(result.cause) == result.cause_hash and _is_pending(state, result)
            }
            return list(pending.values()), len(pending)

        return self.store.write(decide) if results else 0

    def _record_round(self, checks: dict[str, Check]) -> list[CheckResult]:
        """Record one check of each source. The slow comparing is done on a snapshot, which delays no other writer.

        Under the lock, a check is decided again only if its source has changed since.
        """

        def decide(earlier: dict[str, _Decision], state: ReadModel) -> dict[str, _Decision]:
            sources, decisions = state.sources.named(list(checks)), {}
            for name, check in checks.items():
                basis = _basis(state, source := sources.get(name))
                if basis and name in earlier and earlier[name].basis == basis:
                    decisions[name] = earlier[name]
                else:
                    decisions[name] = _Decision(basis, *self._decide(state, source, check))
            return decisions

        def confirm(state: ReadModel) -> tuple[list[Payload], list[CheckResult]]:
            decisions = decide(on_snapshot, state).values()
            return [event for one in decisions for event in one.events], [one.result for one in decisions]

        on_snapshot = self.store.read(partial(decide, {}))
        if not any(one.events for one in on_snapshot.values()):
            return [one.result for one in on_snapshot.values()]
        return self.store.write(confirm)

    def _decide(self, state: ReadModel, source: SourceState | None, check: Check) -> tuple[list[Payload], CheckResult]:
        result = check.result
        if source and source.version == check.check_id:
            return [], _check_result(check, "recorded", "clean")
        if (isinstance(result, Failed) or result.coverage) and state.sources.has_failed_check(check.check_id):
            return [], _check_result(
                check, "recorded", getattr(result, "outcome", "hold"), getattr(result, "reason", "")
            )
        current = source is not None and source.version in (check.version, check.check_id + UNFINISHED)
        if source and not current and source.version.endswith(UNFINISHED):
            return [], _check_result(check, "stale", "hold", "another check of it was cut off while it was recorded")
        if source is None or not (source.seeded or current):
            return [], _check_result(check, "stale", "hold", "its line in the whitelist changed during the check")
        if not current:
            return [], _check_result(check, "stale", "clean")
        events, judged = self.judge(state, source, check)
        return with_muting(for_candidates(events, source.homepage), is_muted=bool(source.muted_at)), judged

    def judge(self, state: ReadModel, source: SourceState, check: Check) -> tuple[list[Payload], CheckResult]:
        """The events and the result of a check that is not stale. Nothing is written.

        A check that needs older pages or articles has no events yet, so that one append holds all of it.
        """
        check = erased.without_text(state, source, check)
        result = refusal(check) or check.result
        changes = Changes([]) if isinstance(result, Failed) else self._changes(state, source, check, result)
        changes = changes and changes._replace(events=erased.without_backlog(changes.events))
        fetched = {} if isinstance(result, Failed) else result.articles
        wanted = articles.wanted(changes.events, fetched) if changes and fetched is not None else ()
        if not changes or wanted:
            follow_up = FollowUp(check=check, articles=wanted)
            return [], _check_result(check, "unfinished", "hold", "it was not finished", follow_up=follow_up)
        events, older = changes.events, changes.older or Backfill()
        if fetched:
            events = articles.attached(events, fetched, state.log.redacted.scrubber(check.source_id))
        surfaced = sum(isinstance(event, ItemSeen) and event.change != "baseline" for event in events)
        step = next_step(source, result, surfaced, check.checked_at)
        ending = partial(
            SourceChecked,
            source_id=check.source_id,
            check_id=check.check_id,
            checked_at=check.checked_at,
            **step._asdict(),
        )
        coverage = None if isinstance(result, Failed) else result.coverage
        retry_at = coverage.retry_at if coverage else result.retry_at
        if isinstance(result, Failed) or step.outcome not in SUCCESSES:
            failed = ending(failures=source.failures + 1, retry_at=retry_at)
            if check.options.batched and not events and is_repeat(state, source, failed):
                return [], _check_result(check, "repeated", step.outcome, step.reason, failure=failed)
            return [*events, failed], _check_result(check, "recorded", step.outcome, step.reason)

        # A document that is suddenly empty is more likely a hiccup than the source's new window.
        is_still_empty = result.entries == [] and not (source.pace and source.pace.window)
        read = not result.coverage and bool(result.size or is_still_empty)
        was_cut_off = source.version.endswith(UNFINISHED)
        cursor, before = step.cursor | {WATERMARK: 0}, source.cursor | {WATERMARK: 0}
        # New validators alone are not news: the old ones still stand for a document with the same items.
        has_moved = cursor != before and not coverage and without_validators(cursor) == without_validators(before)
        is_as_before = (cursor == before or has_moved) and step.reason == source.reason
        is_eventful = events or changes.left or changes.returned or any(older) or was_cut_off or retry_at
        if is_as_before and source.outcome in SUCCESSES and not (is_eventful or source.has_new_address):
            mark, moved = step.cursor.get(WATERMARK), validators_in(cursor) if has_moved else None
            return [], _check_result(check, "unchanged", "clean", read=read, watermark=mark, validators=moved)
        ending = partial(
            ending,
            failures=source.failures,
            retry_at=retry_at,
            fired=source.is_watch
            and (was_cut_off or any(isinstance(one, ItemSeen) and one.change in ("new", "edited") for one in events)),
            seeded=None if source.seeded or result.coverage else max(0, result.size - surfaced),
            pace=_pace(source, check, result, events, older) if read else None,
            skipped_from=_skipped_from(source, check, result) if check.options.refresh and events else None,
            recovered_from=older.recovered_from and max(older.recovered_from, source.watched_since or ""),
            archive_from=older.archive_from,
            note="; ".join(filter(None, (older.note, articles.failures(fetched or {})))),
            left=changes.left,
            returned=changes.returned,
        )
        events.append(ending())
        return events, _check_result(check, "recorded", step.outcome, step.reason)

    def _changes(self, state: ReadModel, source: SourceState, check: Check, result: FetchResult) -> Changes | None:
        """Compare the result with the source's history. Return None if another of its older pages is needed."""
        if result.models is not None:
            at = source.catalog_position
            prior = next(state.log.events(CatalogSeen, at, at)) if at else None
            return Changes(catalog_events(prior, state.items.history(source), check, result.models))

        def recall(item: Item) -> Past:
            return state.versions.past(source.key, item.id, MEMORY + 1)

        if result.entries is None:
            return Changes([*settled(source, state.items.history(source, only_untold=True), check, recall)])
        answered = state.items.answered(source, check.options.since) if check.options.since else set()
        entries = scrubbed(result.entries, scrubber := state.log.redacted.scrubber(check.source_id))
        if result.coverage:
            history = state.items.history(source, ids=[entry.id for entry in entries]) if entries else []
            if result.coverage.is_dated_by_update:
                history += under_former_names(source, history, entries, partial(state.items.history, source))
            return Changes(activity(source, history, answered, check, entries, result.coverage))
        events, history = restated(source, state.items.history(source), check, entries, recall)
        older = None
        if paging := result.paging:
            paging = paging.model_copy(update={"pages": [scrubbed(page, scrubber) for page in paging.pages]})
            if (older := backfill(source, history, check, entries, paging, recall)) is None:
                return None
            if older.gap and _is_recorded(state, source, older.gap):
                older = older._replace(gap=None)
        elif recorded := _gaps_of_cut_check(state, source, last_success(source, check) or ""):
            events += filter(None, [gap_after(recorded[0].end, source, history, check, entries)])
        changes = diff(source, history, answered, check, entries, result.cursor, recall, older)
        gap_first = sorted([*events, *changes.events], key=lambda event: not isinstance(event, CoverageGap))
        return changes._replace(events=gap_first)


def _is_recorded(state: ReadModel, source: SourceState, gap: CoverageGap) -> bool:
    """Whether a check that was cut off has recorded this gap, or a wider one."""
    holes = _gaps_of_cut_check(state, source, gap.start)
    return any(one.end >= gap.end if gap.found_at else one.reason == gap.reason for one in holes)


def _gaps_of_cut_check(state: ReadModel, source: SourceState, since: str) -> list[Hole]:
    """The gaps that a cut-off check recorded, latest first.

    Empty unless the source's last check recorded a gap, and nothing after it.
    """
    holes = state.holes.since(source.id or "", since) if source.gap_version == source.version else ()
    return [one for one in holes if one.state == "gap"]


def _basis(state: ReadModel, source: SourceState | None) -> object:
    """A value that changes with the source's state or history. None where that cannot be told from its events.

    A check that was cut off may add more items each time it is handed in again, and leave no other trace.
    """
    if not source or source.version.endswith(UNFINISHED):
        return None
    return source, state.sources.last_event(source)


def _skipped_from(source: SourceState, check: Check, result: FetchResult) -> str | None:
    """Where the span that a `--refresh` skips begins. Before a watch's first success, that is its watermark."""
    first = times.from_micros(result.coverage.watermark) if result.coverage else None
    return last_success(source, check) or first


def _pace(source: SourceState, check: Check, result: FetchResult, events: Sequence[Payload], older: Backfill) -> Pace:
    dates = [entry.published for entry in result.entries or ()]
    arrivals = sum(isinstance(event, ItemSeen) and event.change == "new" for event in events)
    overflowed = bool(older.recovered_from) or (bool(events) and isinstance(events[0], CoverageGap))
    pace = learn(source.pace, dates, arrivals, last_success(source, check), check.checked_at, overflowed=overflowed)
    return pace.model_copy(update={"max_age": result.max_age})


def _is_pending(state: ReadModel, result: Result) -> bool:
    if (attempts := state.work.attempts(result.consumer, result.cause)) is None:
        return False
    return not isinstance(result.payload, DeliveryFailed) or result.payload.attempt == attempts + 1


def _check_result(
    check: Check,
    status: Literal["recorded", "unchanged", "repeated", "stale", "unfinished"],
    outcome: Outcome,
    reason: str = "",
    **more: Any,
) -> CheckResult:
    return CheckResult(
        check_id=check.check_id,
        source_id=check.source_id,
        checked_at=check.checked_at,
        status=status,
        outcome=outcome,
        reason=reason,
        **more,
    )
