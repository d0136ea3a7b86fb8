"""The delivery status of an event on each route."""

from watchline.app.ops import Row
from watchline.events.routing import route_consumer
from watchline.events.work import DeliveryFailed, DeliveryMade, WorkParked, WorkReleased
from watchline.projections.read_model import ReadModel


def deliveries_of(state: ReadModel, cause: int) -> list[Row]:
    by_consumer: dict[str, Row] = {}
    for result in state.work.results(cause):
        match payload := result.payload:
            case DeliveryMade():
                consumer, outcome, detail = route_consumer(payload.route), "delivered", payload.delivery_id
            case DeliveryFailed():
                consumer, outcome, detail = route_consumer(payload.route), "failed", payload.error
            case WorkParked():
                consumer, outcome, detail = payload.consumer, "parked", payload.error
            case WorkReleased(action="discard"):
                consumer, outcome, detail = payload.consumer, "discarded", ""
            case _:
                continue
        by_consumer[consumer] = {"state": outcome, "at": result.timestamp, "detail": detail}
    for name in state.work.routes_waiting_for(cause):
        by_consumer[name] = {"at": None, "detail": ""} | by_consumer.get(name, {}) | {"state": "waiting"}
    prefix = route_consumer("")
    return [{"route": name.removeprefix(prefix), **row} for name, row in by_consumer.items() if name.startswith(prefix)]
