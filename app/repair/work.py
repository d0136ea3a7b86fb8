"""Repair rules for routes and subscribers: what either side sent is not sent again, and what neither sent still is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from watchline.app.repair.new_log import NewLog, RepeatError
from watchline.app.repair.pieces import Body, Piece
from watchline.app.repair.sides import Side
from watchline.events.alerts import DigestMade
from watchline.events.envelope import line_hash
from watchline.events.positions import GoneError
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryMade, RouteClosed, WorkReleased
from watchline.projections.read_model import ReadModel


class WorkRepair:
    def __init__(self, log: NewLog) -> None:
        self._log = log
        self._filters: dict[str, Body] = {}
        self._openings: dict[str, Piece] = {}
        self._decided: dict[str, int] = {}
        self._told: defaultdict[str, set[int]] = defaultdict(set)
        self._held: defaultdict[str, set[int]] = defaultdict(set)
        self._delivered: dict[tuple[str, int], int] = {}
        self._also_told: dict[int, list[int]] = {}
        """By a digest's position, all its original items, if some were dropped because another side had sent them."""
        self._sent_otherwise: set[tuple[str, int]] = set()
        self._checkpoints: dict[tuple[str, str], int] = {}
        self._shared = self._others = self._unseen_item = 0
        self.may_repeat = False
        """Whether an event has been found twice. Until then the router's decisions stand as they are."""

    def enter(self, shared: int, last_classified: int) -> None:
        """Begin a side, whose writers had not seen the new log after the position `shared`."""
        self._shared, self._others = shared, len(self._log)
        self._unseen_item = last_classified if last_classified > shared else 0

    def opened(self, side: Side, piece: Piece, body: Body) -> Body:
        route, chosen = body["route"], body["filter"]
        if side.is_merged_in and self._filters.get(route) == chosen:
            raise RepeatError
        if side.is_merged_in and (former := _former_name(side, piece, route)) in self._filters:
            # Take over what waits under the former name on either side, since the closing that follows discards it.
            waiting = self._log.read(lambda state: state.routing.waiting_from(former))
            body = body | {"start": waiting or len(self._log) + 1}
        elif side.is_merged_in and route not in self._filters and chosen.get("has_digests") and self._unseen_item:
            # Items that wait for the route's digest may be kept as the other side's lines, which come before this one.
            body = body | {"start": min(body.get("start") or self._others, self._shared + 1)}
        self._filters[route], self._openings[route] = chosen, piece
        self._decided.setdefault(route, (body.get("start") or len(self._log) + 1) - 1 or 1)
        return body

    def closed(self, side: Side, piece: Piece, body: Body) -> Body:
        is_rename = (new := body.get("renamed_to", "")) and body["route"] in self._filters
        if is_rename and not (new in self._openings and self._openings[new].is_with(piece)):
            # The old name stays open with its items, so that the next run renames it again or warns of them.
            raise GoneError("passes its items to a route whose opening is not kept")
        if self._filters.pop(body["route"], None) is None and side.is_merged_in:
            raise RepeatError
        return body

    def routed(self, side: Side, piece: Piece, body: Body) -> Body:
        routes = {}
        for route, alerts in body["routes"].items():
            reasons = {reason: self._untold(route, causes) for reason, causes in alerts.get("by_reason", {}).items()}
            by_reason = {reason: causes for reason, causes in reasons.items() if causes}
            routes[route] = _changed(alerts, by_reason=by_reason, held=self._unheld(route, alerts))
        return body | {"through": self._through(routes, body["through"]), "routes": routes}

    def digested(self, side: Side, piece: Piece, body: Body) -> Body:
        route, written = body["route"], body.get("stories", [])
        stories = [untold for story in written if (untold := self._untold(route, story))]
        if stories != written:
            self._also_told[len(self._log) + 1] = [cause for story in written for cause in story]
        through = body.get("through") and self._through([route], body["through"])
        return _changed(body, stories=stories, held=self._unheld(route, body), through=through)

    def delivered(self, side: Side, piece: Piece, body: Body) -> Body:
        consumer, cause = route_consumer(body["route"]), body["cause"]
        self._sent_otherwise.update((consumer, one) for one in self._also_told.get(cause, ()))
        if (first := self._delivered.setdefault((consumer, cause), len(self._log) + 1)) <= len(self._log):
            raise RepeatError(first)
        return body

    def doubtful_cause(self, side: Side, piece: Piece, lines: list[Piece]) -> Piece:
        """The event that a record of work is about, when its position may mean either side's line.

        A delivery's id tells which of the `lines` it is. Any other record is left out, since a wrong guess could stop
        an unsent event from being sent.
        """
        if piece.type == DeliveryMade.type:
            made, log_id = DeliveryMade.model_validate(piece.body), self._log.read(lambda state: state.log.log_id)
            for one in filter(None, (side.at(made.cause), *lines)):
                if one.new and made.is_of(log_id, line_hash(one.text)):
                    return one
        raise GoneError("may name the wrong event (so an event may be sent again)")

    def attempted(self, side: Side, piece: Piece, body: Body) -> Body:
        if (body.get("consumer") or route_consumer(body["route"]), body["cause"]) in self._delivered:
            raise RepeatError
        return body

    def subscribed(self, side: Side, piece: Piece, body: Body) -> Body:
        """Move a group's position back to before the first event that it received on neither side."""
        group, position = (body["event_type"], body["group"]), body["position"]
        if side.is_merged_in:
            reached = self._checkpoints.get(group, 0)
            after = max(reached, self._shared)
            unread = self._log.read(lambda state: state.log.lines_after(after, 1, body["event_type"]))
            if unread and unread[0][0] <= self._others:
                position = min(position, unread[0][0] - 1)
            if position <= reached and group in self._checkpoints:
                raise RepeatError
        self._checkpoints[group] = position
        return body | {"position": position}

    def sent_already(self, state: ReadModel) -> Iterator[WorkReleased]:
        """Discard the messages that wait or are parked on one side, and that the other side has sent."""
        sent = self._sent_otherwise | self._delivered.keys()
        for consumer, position, *_ in (*state.work.parked(), *state.work.waiting()):
            digest = state.log.event_of(DigestMade, position)
            causes = [cause for story in digest.payload.stories for cause in story] if digest else []
            if (consumer, position) in sent or (causes and all((consumer, cause) in sent for cause in causes)):
                yield WorkReleased(consumer=consumer, cause=position, action="discard")

    def _untold(self, route: str, causes: list[int]) -> list[int]:
        told = self._told[route]
        untold = [cause for cause in dict.fromkeys(causes) if cause not in told] if self.may_repeat else causes
        told.update(untold)
        return untold

    def _unheld(self, route: str, decision: Body) -> list[Body]:
        held: list[Body] = decision.get("held", [])
        if self.may_repeat:
            held = [
                one for one in held if one["cause"] not in self._told[route] and one["cause"] not in self._held[route]
            ]
        self._held[route].update(one["cause"] for one in held)
        return held

    def _through(self, routes: Iterable[str], through: int) -> int:
        """Lower `through` to before the other side's items. The router then looks again, and skips what was sent."""
        waiting = [at for route in routes if (at := self._decided.get(route, through)) < self._unseen_item]
        through = min([through, *(max(at, self._shared, 1) for at in waiting)])
        for route in routes:
            self._decided[route] = max(self._decided.get(route, 0), through)
        return through


def _former_name(side: Side, opening: Piece, route: str) -> str:
    """The route that this opening renames, or "". Its closing is later in the same append."""
    append = takewhile(opening.is_with, side.since(opening.own))
    closings = (one.body for one in append if one.is_event and one.type == RouteClosed.type)
    return next((one["route"] for one in closings if one.get("renamed_to") == route), "")


def _changed(body: Body, **fields: object) -> Body:
    """The body with these fields set. An empty field is not added, so that it stays out of the log."""
    return body | {name: value for name, value in fields.items() if value or name in body}
