"""Users' CSS selectors.

As one XPath, a selector is one call into libxml2 that no time limit can stop, and that takes the square or the cube
of a page's size to join what each combinator finds. So libxml2 is asked only for the parts between the combinators.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple, TypeAlias, cast

from cssselect import HTMLTranslator, SelectorError, parse, parser
from cssselect.xpath import XPathExpr
from lxml import etree

Element: TypeAlias = etree._Element

_AXES = {
    "": "descendant-or-self::",
    " ": "descendant::",
    ">": "child::",
    "+": "following-sibling::*[1]/self::",
    "~": "following-sibling::",
}


class _Translator(HTMLTranslator):
    def xpath_contains_function(self, xpath: XPathExpr, function: parser.Function) -> XPathExpr:
        """`:contains()`, ignoring case. lxml's own calls an extension function that a reused selector fails to find."""
        if function.argument_types() not in (["STRING"], ["IDENT"]):
            raise SelectorError(":contains() takes one text")
        words = str(function.arguments[0].value).lower()
        letters = [one for one in dict.fromkeys(words) if len(one.upper()) == 1]
        upper, lower, wanted = map(self.xpath_literal, ("".join(letters).upper(), "".join(letters), words))
        return xpath.add_condition(f"contains(translate(., {upper}, {lower}), {wanted})")


class _Stoppable(_Translator):
    """Calls back into Python for each element that it tries, where a time limit can stop it."""

    def xpath_element(self, selector: parser.Element) -> XPathExpr:
        return super().xpath_element(selector).add_condition("go-on()")


class _Step(NamedTuple):
    combinator: str
    part: str
    """The XPath that tests one element."""

    def after(self, elements: Sequence[Element], start: Element) -> list[Element]:
        """The elements that this step finds from `elements`. Both lists are in page order."""
        find = _xpath(self.combinator, self.part)
        return find(elements[0]) if len(elements) == 1 else _in_order(map(find, self._needed(elements)), start)

    def _needed(self, elements: Sequence[Element]) -> Iterator[Element]:
        """The elements to search from. One is left out if it would find only what an earlier one has found."""
        passed: set[Element | None] = set()
        for element in elements:
            if self.combinator == "~":
                is_covered = element.getparent() in passed
                passed.add(element.getparent())
            else:
                is_covered = self.combinator in ("", " ") and not passed.isdisjoint(element.iterancestors())
                passed.add(element)
            if not is_covered:
                yield element


class Selector(NamedTuple):
    paths: Sequence[Sequence[_Step]]
    """One path for each of the selector's comma-separated alternatives."""

    def __call__(self, start: Element) -> list[Element]:
        """The matches within an element, which may include the element itself, in the page's order."""
        matches = []
        for path in self.paths:
            found = [start]
            for step in path:
                found = step.after(found, start)
            matches.append(found)
        return _in_order(matches, start)

    def widened(self) -> Iterator["Selector"]:
        """For each `A > B` in it, a selector of those Bs and of every B within them."""
        for path in self.paths:
            for count, step in enumerate(path, 1):
                if step.combinator == ">":
                    yield Selector([[*path[:count], _Step("", step.part)]])


@lru_cache(256)
def compiled_selector(selector: str) -> Selector:
    """Compile a CSS selector. Raise ValueError if it cannot be used."""
    try:
        etree.XPath(_Translator().css_to_xpath(selector))(etree.Element("html"))
        return Selector([_steps(one.parsed_tree) for one in parse(selector)])
    except (SelectorError, etree.XPathError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _steps(tree: "parser.Tree") -> list[_Step]:
    if isinstance(tree, parser.CombinedSelector):
        return [*_steps(tree.selector), _Step(tree.combinator, _part(tree.subselector))]
    return [_Step("", _part(tree))]


def _part(tree: "parser.Tree") -> str:
    plain = str(_Translator().xpath(tree))
    looks_around = "::" in plain or "translate(" in plain  # As `:has()`, `:nth-child()` and `:contains()` do.
    return str(_Stoppable().xpath(tree)) if looks_around else plain


@lru_cache(1024)
def _xpath(combinator: str, part: str) -> Callable[[Element], list[Element]]:
    extensions = {(None, "go-on"): lambda _: True} if "go-on()" in part else None
    return cast(Callable[[Element], list[Element]], etree.XPath(_AXES[combinator] + part, extensions=extensions))


def _in_order(found: Iterable[list[Element]], start: Element) -> list[Element]:
    """Merge lists that are each in order. A combinator for siblings may have led past the end of `start`."""
    if len(lists := list(filter(None, found))) < 2:
        return lists[0] if lists else []
    wanted = set(chain.from_iterable(lists))
    onward = chain.from_iterable(one.iter() for one in chain([start], start.itersiblings()))
    return list(islice(filter(wanted.__contains__, onward), len(wanted)))


def element_names(selector: str) -> Iterator[str]:
    """The element names in a selector, except those inside `:is()` and the like."""
    parts: list[object] = [one.parsed_tree for one in parse(selector)]
    while parts:
        part = parts.pop()
        if name := getattr(part, "element", None):
            yield name
        parts += (getattr(part, side) for side in ("subselector", "selector") if hasattr(part, side))


def outer_html(element: Element) -> str:
    """The element as HTML, without the text that follows it."""
    return etree.tostring(element, encoding="unicode", method="html", with_tail=False)
