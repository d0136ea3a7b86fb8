"""Finding the lists of items on a page, and the selectors that pick them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from watchline.app.config.detection.item_parts import RELEASE, item_keys, sample_of
from watchline.app.config.detection.outline import DATE, HEADINGS, Node

_ITEM_TAGS = {"article", "section", "div", "li", "tr", "a", "p", "dl", "dt", "details", "table", "ul", *HEADINGS}
_LEVELS = 4
"""How far above an item its selector may start."""
_ARTICLE_CHARS = 1500
_SHORT_ARTICLE_CHARS = 400
_SENTENCE_CHARS = 100
_BARE = re.compile(r"(?:(?:div|section) > ){2,}div")
"""Matches a selector of bare `div`s and `section`s, which would also pick whatever is later added to the layout."""
_POST = re.compile(r"(?i)\b(?:article|post|entry)")
_NUMBERED = re.compile(r"\d{1,2}(?:\.\d{1,2})*\.? +\w")


class PageList(NamedTuple):
    keys: dict[str, str | bool]
    """The keys of the page watch that would follow this list."""
    items: list[Node]
    is_convincing: bool
    """Whether this list, and not the page's text, is the page's main content."""


def find_lists(nodes: list[Node], title: str, count: int) -> list[PageList]:
    """The likeliest lists, best first. No two of them are the same items at different depths."""
    judge = _Judge(nodes, title)
    rated = [
        (*judge.rate(items), selector, items) for selector, items in _groups(nodes) if not _BARE.fullmatch(selector)
    ]
    found: list[PageList] = []
    taken: set[int] = set()
    for score, is_convincing, selector, items in sorted(rated, key=lambda one: (one[1], one[0]), reverse=True)[:50]:
        if score and len(found) < count and 2 * sum(item.start in taken for item in items) < len(items):
            places = {place for item in items for place in range(item.start, item.end + 1)}
            if not any(2 * sum(item.start in places for item in other.items) > len(other.items) for other in found):
                found.append(_described(nodes, selector, items, is_convincing))
                taken |= places
    return found


def _described(nodes: list[Node], selector: str, items: list[Node], is_convincing: bool) -> PageList:
    rows = [item for item in items if any(child.tag == "td" for child in item.children)]
    if 0 < len(rows) < len(items):  # The other rows are column headers.
        selector, items = f"{selector}:has(td)", rows
    return PageList({"items": selector, **item_keys(nodes, items)}, items, is_convincing)


def _groups(nodes: list[Node]) -> Iterator[tuple[str, list[Node]]]:
    """Each set of elements that some selector matches, with the best such selector.

    Every element is filed under the few selectors that match it, so none has to be tried against the page.
    """
    matches: defaultdict[str, list[Node]] = defaultdict(list)
    names = {node: node.names for node in nodes if node.children}
    in_main: set[Node | None] = set()
    for node in nodes:
        if node.parent in in_main or node.tag == "main":
            in_main.add(node)
        if not node.chars or not (node.tag in _ITEM_TAGS or "-" in node.tag):
            continue
        steps = node.steps
        if node.rank not in ("", node.tag):
            steps.append(f"{steps[0]}:has({node.rank})")
        selectors = [*steps, *(f"main {step}" for step in steps if node in in_main)]
        above, path = node.parent, " > "
        for _ in range(_LEVELS):
            if above:
                selectors += [f"{name}{path}{step}" for name in (*names[above], above.tag) for step in steps]
                path = f" > {above.tag}{path}"
                above = above.parent
        for selector in dict.fromkeys(selectors):
            matches[selector].append(node)
    same: defaultdict[tuple[Node, ...], list[str]] = defaultdict(list)
    for selector, items in matches.items():
        if len(items) > 1 or (items[0].tag == "article" and items[0].heading):
            same[tuple(items)].append(selector)
    return ((min(selectors, key=_frailty), list(items)) for items, selectors in same.items())


def _frailty(selector: str) -> tuple[int, int]:
    """A sort key, sturdiest first. Each step can break in a redesign, and a selector of bare tags matches too much."""
    is_named = re.search(r"[.#\[]|main|article", selector)
    return selector.count(">") + selector.count(" ") // 3 + (0 if is_named else 9), len(selector)


class _Judge:
    def __init__(self, nodes: list[Node], title: str) -> None:
        self._nodes = nodes
        headings = (node.words() for node in nodes if node.tag in HEADINGS[:2] and node.content)
        self._has_headline = any(_is_sentence(text) and title.startswith(text[:30]) for text in headings)
        """Whether one sentence is both the page's title and a heading, as in an article."""
        self._content = max(1, nodes[0].content)
        self._words: dict[Node, str] = {}
        self._sections = _section_sizes(nodes)
        self._peers = Counter(map(_peerage, nodes))

    def rate(self, items: list[Node]) -> tuple[float, bool]:
        """A score for how much these items look like the page's news, and whether the list is convincing."""
        if any(one.holds(other) for one, other in pairwise(items)):
            return 0, False
        share = sum(self._sections.get(item, item.content) for item in items) / self._content
        if share < 0.02:
            return 0, False
        sample = sample_of(items)
        titles = [self._text(item.heading or item.link or item) for item in sample]
        links = Counter(map(_address, sample))
        is_numbered = _are_numbered(titles)
        signs = [
            self._sign(item, title, links[_address(item)] == 1, is_numbered)
            for item, title in zip(sample, titles, strict=True)
        ]
        strength = sum(signs) / len(sample) * min(1, 0.3 + len({*titles}) / len(sample))
        releases = 0 if is_numbered else sum(bool(RELEASE.match(title)) for title in titles)
        # A changelog also has headings such as "Unreleased", and one release may be a line and the next a chapter.
        are_releases = all(item.heading for item in sample) and (
            (releases > 2 and 3 * releases > len(sample) and bool(items[0].rank)) or releases > 0.7 * len(sample)
        )
        strength = max(strength, 0.6 * bool(items[0].rank)) if are_releases else strength * self._likeness(sample)
        # A selector that leaves out part of a list, such as its odd rows, would silently miss new items.
        completeness = len(items) / sum(self._peers[peerage] for peerage in {*map(_peerage, items)})
        score = strength**3 * completeness**3 * math.sqrt(min(share, 1)) * math.log(2 + min(len(items), 30))
        if len(items) == 1:
            return score / 2, strength == 1 and share > 0.5 and self._is_teaser(items[0])
        # Beside an article, a list usually only links to further reading.
        rest = self._nodes[0].prose - sum(self._sections.get(item, item.prose) for item in items)
        needed = 0.5 if rest > _ARTICLE_CHARS else 0.15 if strength >= 0.8 else 0.3 if len(items) > 4 else 0.5
        is_sure = strength >= (0.5 if len(items) > 2 else 0.7) and completeness >= 0.75
        is_sure = is_sure and (are_releases or not (self._has_headline and rest > _SHORT_ARTICLE_CHARS))
        return score if strength >= 0.4 else 0, is_sure and share >= needed

    def _likeness(self, sample: list[Node]) -> float:
        """From 0 to 1, how likely it is that one template made all the items. A layout's columns and bands differ."""
        shapes = [
            {(one.tag, *one.classes[:1]) for one in self._nodes[item.start : min(item.end, item.start + 12) + 1]}
            for item in sample
        ]
        uses = Counter(part for shape in shapes for part in shape)
        alike = sum(sum(2 * uses[part] > len(sample) for part in shape) / len(shape) for shape in shapes) / len(sample)
        sizes = sorted(item.chars for item in sample)
        is_lopsided = sizes[-1] > 4 * sum(sizes[:-1]) > 0
        has_page_title = sum(bool(item.heading and item.heading.tag == "h1") for item in sample) == 1 < len(sample)
        return min(1, alike / 0.75) ** 2 * (0.4 if is_lopsided or has_page_title else 1)

    @staticmethod
    def _is_teaser(item: Node) -> bool:
        return bool(item.heading and item.heading.tag != "h1" and item.heading.link and item.chars < _ARTICLE_CHARS)

    def _sign(self, item: Node, title: str, has_own_link: bool, is_numbered: bool) -> float:
        """From 0 to 1, how surely this is one item: a post, a release or an advisory."""
        if 2 * item.content < item.chars and not (item.content and item.heading and not item.heading.is_margin):
            return 0
        heading, link = item.heading, item.link
        is_linked = has_own_link and not _address(item).startswith(("#", "javascript:", "mailto:", "tel:"))
        is_linked = is_linked and bool(link)
        is_phrase = len(title.split()) > 2 or (len(title) > 7 and not title.isascii())
        is_dated = 0 < item.dates <= 3
        is_release = bool(RELEASE.match(title)) and not is_numbered
        if heading:
            own = heading.link
            is_title_link = is_linked and bool(2 * own.chars > heading.chars if own else link and link.holds(heading))
            if is_release or (is_dated and is_linked) or (DATE.search(title) and len(title) < 60):
                sign = 1.0
            else:
                sign = 0.85 if is_title_link else 0.7 if is_dated else 0.45 if is_linked else 0
            # Several headings suggest a group of items, such as a year of posts or a row of cards.
            return sign if item.headings == 1 or is_release else sign / 3
        is_in_sentence = item.tag == "a" and bool(item.parent and item.parent.prose > _SENTENCE_CHARS)
        is_button = any(name.startswith(("btn", "button")) for name in item.classes)
        if is_in_sentence or is_button or item.dates > 3 or (item.tag == "p" and item.chars > 300 and not is_release):
            return 0
        if is_linked and link:
            is_title_link = is_phrase and 3 * link.chars > min(item.chars, 150)
            if (is_dated or is_release) and (is_title_link or item.tag != "p"):
                return 0.95
            if is_title_link:
                return 0.85 if _POST.search(" ".join([item.tag, *item.classes])) else 0.6
            return 0.45 if item.tag in ("tr", "p") else 0.2
        is_release = is_release or (item.tag == "tr" and bool(RELEASE.match(self._text(item))) and not is_numbered)
        return 0.7 if (is_dated or is_release) and item.chars > 25 else 0

    def _text(self, node: Node) -> str:
        if node not in self._words:
            self._words[node] = node.words()
        return self._words[node]


def _section_sizes(nodes: list[Node]) -> dict[Node, int]:
    """The content from each heading up to the next sibling of its rank, for a heading that is one of several."""
    sizes: dict[Node, int] = {}
    for parent in nodes:
        ranks = Counter(child.rank for child in parent.children)
        current: list[Node] = []
        for child in parent.children:
            if rank := child.rank:
                current = [one for one in current if one.rank != "dt" and (one.rank < rank or rank == "dt")]
                current += [child] * (ranks[rank] > 1)
            for heading in current:
                sizes[heading] = sizes.get(heading, 0) + child.content
    return sizes


def _are_numbered(titles: list[str]) -> bool:
    """Whether the titles count up as a manual's sections do. Such numbers would otherwise pass for versions."""
    numbers = [[*map(int, re.findall(r"\d+", found[0]))] for title in titles if (found := _NUMBERED.match(title))]
    return 2 * len(numbers) > len(titles) and 3 * sum(a > b for a, b in pairwise(numbers)) < len(numbers)


def _is_sentence(text: str) -> bool:
    return text.count(" ") >= 4 or (len(text) > 15 and not text.isascii())


def _peerage(node: Node) -> tuple[object, ...]:
    """A key that is equal for siblings that could be items of one list."""
    return node.parent, node.tag, frozenset(child.tag for child in node.children), bool(node.link), bool(node.dates)


def _address(item: Node) -> str:
    link = (item.heading and item.heading.link) or item.link
    return link.href if link else ""
