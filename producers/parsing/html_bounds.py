"""Guards against a page whose parsing would be one long call into libxml2, which no time limit could stop."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from lxml import etree

from watchline.events.errors import SourceError

_SMALL_PAGE = 100_000
"""Up to this many bytes, even the worst page is parsed in a few seconds."""
_MOST_ATTRIBUTES = 1000
"""The time to build an element grows with the square of its number of attributes."""


def check_parsable(page: bytes) -> None:
    """Parse a large page in pieces, without building a tree, so that a time limit can stop it between two pieces."""
    if len(page) > _SMALL_PAGE:
        target: Any = _Reader(page)
        etree.parse(target, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=target))


class _Reader:
    """Serves as both the file that lxml's parser reads and the target that receives its events."""

    def __init__(self, page: bytes) -> None:
        self._page = BytesIO(page)

    def read(self, size: int) -> bytes:
        return self._page.read(size)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(attributes) > _MOST_ATTRIBUTES:
            raise SourceError(f"the page has a tag with over {_MOST_ATTRIBUTES:,} attributes")

    def close(self) -> None:
        pass
