"""Recording pushed items as a check of their source, and then having them classified and delivered."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from watchline.app.application import Watchline
from watchline.app.config.settings import Configuration
from watchline.app.engine.heartbeat import is_serving
from watchline.app.engine.local_checks import LocalChecks
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.imports import import_snapshot
from watchline.app.push.items import PushedItem
from watchline.app.reports import write_snapshot
from watchline.app.routing.router import Router
from watchline.app.run import sync_configuration
from watchline.events import times
from watchline.events.checks import Check, FetchResult, Request, WatchCoverage
from watchline.events.entries import Entry
from watchline.events.errors import NotFoundError, WatchlineError, suggest
from watchline.events.item_events import ItemSeen
from watchline.events.sources import Source
from watchline.producers.http.spacing import LocalSpacing
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState
from watchline.system.secrets import Secrets

logger = logging.getLogger(__name__)

_NO_TIME = WatchCoverage(watermark=0, advance_to=0, is_pushed=True)
"""A push says nothing of what else has happened, so it moves no watermark."""


@dataclass(frozen=True)
class EmitResult:
    source_id: str
    new: int
    edited: int
    repeated: int
    """How many items the log had already, or had an id that came again later in the same call."""
    muted: bool
    """Whether the source is muted, so that nobody is told."""


class PausedError(WatchlineError):
    pass


def push_source(config: Configuration, name: str) -> Source:
    listed = {source.id: source for source in config.sources}
    if (source := listed.get(name.strip().lower())) and source.is_push:
        return source
    problem = f"{source.id} is fetched, and takes no items" if source else f'there is no source "{name}"'
    pushed = [one.id for one in config.sources if one.is_push]
    fix = suggest(name, pushed) if pushed else "add a push source with `watchline watch add push --id ID`"
    raise NotFoundError(f"nothing was recorded: {problem}; {fix}")


def emit(app: Watchline, name: str, items: Sequence[PushedItem]) -> EmitResult:
    """Record items for a push source, and have them classified and delivered. On return the items are durable.

    A failure after they are recorded is only a warning, since the log still shows the remaining work as pending.
    """
    config = app.configuration
    source, result = push_source(config, name), None
    secrets = Secrets.of(source)
    entries = [item.entry(config.settings.limits, secrets) for item in items]
    try:
        with app.recording():
            result = _record(app, config, source, entries, secrets.names)
            _follow_up(app, config, result)
    except WatchlineError as error:
        if result is None:
            raise
        logger.warning("%s. The items are recorded; the next emit, `run` or `serve` does the rest", error)
    return result


def _record(
    app: Watchline, config: Configuration, source: Source, entries: list[Entry], secret_names: tuple[str, ...]
) -> EmitResult:
    """Record the entries as one check. The lock is held throughout, so no other sender can make the check stale."""
    store = app.writable_store

    def standing(state: ReadModel) -> tuple[SourceState, int]:
        return state.sources.get(source.id) or SourceState(), state.log.position

    with store.transaction():
        past, position = store.read(standing)
        if (past.url, past.title, past.kind) != (source.address, source.title, source.kind):
            sync_configuration(app, config)
            past, position = store.read(standing)
        if past.paused_at:
            fix = f"send the items again after `watchline sources resume {source.id}`"
            raise PausedError(f"{source.id} is paused, so nothing was recorded; {fix}")
        if entries:
            check = Check(
                check_id=Request(source=source).check_id,
                source_id=source.id,
                version=past.version,
                checked_at=times.stamp(times.now()),
                secret_names=secret_names,
                result=FetchResult(entries=entries, coverage=_NO_TIME),
            )
            [outcome] = app.recorder.record_checks([check])
            if outcome.status == "stale":
                raise WatchlineError("the log was replaced meanwhile, so nothing was recorded; send the items again")
        changes = store.read(lambda log: Counter(one.payload.change for one in log.log.events(ItemSeen, position + 1)))
    repeated = len(entries) - changes.total()
    return EmitResult(source.id, changes["new"], changes["edited"], repeated, bool(past.muted_at))


def _follow_up(app: Watchline, config: Configuration, result: EmitResult) -> None:
    """Classify and deliver the new items, and then route them and write the snapshot, unless `serve` is running.

    A consumer in another process may handle the same items; only one result is kept.
    """
    LocalQueue(config, app.recorder, LocalChecks(app.workspace, app.recorder, LocalSpacing())).consume()
    if is_serving(app.workspace):
        return
    Router(app.workspace, store := app.writable_store, config).route_alerts()
    if result.new or result.edited:
        with store.transaction():
            import_snapshot(app.workspace, store, config.sources, refresh=False)  # Another tool may have written it.
            store.read(partial(write_snapshot, app.workspace))
