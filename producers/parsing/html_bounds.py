"""Keeps a page from being one long call into libxml2, which no time limit could stop."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from lxml import etree

from watchline.events.errors import SourceError

_SMALL_PAGE = 100_000
"""Bytes. Up to here, even the worst page is parsed in a few seconds."""
_MOST_ATTRIBUTES = 1000
"""To build an element takes the square of their number."""


def check_parsable(page: bytes) -> None:
    """Read it once with no tree, a piece at a time, so that a time limit can stop it between any two pieces."""
    if len(page) > _SMALL_PAGE:
        target: Any = _Reader(page)
        etree.parse(target, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=target))


class _Reader:
    """Gives lxml's parser the page, as a file, and receives what it parses, as its target."""

    def __init__(self, page: bytes) -> None:
        self._page = BytesIO(page)

    def read(self, size: int) -> bytes:
        return self._page.read(size)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(attributes) > _MOST_ATTRIBUTES:
            raise SourceError(f"the page has a tag with over {_MOST_ATTRIBUTES:,} attributes")

    def close(self) -> None:
        pass
