"""Which events a route is owed. It depends on the event alone, so the log says what is still to be sent."""

from watchline.events import kfm
from watchline.events.claims import ClaimChecked, ClaimReviewed
from watchline.events.payloads import (
    SKIP,
    SUCCESSES,
    ItemClassified,
    ItemSeen,
    KfmCandidate,
    KfmDecided,
    Payload,
    SourceChecked,
)
from watchline.events.work import RouteFilter

BROKE, RECOVERED, FIRED = "source-broke", "source-recovered", "watch-fired"
_VERDICTS = {"PASS": "claim-passed", "FAIL": "claim-failed", "NEEDS_REVIEW": "claim-needs-review"}
# The bookkeeping of delivery is not here: a route that was told of its own failures would never rest.
ROUTABLE = (
    "item-classified",
    "kfm-candidate",
    "coverage-gap",
    BROKE,
    RECOVERED,
    FIRED,
    "report-published",
    "item-seen",
    "source-checked",
    "source-listed",
    "catalog-seen",
    "kfm-decided",
    "claim-submitted",
    "claim-checked",
    "claim-reviewed",
    *_VERDICTS.values(),
)


def route_consumer(name: str) -> str:
    return f"route:{name}"


def source_of(payload: Payload) -> str | None:
    if isinstance(payload, KfmCandidate | KfmDecided) and payload.event_id:
        return kfm.source_of(payload.event_id)
    return getattr(payload, "source_id", None)


def chosen_as(chosen: RouteFilter, payload: Payload) -> str | None:
    """The name under which the filter lets this event through, if it does."""
    if chosen.sources and source_of(payload) not in (None, *chosen.sources):
        return None
    if isinstance(payload, ItemSeen) and payload.change == "baseline":
        return None
    if isinstance(payload, ItemClassified):
        wanted = payload.classification in chosen.classes if chosen.classes else payload.classification != SKIP
        if not wanted:
            return None
    names = [payload.type]
    if isinstance(payload, SourceChecked):
        if payload.outcome in SUCCESSES and payload.failures >= chosen.failures:
            names.insert(0, RECOVERED)
        elif payload.outcome not in SUCCESSES and payload.failures == chosen.failures:
            names.insert(0, BROKE)
        if payload.fired:
            names.insert(0, FIRED)
    if isinstance(payload, ClaimChecked | ClaimReviewed):
        names.insert(0, _VERDICTS[payload.verdict])
    return next((name for name in names if name in chosen.events), None)
