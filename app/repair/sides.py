"""Which copy of the log each line was written to, and so what the positions in it mean.

Conflict markers and checksums say where a side begins. Where they do not, the events do: a classification names its
item's position, a report names its own, and a delivery's id shows which line was at the position that it names.
"""

from dataclasses import dataclass, field
from itertools import count, pairwise
from zlib import crc32

from watchline.app.repair.pieces import Body, Fork, Piece, Pieces, hole
from watchline.events.envelope import line_hash
from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.payloads import LogOpened, Payload, Role
from watchline.events.positions import positions_in, unique_fields
from watchline.events.registry import payload_of
from watchline.events.repairs import LogRepaired
from watchline.events.report_events import ReportPublished
from watchline.events.work import DeliveryMade
from watchline.store.checksums import Verdict

_FEW, _MANY = 3, 1000
"""How many missing lines one event is enough to prove: `_FEW` with no damaged line nearby, `_MANY` with one."""


@dataclass(eq=False)
class Side:
    """A copy of the log: its parent's first `base` lines, then its own."""

    parent: "Side | None" = None
    base: int = 0
    lines: list[Piece] = field(default_factory=list)
    inherited: int = 0
    """How many of `lines` were there already. If any, this side is the same file, continued after a merge or damage."""
    is_base_certain: bool = True
    confirmed: int = 0
    """Its positions are known to be right up to here."""
    doubtful: range = range(0)
    """The positions at which its writers may have seen another line than the one that `at` returns."""

    @property
    def top(self) -> int:
        return self.base + len(self.lines)

    @property
    def written(self) -> list[Piece]:
        return self.lines[self.inherited :]

    @property
    def is_merged_in(self) -> bool:
        return self.parent is not None and not self.inherited

    def at(self, position: int) -> Piece | None:
        side = self
        while side.parent and position <= side.base:
            side = side.parent
        return side.lines[position - side.base - 1] if side.base < position <= side.top else None

    def sees(self, piece: Piece) -> bool:
        """Whether this side's writers had seen that line."""
        return bool(self.inherited) or piece in (self.at(piece.own), self.at(piece.line))

    def put(self, position: int, pieces: list[Piece]) -> None:
        """Replace this side's lines, from this position on, with these pieces."""
        self.lines[position - self.base - 1 :] = pieces
        for own, piece in enumerate(pieces, position):
            piece.own = own

    def since(self, position: int) -> list[Piece]:
        return self.lines[max(position - self.base - 1, 0) :]


def sides_of(pieces: Pieces) -> list[Side]:
    """The log's sides, in the file's order. The first is the one whose positions stay."""
    finder = _SideFinder(pieces)
    for piece in pieces.all:
        finder.take(piece)
    sides = [side for side in finder.sides if side.written]
    for side in sides:
        if side.is_merged_in:
            side.doubtful = _doubtful(side, pieces.by_line[side.lines[0].line - 2])
    return sides


def _doubtful(side: Side, above: Piece) -> range:
    """The positions that are in doubt because no checksum says which side another tool's lines were written to.

    `above` is the line before the side's first. If it is another tool's, it may really be this side's, in place of one
    that is taken as shared. Until an event confirms the side's positions, either line may also shift all later ones.
    """

    def is_foreign(position: int) -> bool:
        return bool((piece := side.at(position)) and piece.is_foreign)

    first = next(position for position in count(side.base, -1) if not is_foreign(position)) + 1
    if side.confirmed <= side.base and not side.is_base_certain:
        return range(first, side.top + 1) if first <= side.base or above.is_foreign else range(0)
    end = next(position for position in count(side.base + 1) if not is_foreign(position))
    return range(first, end) if first <= side.base and above.is_foreign else range(0)


def _version(body: Body) -> int:
    return hash((body["source_id"], body["item_id"], body["hash"], body["change"]))


class _SideFinder:
    def __init__(self, pieces: Pieces) -> None:
        self.sides = [Side()]
        self._by_line = pieces.by_line
        self._conflicts: list[tuple[Side, int]] = []
        """For each open conflict, the side and the position at which it began."""
        self._items: dict[int, Piece] = {}
        self._classified: set[Piece] = set()
        self._unique: dict[tuple[str, object], Piece] = {}
        self._suspected: tuple[Piece, Side, int, int] | None = None
        """Missing lines that a second event must confirm: the place, the side, its `confirmed`, and the shift."""
        self._opened: Piece | None = None
        self._repaired = max((piece.line for piece in pieces.all if piece.type == LogRepaired.type), default=0)
        """The line of the last repair. The ids of deliveries before it may be of positions that it changed."""

    @property
    def _side(self) -> Side:
        return self.sides[-1]

    def take(self, piece: Piece) -> None:
        if piece.verdict is Verdict.MARKER:
            return self._marker(piece)
        if piece.is_fragment and piece.loss and piece.verdict is not Verdict.DAMAGED:
            return None  # The next line was written straight after this fragment, so it never had a position.
        if piece.fork:
            self._fork(piece.fork)
        elif piece.type == LogOpened.type and self._opened and self._side.sees(self._opened) and not piece.loss:
            self._begin(self._side, self._opened.own - 1)
        self._side.put(self._side.top + 1, [piece])
        if piece.is_event:
            self._check(piece)
        return None

    def _begin(self, parent: Side, base: int, *, is_certain: bool = False) -> Side:
        self.sides.append(Side(parent, base, is_base_certain=is_certain, confirmed=base))
        return self._side

    def _marker(self, piece: Piece) -> None:
        sign = piece.text[:1]
        if sign == b"<":
            self._conflicts.append((self._side, self._side.top))
        elif self._conflicts and sign == b"=":
            self._begin(*self._conflicts[-1], is_certain=True)
        elif self._conflicts and sign == b">":
            self._conflicts.pop()

    def _fork(self, fork: Fork) -> None:
        earlier = (self._side.at(position) for position in range(self._side.top, 0, -1))
        if next((piece for piece in earlier if piece and piece.is_checksum), None) is fork.follows:
            return  # A marker has begun this side.
        base = fork.follows.own if fork.follows else 0
        parent = next((side for side in self.sides if side.at(base) is fork.follows), self.sides[0])
        while (piece := parent.at(base + 1)) and (
            piece.verdict in (Verdict.UNCOVERED, Verdict.TORN) or crc32(piece.text) in fork.sums
        ):
            base += 1
        self._begin(parent, base)

    def _check(self, piece: Piece) -> None:
        """Correct the positions, if this event shows that its writer counted otherwise."""
        if piece.type == ItemSeen.type:
            self._items[_version(piece.body)] = piece
        elif piece.type == ItemClassified.type:
            self._check_classification(piece, piece.body)
        elif piece.type == ReportPublished.type:
            self._check_report(piece, piece.body["to"])
        elif piece.type == LogOpened.type:
            self._opened = self._opened or piece
        elif not piece.is_checksum and (model := payload_of(piece.type)):
            self._check_other(piece, model, piece.body)
            if model is DeliveryMade and piece.line > self._repaired:
                self._check_delivery(piece, DeliveryMade.model_validate(piece.body))

    def _check_delivery(self, piece: Piece, made: DeliveryMade) -> None:
        """Find the line that was sent by the delivery's id, if it is further down the file than `cause` says."""
        side, log_id = self._side, self._opened.body["log_id"] if self._opened else None
        if not (named := side.at(made.cause)) or made.is_of(log_id, line_hash(named.text)):
            return
        below = (self._by_line[at] for at in range(named.line, piece.line - 1))
        piece.cause = sent = next((one for one in below if made.is_of(log_id, line_hash(one.text))), None)
        if sent and side.is_base_certain and side.at(sent.own) is sent:
            self._split_at_foreign(sent, sent.own - made.cause)

    def _split_at_foreign(self, sent: Piece, count: int) -> None:
        """Begin a side after the last `count` foreign lines in a row above `sent`. They are taken as another copy's."""
        side, run = self._side, 0
        # `confirmed` is no bound here, since a report confirms its place even with foreign lines just above it.
        for above in reversed(side.written):
            if (above.loss and not above.is_foreign) or (above.type == ItemSeen.type and above.own <= side.confirmed):
                return  # Damage may explain the move, and nothing above an item that is in its place can.
            run = run + 1 if above.is_foreign and above.own < sent.own else 0
            if run == count > 0:
                base, moved = above.own - 1, side.since(above.own + count)
                del side.lines[-len(moved) :]
                side.confirmed = min(side.confirmed, base)
                self._begin(side, base, is_certain=True).put(base + 1, moved)
                return

    def _check_other(self, piece: Piece, model: type[Payload], body: Body) -> None:
        """Confirm or correct positions from an event that names another both by position and by a unique value."""
        named = [position for _, position in positions_in(model, body)]
        if not named:
            self._unique.update({(name, body[name]): piece for name in unique_fields(model)})
        elif piece.own <= max(named) < piece.line and self._read_as_file(piece, piece, piece.line):
            return
        elif len(named) == 1 and self._unique:
            values = (pair for pair in body.items() if isinstance(pair[1], str))
            target = next(filter(None, map(self._unique.get, values)), None)
            if target and target is self._side.at(named[0]):
                self._side.confirmed = max(self._side.confirmed, named[0])
            elif target and not self._read_as_file(piece, target, named[0]):
                self._shift(target, named[0])

    def _check_classification(self, piece: Piece, body: Body) -> None:
        side, cause, version = self._side, body["cause"], _version(body)
        named, latest = side.at(cause), self._items.get(version)
        is_named = named and named.is_event and named.type == ItemSeen.type and _version(named.body) == version
        if is_named and (named is latest or named not in self._classified):
            piece.cause = named
            side.confirmed = max(side.confirmed, cause)
        elif named and named.loss and named.type in ("", ItemSeen.type) and not (latest and side.sees(latest)):
            piece.cause, named.cause = named, piece
        elif latest:
            piece.cause = latest
            if not self._read_as_file(piece, latest, cause):
                self._shift(latest, cause)
        elif named and cause > side.confirmed and self._is_doubtful():
            piece.cause = lost = hole(named.line, ItemSeen.type)
            side.put(cause, [lost, *side.since(cause)])
            lost.cause, side.confirmed = piece, cause
        if piece.cause:
            self._classified.add(piece.cause)

    def _check_report(self, piece: Piece, last: int) -> None:
        if not self._is_in_place(piece, last) and not self._read_as_file(piece, piece, last + 1):
            self._shift(piece, last + 1)
        piece.has_true_range = self._is_in_place(piece, last)
        # A range that ends before the side's base confirms nothing: the lines after it may not be shared after all.
        if piece.has_true_range and (last >= self._side.base or self._side.is_base_certain):
            self._side.confirmed = piece.own

    def _is_in_place(self, report: Piece, last: int) -> bool:
        """Whether a report's range ends at the report, but for lines that its writer may not have seen.

        Those are its own append's lines, a line that was cut short, and one that another tool had just appended.
        """
        between = (self._side.at(position) for position in range(last + 1, report.own))
        return last < report.own and all(
            one and (one.is_with(report) or one.verdict is Verdict.TORN or not (one.type or one.loss))
            for one in between
        )

    def _is_doubtful(self) -> bool:
        """Whether a line may be missing, or another side may begin, with no checksum to show it."""
        return any(piece.verdict is not Verdict.SOUND for piece in self._side.since(self._side.confirmed))

    def _read_as_file(self, writer: Piece, target: Piece, position: int) -> bool:
        """Begin a side, if the writer counted the lines of a file that was already merged or damaged."""
        for start in self.sides:
            if start.inherited or not start.lines:
                continue
            first = start.lines[0].line if start.parent else 1
            if first <= target.line == position + first - start.base - 1 and target.own != position:
                unconfirmed = self._side.since(self._side.confirmed + 1)
                moved = unconfirmed[max(_session_starts(unconfirmed), default=0) :] or [writer]
                is_even = moved[-1].line - moved[0].line == len(moved) - 1
                if not (is_even and (found := self._by_line[first - 1 : moved[0].line - 1])):
                    continue
                del self._side.lines[-len(moved) :]
                self.sides.append(side := Side(start.parent, start.base, found, len(found)))
                side.put(side.top + 1, moved)
                side.confirmed = max(position, moved[0].own - 1)
                return True
        return False

    def _shift(self, target: Piece, position: int) -> None:
        """Correct the positions, given that `target` was written at `position`. The cause lies after `confirmed`."""
        side, surplus = self._side, target.own - position
        if target.own <= side.confirmed or side.at(target.own) is not target:
            return
        unconfirmed = side.since(side.confirmed + 1)
        before = unconfirmed[: unconfirmed.index(target)]
        lost = [piece for piece in before if piece.loss and not piece.cause]
        if 0 < surplus <= len(lost):
            spare = set(sorted(lost, key=lambda piece: bool(piece.text))[:surplus])
            side.put(side.confirmed + 1, [piece for piece in unconfirmed if piece not in spare])
        elif not (lost or side.is_base_certain) and side.confirmed == side.base >= surplus:
            self._rebase(side, surplus)
        elif not self._is_doubtful():
            return
        elif (surplus > 0 or not lost) and self._split(unconfirmed, len(before), surplus):
            pass
        elif surplus >= 0:
            return
        else:
            place = lost[-1] if lost else target
            if -surplus > (_MANY if lost else _FEW):
                if not self._suspected or self._suspected[1:] != (side, side.confirmed, surplus):
                    self._suspected = (place, side, side.confirmed, surplus)
                    return
                place = self._suspected[0]
            side.put(place.own, [*(hole(place.line) for _ in range(-surplus)), *side.since(place.own)])
        self._side.confirmed = position

    def _rebase(self, side: Side, surplus: int) -> None:
        """Move the side's base by `surplus`: lines with no checksum near the fork were assigned to the wrong side."""
        above, lines = self.sides[-2].lines, side.lines
        while surplus < 0 and above and above[-1].verdict is not Verdict.SOUND:
            lines, surplus = [above.pop(), *lines], surplus + 1
        side.base -= surplus
        side.put(side.base + 1, lines)

    def _split(self, unconfirmed: list[Piece], target: int, surplus: int) -> bool:
        """Begin a side at the likeliest of these lines. Both sides of a fork begin with a new command."""
        side, best = self._side, None
        for start in (0, *_session_starts(unconfirmed[: target + 1])):
            first = unconfirmed[start]
            base, above = first.own - surplus - 1, side.at(first.own - 1)
            named = {position for role, position in self._roles(first) if role is Role.BOUNDARY}
            for parent in self.sides:
                last, following = parent.at(base), parent.at(base + 1)
                if not (last and parent.base < base and above) or (parent is side and surplus < 0):
                    continue
                is_seam = not (following and following.is_with(last)) and not first.is_with(above)
                signs = (
                    is_seam,
                    first.timestamp < above.timestamp,
                    (base in named) - (above.own in named),
                    not following or following.session != last.session,
                    first.session != above.session,
                    last.timestamp <= first.timestamp,
                )
                if (is_seam or unconfirmed[target].type == ItemSeen.type) and (not best or signs > best[0]):
                    best = (signs, parent, base, start)
        if not best or (surplus < 0 and not all(best[0][3:])):
            return False
        _, parent, base, start = best
        del side.lines[start - len(unconfirmed) :]
        self._begin(parent, base, is_certain=True).put(base + 1, unconfirmed[start:])
        return True

    @staticmethod
    def _roles(piece: Piece) -> list[tuple[Role, int]]:
        model = payload_of(piece.type)
        return positions_in(model, piece.body) if model and piece.is_event else []


def _session_starts(pieces: list[Piece]) -> list[int]:
    """The indexes at which another command begins to write. A `kfm-candidate`'s session id is no command's."""
    ours = [(at, piece.session) for at, piece in enumerate(pieces) if piece.session.startswith("watchline-")]
    return [at for (_, earlier), (at, session) in pairwise(ours) if session != earlier]
