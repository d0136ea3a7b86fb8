"""Supplies the end tags that a page's items lack. Without them each item would hold all those after it."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from watchline.producers.types.page.tree import Element, parse_start, select

_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <(?P<raw>script|style|textarea|title)[\s>].*?(?:</(?P=raw)|\Z)
      | <(?P<end>/?)(?P<name>[a-z][^\s/<>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+>""",
    re.I | re.S | re.X,
)
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr", re.I)
_END_IS_OPTIONAL = re.compile("body|caption|colgroup|dd|dt|html|li|optgroup|option|p|tbody|td|tfoot|th|thead|tr")
_BLOCK = re.compile("article|aside|blockquote|dd|details|div|dl|figure|li|main|nav|ol|section|table|td|tr|ul")
"""In a browser the end tag of one closes all that is open within it. libxml2 ignores most while a `div` is open."""
_MANY_HOLDERS = 10
_PLACE = "data-watchline-place"


def holders(root: Element, selector: str) -> dict[Element, set[str]]:
    """The items that may be unclosed, each with the names of the elements that are open where the next begins."""
    items, found = select(root, selector), dict[Element, set[str]]()
    is_item = set(items).__contains__
    for item in items:
        names = set()
        for outer in item.iterancestors():
            names.add(outer.tag)
            if is_item(outer):
                found.setdefault(outer, names)
                break
    if len(found) >= _MANY_HOLDERS:
        return found
    # A few are more likely replies, unless they are a chain in which the first holds all the rest.
    return found if len(found) > 1 and next(iter(found)) in items[-1].iterancestors() else {}


def with_items_closed(text: str, selector: str, nested: dict[Element, set[str]]) -> str | None:
    """The page, with each item ending where the next begins. `nested` is what `holders` found in it.

    None if the items are meant to nest, as replies do: the page does not lack an end tag for each that holds another.
    """
    lacking = Counter[str]()
    for tag in _tags(text):
        lacking[tag["name"].lower()] += -1 if tag["end"] else not _closes_itself(tag)
    if all(
        lacking[name] < len(nested) or _END_IS_OPTIONAL.fullmatch(name) for name in set.intersection(*nested.values())
    ):
        return None
    starts: set[str] = set()
    while True:  # The parser gives up at a depth of 2,048, so each pass finds up to that many more.
        root, _, problem = parse_start(_closed(text, starts, is_marked=True))
        found = {item.get(_PLACE, "") for item in select(root, selector)} - starts
        starts |= found
        if not (problem and found):
            return _closed(text, starts, is_marked=False)


def _tags(text: str) -> Iterator[re.Match[str]]:
    """The start and end tags of the elements that can hold others."""
    return (tag for tag in _TAG.finditer(text) if tag["name"] and not _VOID.fullmatch(tag["name"]))


def _closes_itself(tag: re.Match[str]) -> bool:
    """The slash of `<a href=/news/>` is part of the value."""
    return tag[0].endswith(("'/>", '"/>', " />", f"<{tag['name']}/>"))


def _closed(text: str, starts: Container[str], *, is_marked: bool) -> str:
    """`starts` are the places in the text where items begin. A marked start tag has its place in an attribute."""
    pieces: list[str] = []
    opened: list[str] = []
    counts = Counter[str]()
    item_depth: int | None = None
    copied = 0

    def close(depth: int) -> str:
        nonlocal item_depth
        names = opened[depth:]
        del opened[depth:]
        counts.subtract(names)
        item_depth = None if item_depth is None or depth <= item_depth else item_depth
        return "".join(f"</{name}>" for name in reversed(names) if name != "p")  # Stray, that one adds an element.

    for tag in _tags(text):
        name, place = tag["name"].lower(), str(tag.start())
        pieces.append(text[copied : tag.start()])
        copied = tag.end("name")
        if not tag["end"]:
            if place in starts:
                pieces.append("" if item_depth is None else close(item_depth))
                item_depth = len(opened)
            if not _closes_itself(tag):
                opened.append(name)
                counts[name] += 1
        elif counts[name] and (_BLOCK.fullmatch(name) or opened[-1] == name):
            depth = next(depth for depth in reversed(range(len(opened))) if opened[depth] == name)
            pieces.append(close(depth + 1))
            close(depth)
        pieces.append(text[tag.start() : copied] + f' {_PLACE}="{place}"' * (is_marked and not tag["end"]))
    return "".join([*pieces, text[copied:]])
