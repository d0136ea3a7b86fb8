"""Users' CSS selectors."""

from collections.abc import Iterator
from functools import lru_cache

from cssselect import SelectorError, parse
from lxml import etree
from lxml.cssselect import CSSSelector


@lru_cache(256)
def compiled_selector(selector: str) -> CSSSelector:
    """One that cannot be used is a ValueError."""
    try:
        compiled = CSSSelector(selector, translator="html")
        compiled(etree.Element("html"))
    except (SelectorError, etree.XPathError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return compiled


def element_names(selector: str) -> Iterator[str]:
    """The names of the elements that it asks for, apart from those between the brackets of `:is()` and the like."""
    parts: list[object] = [one.parsed_tree for one in parse(selector)]
    while parts:
        part = parts.pop()
        if name := getattr(part, "element", None):
            yield name
        parts += (getattr(part, side) for side in ("subselector", "selector") if hasattr(part, side))
