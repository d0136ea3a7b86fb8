"""What the sources of a review show: the log, with a fresh check on top. Nothing is written to the workspace.

The checks are recorded in a draft of the event store, so that the recorder decides what is new, edited, damped or
missed exactly as it will at the next run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from watchline.app.config.settings import Configuration
from watchline.app.engine.run_plan import requests_for
from watchline.app.engine.unqueued import finished_checks
from watchline.app.ops.health import Watched
from watchline.app.workspace import Workspace
from watchline.consumers.recorder.clock import correct_clock, trusted
from watchline.consumers.recorder.listings import listings
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times
from watchline.events.checks import Check, CheckResult, Failed, FetchResult, Request, RunOptions
from watchline.events.sources import Source
from watchline.features.review.history import SourceContext, observation
from watchline.features.review.options import ReviewOptions
from watchline.features.review.sightings import Observation
from watchline.features.review.state import SourceMark
from watchline.projections.read_model import ReadModel, Store
from watchline.projections.sources.state import SourceState


def observe(
    workspace: Workspace,
    config: Configuration,
    sources: Sequence[Source],
    checked: Sequence[Source],
    options: ReviewOptions,
    marks: Mapping[str, SourceMark | None],
    on_check: Callable[[], None],
) -> dict[str, Observation]:
    """Observe `sources`, by id. Those in `checked` get a fresh check, and the rest are read from the log alone."""
    addresses, ids = {source.address for source in sources}, {source.id for source in sources}
    others = [source for source in config.sources if source.id not in ids and source.address not in addresses]
    config = replace(config, sources=[*sources, *others])
    watched = Watched(workspace, config)
    with workspace.store().draft() as store:
        head, log_id = store.read(lambda state: (state.log.position, state.log.log_id))
        if checked:
            store.write(lambda state: (listings(state.sources.listings(), config.sources), None))
            correct_clock(store, config.sources)

        def before_check(source: Source, state: ReadModel) -> SourceContext:
            past = trusted(state, source, state.sources.get(source.id), times.stamp(times.now()))
            since = options.checkpoint.since(marks[source.id]) or options.latest_boundary
            return SourceContext(since, marks[source.id], head, log_id, past, _watched_since(source, past))

        found = store.read(lambda state: {source.id: before_check(source, state) for source in sources})

        def observed(source: Source, state: ReadModel) -> Observation:
            return observation(state, watched, source, found[source.id], options.as_of)

        done = {}
        for source in _check(workspace, config, store, checked, found, is_baseline=options.checkpoint.is_baseline):
            on_check()
            if not _began_too_late(source, found[source.id]):
                # Read it at once, while another process may still be parsing the documents of later checks.
                done[source.id] = store.read(partial(observed, source))
        return store.read(lambda state: {one.id: done.get(one.id) or observed(one, state) for one in sources})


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
    found: Mapping[str, SourceContext],
    *,
    is_baseline: bool,
) -> Iterator[Source]:
    """Check the sources, and yield each when its check is recorded.

    A watch that began after the review's boundary gets a second check at the end, for the time before it began.
    """
    recorder, by_id = Recorder(store), {source.id: source for source in sources}

    def record(checks: list[Check]) -> list[CheckResult]:
        recorder.record_unchanged(results := recorder.record_checks(checks))
        return results

    def recorded(requests: Sequence[Request]) -> Iterator[tuple[Check, str | None]]:
        """Make and record the checks. Yield each one, with the reason if it failed."""
        for check, result in finished_checks(workspace, requests, record):
            yield check, None if result.succeeded else result.reason

    requests, held = store.read(partial(requests_for, config, sources, RunOptions()))
    for result in held:
        found[result.source_id].failure = result.reason
    for check, failure in recorded([_request(one, found[one.source.id], is_baseline) for one in requests]):
        context = found[check.source_id]
        context.failure = failure
        if isinstance(check.result, FetchResult) and failure is None:
            context.note_check(check.result)
        yield by_id[check.source_id]

    # Read the time before a watch began in a second check, so that old events cannot crowd out the new ones.
    younger = [source for source in sources if not is_baseline and _began_too_late(source, found[source.id])]
    requests, _ = store.read(partial(requests_for, config, younger, RunOptions()))
    backfills = [one.model_copy(update={"options": RunOptions(since=found[one.source.id].since)}) for one in requests]
    for check, _ in recorded(backfills):
        context = found[check.source_id]
        if not isinstance(check.result, Failed) and (coverage := check.result.coverage):
            began = times.micros(context.watched_since or context.since)
            has_caught_up = coverage.advance_to is None or coverage.advance_to >= began
            if coverage.complete and has_caught_up and not (coverage.note or coverage.gap):
                context.watched_since = context.since


def _has_started(source: Source) -> bool:
    """Whether the source is a watch that can be asked about a past time, and whose `last_checked_ts` has passed."""
    watch = source.watch
    return bool(watch and not watch.is_window and (watch.start or 0) <= times.micros(times.stamp(times.now())))


def _began_too_late(source: Source, context: SourceContext) -> bool:
    began = context.watched_since
    return bool(_has_started(source) and context.is_fresh and began and times.whole_seconds(began) > context.since)


def _request(request: Request, context: SourceContext, is_baseline: bool) -> Request:
    """Adapt a run's request: fetch the whole document, and start a watch at the review's boundary if possible."""
    request = request.model_copy(update={"whole": True, "details": True})
    if not (watch := request.source.watch) or not _has_started(request.source) or request.watermark is None:
        return request
    start = max(0, times.micros(context.since) - watch.lag * times.MICROS)
    if not context.past.seeded:
        start = min(start, request.watermark) if is_baseline else start
    # A user's checker may answer with only a count, which the log identifies by the watermark, so keep that.
    elif is_baseline or start <= request.watermark or not watch.is_built_in:
        return request
    return request.model_copy(update={"watermark": start, "look_back_to": _look_back_to(request, context, start)})


def _look_back_to(request: Request, context: SourceContext, start: int) -> int | None:
    """How far back to read again, if at all: up to a day before the boundary, as a search may list an item late."""
    if not (mark := context.mark) or not mark.watched_from:
        return None
    floor = (request.look_back_to or request.watermark or 0) if context.past.seeded else 0
    earliest = max(start - times.DAY * times.MICROS, times.micros(mark.watched_from), floor)
    return earliest if earliest < start else None
