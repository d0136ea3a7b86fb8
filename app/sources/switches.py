"""Pausing, resuming, muting and unmuting sources. Each is an event, so every process that reads the log obeys it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from watchline.app.application import Watchline
from watchline.app.run import sync_configuration
from watchline.app.sources.names import source_named
from watchline.events.source_events import SourceMuted, SourcePaused, SourceResumed, SourceSwitched, SourceUnmuted
from watchline.events.sources import Source
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

Switch = Literal["pause", "resume", "mute", "unmute"]

_EVENTS: dict[Switch, type[SourceSwitched]] = {
    "pause": SourcePaused,
    "resume": SourceResumed,
    "mute": SourceMuted,
    "unmute": SourceUnmuted,
}


class Switched(NamedTuple):
    changed: list[Source]
    unchanged: list[Source]
    """The sources that were in that state already."""


def switch(app: Watchline, action: Switch, names: Sequence[str], by: str = "") -> Switched:
    """Apply the action to the sources with these ids, titles or URLs. If any name is refused, nothing is recorded."""
    app.reload()
    config = app.configuration
    sources = {source.id: source for source in (source_named(config.sources, name) for name in names)}

    def decide(state: ReadModel) -> tuple[list[SourceSwitched], Switched]:
        known, done = state.sources.named(list(sources)), Switched([], [])
        for source in sources.values():
            (done.changed if _would_change(action, known[source.id]) else done.unchanged).append(source)
        return [_EVENTS[action](source_id=source.id, by=by) for source in done.changed], done

    with app.recording() as store:
        # The log must first have each source under its present id, and the time from which a new source is watched.
        sync_configuration(app, config)
        return store.write(decide)


def _would_change(action: Switch, past: SourceState) -> bool:
    is_on = bool(past.paused_at if action in ("pause", "resume") else past.muted_at)
    return is_on != (action in ("pause", "mute"))
