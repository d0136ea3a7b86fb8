"""Repair rules for sources: each has one id, and a cursor from which the next check misses nothing."""

import secrets
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from watchline.app.repair.items import ItemRepair
from watchline.app.repair.new_log import NewLog, RepeatError
from watchline.app.repair.pieces import Body, Piece
from watchline.app.repair.sides import Side
from watchline.events.item_events import ItemsCompleted, ItemsDamped, ItemSeen, ItemsRekeyed
from watchline.events.payloads import Payload
from watchline.events.source_events import (
    SUCCESSES,
    WATERMARK,
    CoverageGap,
    Cursor,
    SourceChecked,
    SourceResumed,
    SourceUnmuted,
)
from watchline.projections.read_model import ReadModel
from watchline.projections.sources.state import SourceState

_OF_A_CHECK = {kind.type for kind in (ItemSeen, ItemsRekeyed, ItemsCompleted, ItemsDamped, SourceChecked)}
_NAMING = ("source_id", "source_ids", "renamed_from", "sources")
_BY_SOURCE = ("checks", "read", "watermarks", "set_back", "damped", "muted", "folders")
_LOST = "lines of the log were lost, which may have held its items"


class _Loss(NamedTuple):
    before: SourceState
    until: str | None
    """The end of the gap. None if the item is known, and only its text is lost."""

    @property
    def start(self) -> str | None:
        """The start of the gap. A lost first check leaves a gap only for a watch: a feed lists its entries again."""
        return self.before.covered_at or (self.before.listed_at if self.before.is_watch else None)


class SourceRepair:
    def __init__(self, log: NewLog, items: ItemRepair) -> None:
        self._log = log
        self._items = items
        self._renames: list[tuple[Piece, str, str]] = []
        self._names: dict[str, str] = {}
        """The renames that this side has not seen, from the id that it uses to the new id."""
        self._listed: dict[str, Body] = {}
        self._freshest: dict[int, SourceState] = {}
        self._losses: dict[int, list[_Loss]] = {}
        self._switches: set[tuple[int, str | None]] = set()

    def enter(self, side: Side) -> None:
        self._names = {}
        for piece, former, source_id in self._renames:
            if not side.sees(piece):
                moved = {known: source_id for known, now in self._names.items() if now == former}
                self._names = {former: source_id} | self._names | moved
        if side.is_merged_in:
            for source in self._log.read(lambda state: state.sources.all()):
                if (source.covered_at or "") > (self._freshest.get(source.key, SourceState()).covered_at or ""):
                    self._freshest[source.key] = source

    def renamed(self, body: Body) -> Body:
        if not self._names:
            return body
        renamed: Body = _renamed(body, self._names)
        for former, source_id in self._names.items():
            if str(body.get("event_id", "")).rsplit("-", 2)[0] == (prefix := f"kfm-cand-{former}"):
                renamed["event_id"] = f"kfm-cand-{source_id}{body['event_id'].removeprefix(prefix)}"
        return renamed

    def listed(self, side: Side, piece: Piece, body: Body) -> Body:
        source_id, former = body["source_id"], body.get("renamed_from")
        details = {name: value for name, value in body.items() if name != "renamed_from"}
        if side.is_merged_in and former in (None, source_id) and self._listed.get(source_id) == details:
            raise RepeatError
        self._listed[source_id] = details
        if former and former != source_id:
            self._listed.pop(former, None)
            self._renames.append((piece, former, source_id))
            self._items.rename(former, source_id)
        return body

    def lose(self, lost: list[Piece], above: Piece | None, below: Piece | None, now: str) -> None:
        """Take note of lines that are lost one after another, given their neighbours."""
        is_one = len(lost) == 1 and b"\0" not in lost[0].text
        kinds = {lost[0].type} if is_one else {""}
        # A check's items are followed by its closing event, so a single lost item belongs to the next line's source.
        source_id = self._source_of(below)
        is_all = not is_one and not (above and below and above.is_with(below) and self._source_of(above) == source_id)
        may_be_items = is_all or bool(source_id and kinds & {"", ItemSeen.type})
        may_be_switch = bool(kinds & {"", SourceResumed.type, SourceUnmuted.type}) and (is_all or not source_id)
        if not (may_be_items or may_be_switch):
            return
        for source in self._log.read(lambda state: state.sources.all()):
            if may_be_items and (is_all or source.id == source_id):
                self._losses.setdefault(source.key, []).append(_Loss(source, (below and below.timestamp) or now))
            if may_be_switch:
                self._switches.update((source.key, at) for at in (source.paused_at, source.muted_at) if at)

    def lose_text(self, source_id: str) -> None:
        if source := self._log.read(lambda state: state.sources.get(source_id)):
            self._losses.setdefault(source.key, []).append(_Loss(source, None))

    def to_send_again(self) -> list[str]:
        """The push sources that may have lost an item, or its text."""
        sources = self._log.read(lambda state: state.sources.all())
        return [source.id for source in sources if source.id and source.is_push and source.key in self._losses]

    def put_right(self, now: str, state: ReadModel) -> Iterator[Payload]:
        for source in state.sources.all():
            if not source.id:
                continue
            # A lost line may have ended the pause or the mute, and staying silent by mistake is the worse error.
            if (source.key, source.paused_at) in self._switches:
                yield SourceResumed(source_id=source.id)
            if (source.key, source.muted_at) in self._switches:
                yield SourceUnmuted(source_id=source.id)
            losses = self._losses.get(source.key, [])
            gaps = {loss.start: loss.until for loss in losses if loss.until}
            for start, end in gaps.items():
                if start:
                    yield CoverageGap(source_id=source.id, start=start, end=max(start, end or now), reason=_LOST)
            freshest = self._freshest.get(source.key, source)
            last = source.covered_at if source.outcome in SUCCESSES else source.checked_at
            best = freshest if (freshest.covered_at or "") > (last or "") else source
            if best.covered_at and (losses or best is not source):
                is_usable = not losses and best.url == source.url
                yield SourceChecked(
                    source_id=source.id,
                    outcome="clean",
                    reason=best.reason if best.outcome in SUCCESSES else "",
                    cursor=best.cursor if is_usable else _reading_again(best, losses),
                    check_id=f"repair-{secrets.token_hex(6)}",
                    checked_at=best.covered_at,
                )

    def _source_of(self, piece: Piece | None) -> str | None:
        if piece and piece.loss:
            return self.renamed(piece.cause.body)["source_id"] if piece.cause else None
        return self.renamed(piece.body)["source_id"] if piece and piece.type in _OF_A_CHECK else None


def _reading_again(source: SourceState, losses: list[_Loss]) -> Cursor:
    """A cursor that makes the next check read again: no ETag or date, and the watermark from before the loss."""
    cursor = {name: value for name, value in source.cursor.items() if name in ("extractor", WATERMARK)}
    if marks := [mark for loss in losses if (mark := loss.before.watermark) is not None]:
        cursor[WATERMARK] = min(marks)
    return cursor


def _renamed(value: Any, names: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        keys = names if key in _BY_SOURCE else {}
        return {keys.get(name, name): _renamed(one, names, "" if keys else name) for name, one in value.items()}
    if isinstance(value, list):
        return list(map(partial(_renamed, names=names, key=key), value))
    return names.get(value, value) if key in _NAMING and isinstance(value, str) else value
