"""Which events a route is to be sent. It depends on the event alone, so the log says what is still to be sent."""

from watchline.events.custom import CUSTOM, custom_hint, custom_name
from watchline.events.errors import suggest
from watchline.events.item_events import SKIP, ItemClassified, ItemSeen
from watchline.events.payloads import Payload
from watchline.events.registry import payload_of, payloads
from watchline.events.source_events import BROKE, FIRED, RECOVERED, SUCCESSES, SourceChecked
from watchline.events.triage import Action
from watchline.events.work import RouteFilter


def route_names() -> list[str]:
    """Every name that a route can ask for.

    Deliveries have none, since a route that was told of them would loop. Only a consumer's answer has one.
    """
    return list(dict.fromkeys(name for payload in payloads().values() for name in payload.route_names))


def own_type(typed: str, offered: list[str], refusal: str) -> str:
    """The `custom:` name of a user's own type. Otherwise raise a ValueError that suggests an `offered` name."""
    bare = typed.strip().lower().removeprefix(CUSTOM)
    if not payload_of(bare) and (name := custom_name(typed, [*offered, *payloads(), *route_names()])):
        return name
    fix = suggest(bare, offered)
    hint = "" if payload_of(bare) else f"{'' if fix.endswith(('?', '…')) else '.'} {custom_hint(typed)}"
    raise ValueError(f"{refusal}; {fix}{hint}")


def route_consumer(name: str) -> str:
    return f"route:{name}"


def chosen_as(chosen: RouteFilter, payload: Payload) -> str | None:
    """The name under which the filter lets this event through, if it does."""
    if chosen.sources and payload.about_source() not in (None, *chosen.sources):
        return None
    concerned = payload.source_ids if isinstance(payload, Action) else ()
    if chosen.sources and concerned and set(chosen.sources).isdisjoint(concerned):
        return None
    if isinstance(payload, ItemSeen) and payload.change == "baseline":
        return None
    if isinstance(payload, ItemClassified):
        wanted = payload.classification in chosen.classes if chosen.classes else payload.classification != SKIP
        if not wanted:
            return None
    # For a muted source, a route is told only of failures, gaps and recoveries.
    is_muted = vars(payload).get("muted") is True  # A report and a digest have counts under that name.
    names = [] if is_muted else payload.routed_as()
    if isinstance(payload, SourceChecked):
        if payload.outcome in SUCCESSES and payload.failures >= chosen.failures:
            names.insert(0, RECOVERED)
        elif payload.outcome not in SUCCESSES and payload.failures == chosen.failures:
            names.insert(0, BROKE)
        if payload.fired and not is_muted:
            names.insert(0, FIRED)
    return next((name for name in names if name in chosen.events), None)
