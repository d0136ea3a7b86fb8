"""Every event that Watchline writes, by type. A new module of events is named here."""

from functools import cache
from importlib import import_module

from watchline.events.payloads import Payload

_MODULES = ("payloads", "work", "claims", "editions")
"""The commonest first: a module is loaded only for a type that those before it lack."""


@cache
def _payloads_in(module: str) -> dict[str, type[Payload]]:
    return {
        member.type: member
        for member in vars(import_module(f"watchline.events.{module}")).values()
        if isinstance(member, type) and issubclass(member, Payload) and hasattr(member, "type")
    }


def payload_of(kind: str) -> type[Payload] | None:
    """None for another tool's event."""
    for module in _MODULES:
        if payload := _payloads_in(module).get(kind):
            return payload
    return None


def payloads() -> dict[str, type[Payload]]:
    return {kind: payload for module in _MODULES for kind, payload in _payloads_in(module).items()}
