"""Users' CSS selectors."""

from collections.abc import Iterator
from functools import lru_cache

from cssselect import HTMLTranslator, SelectorError, parse
from cssselect.parser import Function
from cssselect.xpath import XPathExpr
from lxml import etree
from lxml.cssselect import CSSSelector


class _Translator(HTMLTranslator):
    def xpath_contains_function(self, xpath: XPathExpr, function: Function) -> XPathExpr:
        """In any letter case. lxml's own calls an extension function, which a reused selector fails to find."""
        if function.argument_types() not in (["STRING"], ["IDENT"]):
            raise SelectorError(":contains() takes one text")
        words = str(function.arguments[0].value).lower()
        letters = [one for one in dict.fromkeys(words) if len(one.upper()) == 1]
        upper, lower, wanted = map(self.xpath_literal, ("".join(letters).upper(), "".join(letters), words))
        return xpath.add_condition(f"contains(translate(., {upper}, {lower}), {wanted})")


@lru_cache(256)
def compiled_selector(selector: str) -> CSSSelector:
    """One that cannot be used is a ValueError."""
    try:
        compiled = CSSSelector(selector, translator=_Translator())  # type: ignore[arg-type]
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
