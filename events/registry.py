"""Every event that Watchline writes, by type. A new module of events is named here."""

from watchline.events import claims, editions, payloads, work
from watchline.events.payloads import Payload

PAYLOADS: dict[str, type[Payload]] = {
    member.type: member
    for module in (payloads, work, claims, editions)
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Payload) and hasattr(member, "type")
}
