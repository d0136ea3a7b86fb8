"""Keeps damage to the log from hiding later items.

It ends any pause, mute or baseline that a lost line may have ended, and cancels waits that are impossibly long.
"""

import sqlite3
from datetime import timedelta

from watchline.events import times
from watchline.events.envelope import Event
from watchline.events.source_events import (
    SourceChecked,
    SourceImported,
    SourceMuted,
    SourcePaused,
    SourceResumed,
    SourceUnmuted,
)
from watchline.events.work import DeliveryFailed, WorkParked
from watchline.store.projection import Projection
from watchline.store.screening import LineLost

_LONGEST_SOURCE_WAIT = timedelta(days=366)
_LONGEST_ROUTE_WAIT = timedelta(days=2)
"""Both are longer than any setting allows."""


class LossProjection(Projection):
    name, version, tables, reads = "losses", 1, "", ("sources", "work")

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.handle({LineLost: self._lost, SourceChecked: self._checked})
        self.handle(dict.fromkeys((DeliveryFailed, WorkParked), self._failed))

    def _lost(self, event: Event[LineLost]) -> None:
        if event.payload.may_have_been(SourcePaused, SourceResumed):
            self._run("UPDATE sources SET paused_at = NULL WHERE paused_at IS NOT NULL")
        if event.payload.may_have_been(SourceMuted, SourceUnmuted):
            self._run("UPDATE sources SET muted_at = NULL WHERE muted_at IS NOT NULL")
        if event.payload.may_have_been(SourceChecked, SourceImported):
            # The lost line may have ended a baseline. The next check would then record new items as baseline, silently.
            self._run("UPDATE sources SET seeded_position = ? WHERE seeded_position IS NULL", (event.position,))

    def _checked(self, event: Event[SourceChecked]) -> None:
        checked = event.payload
        if _is_too_far(checked.checked_at, _LONGEST_SOURCE_WAIT, checked.retry_at, checked.due_at):
            self._run("UPDATE sources SET retry_at = NULL, due_at = NULL WHERE id = ?", (checked.source_id,))

    def _failed(self, event: Event[DeliveryFailed | WorkParked]) -> None:
        failed = event.payload
        if _is_too_far(event.timestamp, _LONGEST_ROUTE_WAIT, failed.paused_until):
            self._run("UPDATE routes SET paused_until = NULL WHERE paused_until = ?", (failed.paused_until,))
        if isinstance(failed, DeliveryFailed) and _is_too_far(event.timestamp, _LONGEST_ROUTE_WAIT, failed.retry_at):
            self._run("UPDATE pending SET retry_at = NULL WHERE retry_at = ?", (failed.retry_at,))


def _is_too_far(start: str, longest: timedelta, *ends: str | None) -> bool:
    """Whether any end is more than `longest` after the start, or a time has the right form but is not a real date."""
    try:
        return any(end and times.parse(end) - times.parse(start) > longest for end in ends)
    except ValueError:
        return True
