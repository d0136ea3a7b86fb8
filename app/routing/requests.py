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
from watchline.projections.read_model import ReadModel


def send_digest(app: Watchline, route: Route) -> tuple[DigestMade, bool]:
    """The digest, and whether the receiver has taken it. If not, it is empty, or `serve` is sending it."""
    if not route.has_digests:
        fix = 'it is sent each item as it comes. To collect them, give it a line such as digest = "0 8 * * *"'
        raise UsageError(f"route {route.name} has no digest: {fix}")
    app.workspace.require_log()
    with app.recording() as store:
        [made] = Router(app.workspace, store, app.configuration).make_digests(route.name)
        position = store.read(lambda state: state.routing.last_digests()[route.name].position)
    assert isinstance(made, DigestMade)

    def read(state: ReadModel) -> tuple[list[Row], str]:
        worst = state.work.most_tried(route_consumer(route.name))
        return deliveries_of(state, position), (worst and worst.error) or "its route is at its limit for this hour"

    deliveries, error = store.read(read)
    for delivery in deliveries:
        if delivery["state"] == "parked":
            raise WatchlineError(f"route {route.name}: {delivery['detail']}; `watchline streams retry` sends it again")
        if delivery["state"] == "waiting" and not is_serving(app.workspace):
            raise WatchlineError(f"route {route.name}: {error}; the digest is kept, and a later run sends it")
    return made, any(delivery["state"] == "delivered" for delivery in deliveries)
