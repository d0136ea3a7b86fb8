"""A digest that a person asks for."""

from watchline.app.application import Watchline
from watchline.app.engine.heartbeat import is_serving
from watchline.app.ops import Row
from watchline.app.ops.deliveries import deliveries_of
from watchline.app.routing.router import Router
from watchline.consumers.delivery.routes import Route
from watchline.events.alerts import DigestMade
from watchline.events.errors import UsageError, WatchlineError
from watchline.events.routing import route_consumer
from watchline.events.work import WorkReleased
from watchline.projections.read_model import ReadModel


def send_digest(app: Watchline, route: Route) -> tuple[DigestMade, int]:
    """Make and send the digest, after any earlier messages that wait. Return it and the number of messages sent.

    While `serve` is running, `serve` does the sending, and the number is 0.
    """
    if not route.has_digests:
        fix = 'it is sent each item as it comes. To collect them, give it a line such as digest = "0 8 * * *"'
        raise UsageError(f"route {route.name} has no digest: {fix}")
    app.workspace.require_log()
    consumer = route_consumer(route.name)

    def end_back_offs(state: ReadModel) -> tuple[list[WorkReleased], list[int]]:
        waiting = [work for work in state.work.waiting() if work.consumer == consumer]
        retries = [
            WorkReleased(consumer=consumer, cause=work.position, action="retry") for work in waiting if work.attempts
        ]
        return retries, [work.position for work in waiting]

    def outcomes(state: ReadModel) -> list[Row]:
        return [row for position in messages for row in deliveries_of(state, position) if row["route"] == route.name]

    with app.recording() as store:
        [made] = Router(app.workspace, store, app.configuration).make_digests(route.name)
        messages = store.write(end_back_offs)
    assert isinstance(made, DigestMade)
    if is_serving(app.workspace):
        return made, 0
    for row in sorted(store.read(outcomes), key=lambda row: not row["detail"]):
        if row["state"] == "parked":
            raise WatchlineError(f"route {route.name}: {row['detail']}; `watchline streams retry` sends it again")
        if row["state"] == "waiting":
            why = row["detail"] or "it may send nothing more just now"
            raise WatchlineError(f"route {route.name}: {why}; the digest is kept, and a later run sends it")
    return made, len(messages)
