"""The sides of a log, written one after another as one history."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby

import orjson
from pydantic import ValidationError

from watchline.app.repair.items import ItemRepair, from_classification
from watchline.app.repair.marks import marked_by_views, with_items
from watchline.app.repair.new_log import NewLog, RepeatError
from watchline.app.repair.pieces import Body, Piece, Pieces, RepairNote
from watchline.app.repair.reports import ReportRepair, without_lost_wording
from watchline.app.repair.sides import Side
from watchline.app.repair.sources import SourceRepair
from watchline.app.repair.work import WorkRepair
from watchline.events.alerts import DigestMade, ItemsRouted
from watchline.events.envelope import encode
from watchline.events.item_events import ItemClassified, ItemsCompleted, ItemsDamped, ItemSeen
from watchline.events.payloads import FORMAT, LogChecksum, LogOpened, Payload, Role
from watchline.events.positions import GoneError, mapped, unique_fields
from watchline.events.registry import payloads
from watchline.events.repairs import LineRemoved, LogRepaired
from watchline.events.report_events import KfmCandidate, ReportPublished
from watchline.events.source_events import CoverageGap, SourceListed, SourceResumed, SourcesUnchanged, SourceUnmuted
from watchline.events.stories import StoriesMatched
from watchline.events.triage import ItemsMarked
from watchline.events.work import (
    DeliveryFailed,
    DeliveryMade,
    RouteClosed,
    RouteOpened,
    SubscriptionMoved,
    WorkParked,
    WorkReleased,
)
from watchline.store.checksums import Verdict

Rule = Callable[[Side, Piece, Body], Body]
"""Takes an event with the new log's positions. Returns it, perhaps changed, or raises `RepeatError` or `GoneError`."""

_CHANGED_BY_A_REPAIR = {"source_id", "renamed_from", "event_id", "report_id", "mode", "change", "view"}
_ATTEMPTS = (DeliveryFailed, WorkParked, WorkReleased)
_ADVICE = {
    CoverageGap: "{source_id} has a possible gap from {start} to {end}",
    SourceResumed: "{source_id} is resumed, since a lost line may have done that",
    SourceUnmuted: "{source_id} is unmuted, since a lost line may have done that",
}
_SEND_AGAIN = "{} is a push source, which Watchline cannot read again; have its items sent again (repeats do no harm)"


class Rebuild:
    """Writes the new log. `untrue` has the problem of each line that an earlier attempt found to contradict it."""

    def __init__(self, log: NewLog, pieces: Pieces, untrue: Mapping[int, str], now: str) -> None:
        self.log = log
        self.notes = pieces.notes
        self.origins: dict[int, int] = {}
        """For each position in the new log, the line of the original that it came from."""
        self.first_moved = 0
        """The first line of the original that has another position now."""
        self._untrue = untrue
        self._copies = 1
        self._now, self._session = now, f"watchline-{secrets.token_hex(4)}"
        self._latest = next((piece.timestamp for piece in pieces.all if piece.is_event), now)
        """The last event's time, for a line that replaces a removed one: `replay --to` needs times in order."""
        self._counts = Counter(restored=sum(piece.is_restored for piece in pieces.all))
        self._models = payloads()
        self._facts: dict[object, Piece] = {}
        self._occurrences: Counter[object] = Counter()
        self._viewed: dict[Piece, list[int]] = {}
        self._foreign: list[Piece] = []
        """Other tools' lines, from the first that may have been written to this side."""
        self._by_line = pieces.by_line
        self._items = items = ItemRepair(log, self.notes)
        self._work = work = WorkRepair(log)
        self._reports = ReportRepair(log, self.notes)
        self._sources = SourceRepair(log, items)
        self._rules: dict[type[Payload], Rule] = {
            SourceListed: self._sources.listed,
            ItemSeen: items.seen,
            ItemsDamped: items.revised,
            ItemsCompleted: items.revised,
            ItemClassified: items.classified,
            KfmCandidate: items.candidate,
            ReportPublished: self._reports.published,
            RouteOpened: work.opened,
            RouteClosed: work.closed,
            ItemsRouted: work.routed,
            DigestMade: work.digested,
            DeliveryMade: work.delivered,
            **dict.fromkeys(_ATTEMPTS, work.attempted),
            SubscriptionMoved: work.subscribed,
            StoriesMatched: _without_self_joins,
            ItemsMarked: items.marked,
        }

    def write(self, sides: list[Side], original: str) -> LogRepaired:
        self._copies = 1 + sum(side.is_merged_in for side in sides)
        for side in sides:
            self._enter(side)
            for is_lost, group in groupby(side.written, _is_lost):
                if is_lost:
                    lost = list(group)
                    self._sources.lose(lost, side.at(lost[0].own - 1), side.at(lost[-1].own + 1), self._now)
                for piece in lost if is_lost else group:
                    self._take(side, piece)
        counts = {name: self._counts[name] for name in ("repeats", "restored", "removed")}
        repaired = LogRepaired(original=original, copies=self._copies, **counts)
        for payload in (*self._closing(), repaired):
            self.log.add(encode(payload, self._now, self._session))
            if advice := _ADVICE.get(type(payload)):
                self.notes.append(RepairNote(0, advice.format_map(vars(payload))))
        self.notes += (RepairNote(0, _SEND_AGAIN.format(source_id)) for source_id in self._sources.to_send_again())
        self.log.seal(self._now, self._session)
        return repaired

    def _closing(self) -> Iterator[Payload]:
        if not self.log.read(lambda state: state.log.log_id):
            yield LogOpened(log_id=secrets.token_hex(8), format=FORMAT)
        if self._reports.batches:
            yield SourcesUnchanged(checks={}, batches=(*self._reports.batches,))
        yield from self._items.newest_again()
        yield from self.log.read(lambda state: [*self._sources.put_right(self._now, state)])
        yield from self.log.read(lambda state: [*self._work.sent_already(state)])

    def _enter(self, side: Side) -> None:
        shared = last.reach if (last := side.at(side.doubtful.start - 1 if side.doubtful else side.base)) else 0
        self._work.enter(shared if side.is_merged_in else len(self.log), self._items.last_classified)
        self._foreign = [one for one in self._by_line[last.line if last else 0 :] if side.doubtful and one.is_foreign]
        self._work.may_repeat |= side.is_merged_in
        self._sources.enter(side)
        self._viewed = marked_by_views(side) if side.is_merged_in else {}
        self._occurrences.clear()

    def _take(self, side: Side, piece: Piece) -> None:
        if piece.is_checksum:
            if self.log.unsealed or piece.own == len(self.log) + 1:
                self.log.seal(piece.timestamp, piece.session, "" if side.is_merged_in else piece.body["id"])
                piece.new = len(self.log)
        elif piece.loss and not piece.cause:
            self._take_lost(piece)
        else:
            try:
                if piece.loss:
                    self._make_again(piece)
                if self._copies > 1:
                    self._refuse_copy(side, piece)
                line = self._rewritten(side, piece) if piece.type else piece.text
                self._add(piece, _respaced(piece) if side.is_merged_in and line is piece.text else line)
            except RepeatError as repeat:
                piece.new, self._work.may_repeat = repeat.position, True
                self._counts["repeats"] += 1
                self._leave_out(piece, "it repeated a fact")
            except GoneError as error:
                piece.loss = str(error) or "names an event that is lost"
                self._take_lost(piece)
        piece.reach, self._latest = len(self.log), piece.timestamp if piece.is_event else self._latest

    def _add(self, piece: Piece, line: bytes) -> None:
        piece.new = self.log.add(line, is_old=line is piece.text and piece.verdict is Verdict.UNCOVERED)
        self.origins[piece.new] = piece.line
        if piece.new != piece.own or line is not piece.text or piece.is_restored:
            self._reports.last_change = piece.new
        if piece.new != piece.own:
            self.first_moved = self.first_moved or piece.line
        if piece.verdict is Verdict.STRAY and self._copies == 1:
            self.notes.append(
                RepairNote(piece.line, "no checksum vouches for it at this place; it is kept as it reads")
            )

    def _take_lost(self, piece: Piece) -> None:
        if piece.verdict is Verdict.TORN:
            self.notes.append(
                RepairNote(piece.line, "its write was cut short, so it was never recorded, and is left out")
            )
            self._leave_out(piece, "its write was cut short")
            return
        self._counts["removed"] += 1
        what = f"the {piece.type}" if piece.type else "it"
        text = f"{what} {piece.loss}, and is left out" if piece.text else "a line before it is missing"
        if piece.type == LogChecksum.type:
            text = f"the checksum {piece.loss}, so the lines that it covered are kept as they read"
        self.notes.append(RepairNote(piece.line, text))
        self._leave_out(piece, f"it {piece.loss.partition(' (')[0]}")  # The details may quote an item.

    def _leave_out(self, piece: Piece, reason: str) -> None:
        if piece.own == len(self.log) + 1:
            self.log.add(encode(LineRemoved(reason=reason), self._latest, self._session))
        self._reports.last_change = len(self.log) + 1

    def _make_again(self, piece: Piece) -> None:
        assert piece.cause
        item = from_classification(piece.cause.body)
        made = "its title and link are taken from its classification, and its text is recorded when next seen"
        self.notes.append(RepairNote(piece.line, f"the item {item.item_id} of {item.source_id} {piece.loss}; {made}"))
        self._sources.lose_text(self._sources.renamed({"source_id": item.source_id})["source_id"])
        self._counts["restored"] += 1
        piece.type, piece.timestamp, piece.session = item.type, piece.cause.timestamp, piece.cause.session
        piece.text, piece.loss, piece.is_restored = encode(item, piece.timestamp, piece.session), "", True

    def _refuse_copy(self, side: Side, piece: Piece) -> None:
        """Raise RepeatError if another side had this event. After an earlier repair, its positions may differ."""
        if piece.type == ItemSeen.type or not (piece.type or b'"timestamp"' in piece.text):
            return
        key: object = piece.text.rstrip()
        if piece.type:
            words = [
                one for name, one in piece.body.items() if isinstance(one, str) and name not in _CHANGED_BY_A_REPAIR
            ]
            key = (piece.type, piece.timestamp, piece.session, hash(tuple(words)))
        self._occurrences[key] += 1
        first = self._facts.setdefault((key, self._occurrences[key]), piece)
        if not side.sees(first) and piece.type not in (ItemClassified.type, DeliveryMade.type, KfmCandidate.type):
            raise RepeatError(first.new)

    def _rewritten(self, side: Side, piece: Piece) -> bytes:
        if problem := self._untrue.get(piece.line):
            raise GoneError(f"cannot be true ({problem})")
        model, envelope = self._models[piece.type], orjson.loads(piece.text)
        body = written = envelope["payload"]
        if piece in self._viewed:
            body = with_items(body, self._viewed[piece])
        if model is ReportPublished:
            body = without_lost_wording(side, body)
        body = self._sources.renamed(mapped(model, body, partial(self._position, side, piece)))
        if event_id := model is not KfmCandidate and self._items.event_ids.get(written.get("event_id", "")):
            body = body | {"event_id": event_id}
        if body != written:
            try:
                model.model_validate(body)
            except ValidationError:
                raise GoneError from None
        self._refuse_second(model, piece, body)
        if rule := self._rules.get(model):
            body = rule(side, piece, body)
        return piece.text if body == written else orjson.dumps(envelope | {"payload": body})

    def _refuse_second(self, model: type[Payload], piece: Piece, body: Body) -> None:
        if not (names := unique_fields(model)) and model is not LogOpened:
            return
        first = self._facts.setdefault((model, *(body[name] for name in names)), piece)
        if first is piece:
            return
        if not names or orjson.loads(self.log.lines[first.new - 1])["payload"] == body:
            raise RepeatError(first.new)
        raise GoneError(f"differs from line {first.line}, which has the same {' and '.join(names)}")

    def _position(self, side: Side, piece: Piece, role: Role, position: int) -> int:
        if role is Role.BOUNDARY:
            last = side.at(position) if position < piece.own else None
            while last and not last.reach:  # A conflict marker, which a later writer counted.
                last = side.at(position := position - 1)
            return last.reach if last else min(position, len(self.log)) if position < piece.own else len(self.log)
        is_known = piece.type == ItemClassified.type or (piece.type == DeliveryMade.type and piece.cause)
        target = piece.cause if is_known else side.at(position)
        if position in side.doubtful and not piece.cause and self._models[piece.type] in (DeliveryMade, *_ATTEMPTS):
            target = self._work.doubtful_cause(side, piece, self._foreign)
        if not (target and target.new):
            raise RepeatError if target and not target.loss else GoneError
        return self._items.stable_id(target.new) if role is Role.ITEM else target.new


def _respaced(piece: Piece) -> bytes:
    """The line with a space added, so that git cannot match a moved line with its original in an unrepaired clone.

    Git would then interleave the two histories. In an event the space goes before the last brace, since editors
    strip a space at the end of a line, and a checksum would take that for damage.
    """
    return piece.text.rstrip()[:-1] + b" }" if piece.type else piece.text + b" "


def _is_lost(piece: Piece) -> bool:
    """Whether an event may have been lost here. A line cut short by a crash was never recorded, and is redone."""
    is_harmless = piece.verdict is Verdict.TORN or piece.type == LogChecksum.type or piece.is_foreign
    return bool(piece.loss) and not piece.cause and not is_harmless


def _without_self_joins(side: Side, piece: Piece, body: Body) -> Body:
    return body | {"joins": [one for one in body["joins"] if one["item"] != one["other"]]} if "joins" in body else body
