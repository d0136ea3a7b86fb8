"""Which addresses a check may connect to."""

from watchline.events.checks import FetchPolicy, Request
from watchline.system.http.addresses import AddressGuard


def address_guard(policy: FetchPolicy) -> AddressGuard:
    return AddressGuard(policy.allow_private, policy.trust_proxy)


def guard_for(request: Request) -> AddressGuard | None:
    """The guard for the request's `Client`, or None if the source may reach any address."""
    return address_guard(request.policy) if request.source.public_hosts_only else None
