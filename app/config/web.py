"""The `[web]` table of the settings: which reverse proxies are trusted, and which header names the user."""

import re
from ipaddress import ip_address, ip_network
from typing import Annotated, Self

from pydantic import BaseModel, field_validator, model_validator

from watchline.events.lists import ONE_OR_MANY


class WebSettings(BaseModel, frozen=True, extra="forbid"):
    proxy_addresses: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    proxy_header: str = ""
    """The header in which those proxies name the person who is signed in."""

    @field_validator("proxy_addresses")
    @classmethod
    def _are_networks(cls, written: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(_network, written))

    @field_validator("proxy_header")
    @classmethod
    def _is_a_header(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]*", name := name.strip()):
            raise ValueError('write only the name of the header, such as "X-Forwarded-User"')
        return name

    @model_validator(mode="after")
    def _has_addresses(self) -> Self:
        if self.proxy_header and not self.proxy_addresses:
            raise ValueError('proxy-header needs the proxy\'s address; add proxy-addresses = ["127.0.0.1"]')
        return self

    def is_proxy(self, peer: str) -> bool:
        return any(ip_address(peer) in ip_network(network) for network in self.proxy_addresses)


def _network(written: str) -> str:
    try:
        network = ip_network(written.strip(), strict=False)
    except ValueError:
        raise ValueError(f'"{written}" is not an address; write one such as "127.0.0.1" or "10.0.0.0/24"') from None
    if not network.prefixlen:
        raise ValueError(f'"{written}" would let anyone pass for the proxy; write the proxy\'s own address')
    return str(network)
