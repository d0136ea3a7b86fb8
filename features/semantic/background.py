"""Caches the vectors of the log's latest items, for reviews to read. It never downloads the model."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from filelock import FileLock, Timeout

from watchline.app.background import BackgroundWork
from watchline.events.envelope import line_hash
from watchline.events.erasures import ItemsErased
from watchline.events.item_events import ItemSeen
from watchline.features.semantic.model_files import DEFAULT_MODEL, ModelFiles, has_extra, on_disk
from watchline.features.semantic.settings import VectorSettings
from watchline.features.semantic.vectors import FILE, VectorWriter, key_of
from watchline.projections.read_model import ReadModel
from watchline.store.index import is_damage
from watchline.system.files import storage

logger = logging.getLogger(__name__)

_ITEMS = 20_000
_ITEMS_AT_ONCE = 100


class _Backlog(NamedTuple):
    after: int
    """Every item up to this position has been dealt with."""
    last: int
    last_line: str
    last_erasure: int


def keep_vectors(work: BackgroundWork) -> None:
    settings, workspace = VectorSettings.of(work.settings), work.app.workspace
    count = settings.items if settings.items is not None else _ITEMS if work.settings.stories.uses_model else 0
    if not count or not (work.is_serving or settings.run_seconds) or not has_extra():
        return
    if not (files := on_disk(os.environ.get("WATCHLINE_MODEL") or DEFAULT_MODEL)):
        return
    ends = time.monotonic() + settings.run_seconds

    def may_go_on() -> bool:
        return not work.stop.is_set() and (work.is_serving or time.monotonic() < ends)

    def fill() -> None:
        # An erasure ends by deleting this file. Open it before reading any text, so that the vector of an erased
        # text can only go into the deleted file, never into its replacement.
        with closing(sqlite3.connect(path)) as db:
            _catch_up(work, VectorWriter(db), files, count, may_go_on)

    path = workspace.output / FILE
    with storage("write to", path), suppress(Timeout), FileLock(workspace.lock("vectors"), blocking=False):
        try:
            fill()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise OSError(str(error)) from error
            if path.exists():
                logger.warning("%s is damaged (%s); making it again", path, error)
            path.unlink(missing_ok=True)
            fill()


def _backlog(through: object, line: object, state: ReadModel) -> _Backlog:
    """Find the positions still to embed. If the log no longer has the last line that was dealt with, start again."""
    log, last = state.log, state.log.last_of(ItemSeen)
    after = through if isinstance(through, int) and line_hash(log.line_at(through)) == line else 0
    return _Backlog(after, last, line_hash(log.line_at(last)), log.last_of(ItemsErased))


def _catch_up(
    work: BackgroundWork, kept: VectorWriter, files: ModelFiles, count: int, may_go_on: Callable[[], bool]
) -> None:
    read, basis = work.app.read, f"{count} {files.stamp()}"
    through = kept.note("through") if kept.note("basis") == basis else None
    backlog = read(partial(_backlog, through, kept.note("line")))
    if kept.note("erasure") not in (None, backlog.last_erasure):  # The log may have been erased on another host.
        kept.clear()
        backlog = backlog._replace(after=0)
    if backlog.after == backlog.last:
        return
    # These need the optional extra, and are slow to import.
    from watchline.features.ranking.model import EmbeddingModel, identity_of
    from watchline.features.ranking.semantic import texts_to_keep

    identity = identity_of(files)
    if kept.note("model") not in (None, identity):
        kept.clear()
    kept.set_notes(model=identity, erasure=backlog.last_erasure)
    latest = read(lambda state: state.versions.latest_seen(count))
    kept.keep_only(min(latest, default=0), max(latest, default=0))
    waiting = [position for position in latest if position > backlog.after]
    for start in range(0, len(waiting), _ITEMS_AT_ONCE):
        work.progress(start, len(waiting))
        items = read(partial(_items_at, waiting[start : start + _ITEMS_AT_ONCE]))
        positions = {text: at for at, item in items for text in texts_to_keep(item.title, item.summary)}
        keys = {text: key_of(identity, text) for text in positions}
        known = kept.renew({keys[text]: at for text, at in positions.items()})
        if new := [text for text in reversed(positions) if keys[text] not in known]:
            # `serve` leaves the other cores to its checks.
            with closing(EmbeddingModel(files).packed(new, is_urgent=not work.is_serving)) as vectors:
                made = list(takewhile(lambda _: may_go_on(), vectors))
            kept.add((keys[text], positions[text], vector) for text, vector in zip(new, made, strict=False))
        if not may_go_on():
            return
    kept.set_notes(basis=basis, through=backlog.last, line=backlog.last_line)


def _items_at(positions: list[int], state: ReadModel) -> list[tuple[int, ItemSeen]]:
    events = state.versions.items_at(positions)
    return [(event.position, event.payload) for event in events if isinstance(event.payload, ItemSeen)]


TASKS = (keep_vectors,)
DISPOSABLE = (FILE, f"{FILE}-journal")
