"""What the sources of a review show: the log, with a fresh check on top. Nothing is written to the workspace.

The checks are recorded in a draft of the event store, so that the recorder decides what is new, edited, damped or
missed exactly as it will at the next run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from watchline.app.config.settings import Configuration
from watchline.app.engine.run_plan import requests_for
from watchline.app.ops.health import Watched
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.clock import correct_clock, trusted
from watchline.consumers.recorder.listings import listings
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, Failed, FetchResult, Request, RunOptions
from watchline.events.sources import Source
from watchline.features.review.history import Findings, observation
from watchline.features.review.sightings import Observation
from watchline.features.review.state import SourceMark
from watchline.producers.fetcher import check_all
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.state import SourceState


@dataclass(frozen=True)
class Period:
    since: Mapping[str, str]
    """By source: the time from which the review needs its history."""
    marks: Mapping[str, SourceMark | None]
    as_of: str
    is_baseline: bool


def observe(
    workspace: Workspace,
    config: Configuration,
    sources: Sequence[Source],
    checked: Sequence[Source],
    period: Period,
    on_check: Callable[[], None],
) -> dict[str, Observation]:
    """`checked` are those of the sources that get a fresh check. The rest are read from the log alone."""
    addresses, ids = {source.address for source in sources}, {source.id for source in sources}
    others = [source for source in config.sources if source.id not in ids and source.address not in addresses]
    config = replace(config, sources=[*sources, *others])
    watched = Watched(workspace, config)
    with workspace.store().draft() as store:
        head, log_id = store.read(lambda state: (state.log.position, state.log.log_id))
        if checked:
            store.write(lambda state: (listings(state.sources.listings(), config.sources), None))
            correct_clock(store, config.sources)
        found = store.read(partial(_before_checks, sources, period, head, log_id))
        _check(workspace, config, store, checked, found, period, on_check)
        return store.read(
            lambda state: {
                source.id: observation(state, watched, source, found[source.id], period.as_of) for source in sources
            }
        )


def _before_checks(
    sources: Sequence[Source], period: Period, head: int, log_id: str | None, state: ReadModel
) -> dict[str, Findings]:
    now, found = times.stamp(times.now()), {}
    for source in sources:
        past = trusted(state, source, state.sources.get(source.id), now)
        mark = period.marks[source.id]
        compared_to = mark.log_position if mark and mark.log_id == log_id else None
        began = _watched_since(source, past)
        found[source.id] = Findings(period.since[source.id], head, past, began, log_id, compared_to)
    return found


def _watched_since(source: Source, past: SourceState) -> str | None:
    if not past.seeded:
        return None
    if source.watch and not source.watch.is_window:
        return past.listed_at if source.watch.start is None else times.from_micros(source.watch.start)
    return past.watched_since


def _check(
    workspace: Workspace,
    config: Configuration,
    store: Store,
    sources: Sequence[Source],
    found: Mapping[str, Findings],
    period: Period,
    on_check: Callable[[], None],
) -> None:
    recorder = Recorder(store)

    def recorded(requests: Sequence[Request]) -> Iterator[tuple[Check, str | None]]:
        """Each check, with the reason if it failed."""
        with closing(check_all(requests, LocalSpacing(), workspace.root, checkers=workspace.checkers)) as batches:
            for batch in batches:
                recorder.record_unchanged(receipts := recorder.record_checks(batch))
                yield from zip(batch, (None if one.succeeded else one.reason for one in receipts), strict=True)

    requests, held = store.read(partial(requests_for, config, sources, RunOptions()))
    for receipt in held:
        found[receipt.source_id].failure = receipt.reason
    for check, failure in recorded([_request(one, found[one.source.id], period) for one in requests]):
        findings = found[check.source_id]
        findings.failure = failure
        if isinstance(check.result, FetchResult) and failure is None:
            findings.take(check.result)
        on_check()

    # A check of its own, or a long past could use up the pages that the news needs.
    younger = [source for source in sources if not period.is_baseline and _began_too_late(source, found[source.id])]
    requests, _ = store.read(partial(requests_for, config, younger, RunOptions()))
    backfills = [one.model_copy(update={"ask": RunOptions(since=found[one.source.id].since)}) for one in requests]
    for check, _ in recorded(backfills):
        findings = found[check.source_id]
        if not isinstance(check.result, Failed) and (reach := check.result.reach):
            began = times.micros(findings.watched_since or findings.since)
            has_caught_up = reach.advance_to is None or reach.advance_to >= began
            if reach.complete and has_caught_up and not (reach.note or reach.gap):
                findings.watched_since = findings.since


def _has_started(source: Source) -> bool:
    """Whether it is a watch that can be asked what happened since a time, and its `last_checked_ts` has come."""
    watch = source.watch
    return bool(watch and not watch.is_window and (watch.start or 0) <= times.micros(times.stamp(times.now())))


def _began_too_late(source: Source, findings: Findings) -> bool:
    began = findings.watched_since
    return bool(_has_started(source) and findings.is_fresh and began and times.whole_seconds(began) > findings.since)


def _request(request: Request, findings: Findings, period: Period) -> Request:
    """As a run would make it, but for the whole document; and a watch is asked from the boundary where it can be."""
    request = request.model_copy(update={"whole": True, "details": True})
    if not (watch := request.source.watch) or not _has_started(request.source) or request.watermark is None:
        return request
    start = max(0, times.micros(findings.since) - watch.lag * times.MICROS)
    if not findings.past.seeded:
        start = min(start, request.watermark) if period.is_baseline else start
    # A user's checker may give a bare count, which is known by the log's watermark and must be counted from there.
    elif period.is_baseline or start <= request.watermark or not watch.is_built_in:
        return request
    look_back_to = _look_back_to(request, findings, period.marks[request.source.id], start)
    return request.model_copy(update={"watermark": start, "look_back_to": look_back_to})


def _look_back_to(request: Request, findings: Findings, mark: SourceMark | None, start: int) -> int | None:
    """A search may show an item after a review has passed its time, so the day before the boundary is read again."""
    if not mark or not mark.watched_from:
        return None
    floor = (request.look_back_to or request.watermark or 0) if findings.past.seeded else 0
    earliest = max(start - times.DAY * times.MICROS, times.micros(mark.watched_from), floor)
    return earliest if earliest < start else None
