"""The keys of a `sitemap` watch."""

import re
from urllib.parse import unquote

from pydantic import field_validator

from watchline.producers.source_type import Strings
from watchline.producers.web_fields import WebFields
from watchline.text.links import is_web

_ORIGIN = re.compile(r"(?i)\Ahttps?://(?:www\.)?([^/?#]*)/?")


class SitemapFields(WebFields, frozen=True):
    include: Strings = ()
    exclude: Strings = ()

    @field_validator("include", "exclude")
    @classmethod
    def _are_prefixes(cls, written: tuple[str, ...]) -> tuple[str, ...]:
        prefixes = tuple(one.strip().rstrip("*") for one in written)
        if not all(prefixes) or any("*" in one for one in prefixes):
            raise ValueError('write the start of a path, with no wildcard, such as "/blog/"')
        return tuple(_spelt_evenly(one) if is_web(one) else "/" + unquote(one).removeprefix("/") for one in prefixes)

    def includes(self, address: str) -> bool:
        return not self.include or _starts_with(address, self.include)

    def excludes(self, address: str) -> bool:
        return bool(self.exclude) and _starts_with(address, self.exclude)

    def excludes_sitemap(self, address: str) -> bool:
        """Whether `exclude` drops this sitemap. `/page` is meant for pages, and must not drop "/page-sitemap.xml"."""
        meant = tuple(one for one in self.exclude if one.endswith("/") or "sitemap" in one.lower())
        return _starts_with(address, meant) or not {path_of(address), _spelt_evenly(address)}.isdisjoint(self.exclude)


def path_of(address: str) -> str:
    """The address's path and query, with percent-escapes decoded."""
    return unquote(_ORIGIN.sub("/", address))


def _spelt_evenly(address: str) -> str:
    return unquote(_ORIGIN.sub(lambda origin: f"{origin[1].lower()}/", address))


def _starts_with(address: str, prefixes: tuple[str, ...]) -> bool:
    return path_of(address).startswith(prefixes) or _spelt_evenly(address).startswith(prefixes)
