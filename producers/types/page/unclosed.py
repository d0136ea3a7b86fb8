"""Supplies the end tags that a page's items lack. Without them each item would hold all those after it."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from watchline.producers.types.page.tree import Element, parse_start
from watchline.text.selectors import Selector, compiled_selector

_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <(?P<raw>script|style|textarea|title)[\s>].*?(?:</(?P=raw)|\Z)
      | <(?P<end>/?)(?P<name>[a-z][^\s/<>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+(?P<whole>>)?""",
    re.I | re.S | re.X,
)
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr", re.I)
_END_IS_OPTIONAL = re.compile("body|caption|colgroup|dd|dt|html|li|optgroup|option|p|tbody|td|tfoot|th|thead|tr")
_BLOCK = re.compile("article|aside|blockquote|dd|details|div|dl|figure|li|main|nav|ol|section|table|td|tr|ul")
"""In a browser, these elements' end tags close all that is open inside. libxml2 ignores most while a `div` is open."""
_MANY_HOLDERS = 10
_PLACE = "data-watchline-place"


def with_items_closed(text: str, root: Element, items: str) -> tuple[str, int] | None:
    """The page with each item ending where the next begins, and how many were unclosed. None if all are closed."""
    selector = compiled_selector(items)
    found = selector(root)
    if _are_many(nested := _holders(found), found) and (closed := _closed_if_lacking(text, selector, nested)):
        return closed, len(nested)
    # `main > div` does not match the items that an unclosed item has swallowed, so even one unclosed item counts.
    for widened in selector.widened():
        candidates = set(in_order := widened(root))
        nested = _holders(in_order)
        are_last = nested and all(candidates.isdisjoint(holder.itersiblings()) for holder in nested)
        closed = _closed_if_lacking(text, widened, nested) if are_last else None
        if closed and len(selector(parse_start(closed)[0])) > len(found):
            return closed, len(nested)
    return None


def _holders(items: list[Element]) -> dict[Element, set[str]]:
    """The items that hold another, each with the names of the elements that are open where the next begins."""
    found, is_item = dict[Element, set[str]](), set(items).__contains__
    for item in items:
        names = set()
        for outer in item.iterancestors():
            names.add(outer.tag)
            if is_item(outer):
                found.setdefault(outer, names)
                break
    return found


def _are_many(nested: dict[Element, set[str]], items: list[Element]) -> bool:
    """Whether enough items nest to suggest missing end tags.

    A few nested items are more likely replies, unless they form a chain in which the first holds all the rest.
    """
    return len(nested) >= _MANY_HOLDERS or (len(nested) > 1 and next(iter(nested)) in items[-1].iterancestors())


def _closed_if_lacking(text: str, selector: Selector, nested: dict[Element, set[str]]) -> str | None:
    """The text with its items closed, or None if they are meant to nest, as replies do.

    They are meant to nest if the page lacks fewer end tags than there are items that hold another.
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
        found = {item.get(_PLACE, "") for item in selector(root)} - starts
        starts |= found
        if not (problem and found):
            return _closed(text, starts, is_marked=False)


def _tags(text: str) -> Iterator[re.Match[str]]:
    """The tags of the elements that can hold others. A broken tag is matched and dropped, to be scanned only once."""
    return (tag for tag in _TAG.finditer(text) if tag["whole"] and not _VOID.fullmatch(tag["name"]))


def _closes_itself(tag: re.Match[str]) -> bool:
    """Whether the tag is self-closing. In `<a href=/news/>`, the slash is part of the value."""
    return tag[0].endswith(("'/>", '"/>', " />", f"<{tag['name']}/>"))


def _closed(text: str, starts: Container[str], *, is_marked: bool) -> str:
    """The text with end tags added before each item. `starts` holds the offsets at which items begin.

    With `is_marked`, each start tag gets its own offset as an attribute.
    """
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
        return "".join(f"</{name}>" for name in reversed(names) if name != "p")  # A stray </p> adds an element.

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
