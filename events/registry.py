"""Every event that Watchline writes, by type: the core's, and those in each feature's `events` module."""

from collections.abc import Iterator
from functools import cache, lru_cache
from types import ModuleType

from watchline import plugins
from watchline.events import alerts, erasures, item_events, repairs, report_events, source_events, stories, triage, work
from watchline.events import payloads as base
from watchline.events.payloads import Payload


def _modules() -> Iterator[ModuleType]:
    """The modules that define events.

    The core's come first, so a feature's is loaded only for a type that the core lacks.
    """
    yield from (base, source_events, item_events, report_events, work, triage, alerts, stories, erasures, repairs)
    yield from plugins.feature_modules("events")


@cache
def _payloads_in(module: ModuleType) -> dict[str, type[Payload]]:
    return {payload.type: payload for payload in plugins.subclasses_in(module, Payload) if hasattr(payload, "type")}


# Bounded, since a log may hold any number of other tools' types.
@lru_cache(maxsize=1024)
def payload_of(kind: str) -> type[Payload] | None:
    """The model of an event type. None for another tool's type."""
    return next((payload for module in _modules() if (payload := _payloads_in(module).get(kind))), None)


def payloads() -> dict[str, type[Payload]]:
    found: dict[str, type[Payload]] = {}
    for module in _modules():
        if taken := found.keys() & _payloads_in(module).keys():
            raise TypeError(f'{module.__name__} defines the event "{min(taken)}" a second time; give it another type')
        found |= _payloads_in(module)
    return found
