"""The selectors for an item's title, link, id and date, where a page watch's defaults would take the wrong ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from watchline.app.config.detection.outline import DATE, HEADINGS, Node
from watchline.producers.parsing.dates import parse_date

RELEASE = re.compile(r"(?i)(?:\S+ ){0,3}?\W{0,2}(?:v?\d+\.\d+|v\d+\b|[a-z]{2,8}-(?:\d{2,4}-\d+|\w{4}-\w{4}-\w{4}))")
"""Matches a title that starts with a version, or with an advisory's number."""

_SAMPLE = 40
_NODES_OF_AN_ITEM = 300
_MOST = 0.7
_DATE_CHARS = 120
_LAST_LINK = "a:last-of-type"
"""Selects a title that follows a link to its category."""
_FLEETING_LINK = re.compile(r"^javascript:|#(?:id|_|section-?)?\d*$")
"""Matches a link that will not stay with its item, such as Sphinx's "#id1", which is always the newest entry."""

_Picked = Sequence[Node | None]
"""One element of each item, or None where it has none."""


def sample_of(items: list[Node]) -> list[Node]:
    """A sample from both ends of the list. Taking every n-th item could pick the same cell of each row."""
    return items if len(items) <= _SAMPLE else items[: _SAMPLE - 10] + items[-10:]


def _name_releases(titles: Sequence[str]) -> bool:
    return sum(bool(RELEASE.match(title)) for title in titles) > _MOST * len(titles)


def item_keys(nodes: list[Node], items: list[Node]) -> dict[str, str | bool]:
    keys: dict[str, str | bool] = {}
    tag, ends = items[0].tag, {item: item.end + 1 for item in items}
    if items[0].rank and any(a.parent is b.parent and a.end + 1 < b.start for a, b in pairwise(items)):
        keys["sections"] = True
        ends |= {one: min(other.start, (one.parent or one).end + 1) for one, other in pairwise(items)}
    insides = [nodes[item.start : min(ends[item], item.start + _NODES_OF_AN_ITEM)] for item in sample_of(items)]
    picked = _first_matches(insides)

    titles: _Picked = [_default_title(inside) for inside in insides]
    best = max(picked, key=lambda selector: _as_titles(picked[selector]))
    if items[0].rank not in HEADINGS and _as_titles(picked[best]) > _as_titles(titles) + 0.15:
        keys["item_title"], titles = best, picked[best]
    texts = [(title or inside[0]).words() for title, inside in zip(titles, insides, strict=True)]

    links: _Picked = list(map(_default_link, titles, insides))
    others = (selector for selector, found in picked.items() if _tell_apart(found, texts))
    if not _tell_apart(links, texts) and "sections" not in keys and (other := next(others, "")):
        keys["item_link"], links = other, picked[other]

    # With the wrong id, a new item would pass for an edit of an old one, or an edit for a new item.
    is_cited = (_name_releases(texts) or "sections" in keys) and not all(map(_are_one, links, titles))
    if is_cited or not _tell_apart(links, texts):
        if len({*texts}) < _MOST * len(texts):
            keys["item_id"] = "*" if "sections" in keys else tag
        elif any(links):
            keys["item_id"] = min((one for one, found in picked.items() if found == titles), key=len, default=tag)

    if not any(one.tag == "time" and one.element.get("datetime") for inside in insides for one in inside):
        best = max(picked, key=lambda selector: _as_dates(picked[selector]))
        if _as_dates(picked[best]) > 0.5:
            keys["item_date"] = best
    return keys


def _first_matches(insides: Sequence[list[Node]]) -> dict[str, _Picked]:
    """For each selector that most items have a match for, the first match in each."""
    found: defaultdict[str, list[Node | None]] = defaultdict(lambda: [None] * len(insides))
    for number, inside in enumerate(insides):
        item = inside[0]
        # A table's columns can be selected only by number.
        cells = (one for one in inside if one.tag == "td" and one.parent is item)
        columns = {cell: [f"td:nth-of-type({column})"] for column, cell in enumerate(cells, 1)}
        for node in inside:
            steps = node.steps + columns.get(node, [])
            if node.parent and node.parent.start >= item.start:
                steps += [f"{step} > {node.tag}" for step in node.parent.steps + columns.get(node.parent, [])]
            if node.tag == "a" and next(node.element.itersiblings("a"), None) is None:
                steps.append(_LAST_LINK)
            for step in steps:
                found[step][number] = found[step][number] or node
    if not all(link is inside[0].link for link, inside in zip(found[_LAST_LINK], insides, strict=True)):
        del found[_LAST_LINK]
    return {step: nodes for step, nodes in found.items() if sum(map(bool, nodes)) > _MOST * len(insides)}


def _default_title(inside: list[Node]) -> Node | None:
    return next((one for one in inside if one.tag in HEADINGS), None) or _default_link(None, inside)


def _default_link(title: Node | None, inside: list[Node]) -> Node | None:
    links = [one for one in inside if one.href]
    return next((link for link in links if _are_one(link, title)), links[0] if links else None)


def _are_one(link: Node | None, title: Node | None) -> bool:
    return bool(link and title and (title.holds(link) or link.holds(title)))


def _tell_apart(links: _Picked, titles: list[str]) -> bool:
    """Whether items with different titles have different links, and links that will not change."""
    pairs = {(link.href, title) for link, title in zip(links, titles, strict=True) if link and link.href}
    hrefs = {href for href, _ in pairs}
    return len(hrefs) == len(pairs) > len(links) / 2 and not any(map(_FLEETING_LINK.search, hrefs))


def _as_titles(nodes: _Picked) -> float:
    """A score for how well these nodes would do as the items' titles. A repeated text counts once."""
    return sum({node.words(): _as_title(node) for node in nodes if node and node.chars}.values()) / len(nodes)


def _as_title(node: Node) -> float:
    text = node.words()
    is_date = node.dates > 0 and len(DATE.sub("", text)) < 12
    is_release = bool(RELEASE.match(text)) and not is_date
    if node.tag in HEADINGS or any(re.search(r"(?i)title|headline", name) for name in node.classes):
        worth = 1.0
    elif len(node.children) > 1:
        return 0.2
    else:
        worth = 0.8 if node.link and node.link.chars == node.chars else 0.6 if node.tag in ("b", "strong") else 0.4
        worth *= 1 if len(text) >= 12 or is_release else 0.4
    return worth * (0.4 if is_date or node.chars > 250 else 1) + 0.3 * is_release


def _as_dates(nodes: _Picked) -> float:
    """The share of the nodes that read as dates, less a little for other words beside the date."""
    dated = [node for node in nodes if node and node.dates and node.chars < _DATE_CHARS and parse_date(node.words())]
    return sum(1 - node.chars / 1000 for node in dated) / len(nodes)
