"""What to watch on a web page: a list of items, or its main text."""

import re
from collections import Counter
from typing import NamedTuple

from watchline.app.config.detection.lists import find_lists
from watchline.app.config.detection.outline import HEADINGS, Node, outline
from watchline.producers.types.page.tree import Element, parse_page, select, text_of

_LISTS = 3
_LABEL_CHARS = 40
_LITTLE_TEXT = 200
_A_LINE = 40
_MARGIN_TAGS = ("header", "nav", "aside", "footer")
_TOO_NARROW = ("p", "span", "ul", "ol", "dl", "table", "pre", "a", *HEADINGS)
"""Tags too narrow to watch: new text would most likely be added beside such an element, not inside it."""
_READ_AS_A_WHOLE = re.compile(r"(?i)\b(?:pricing|prices|plans|privacy|terms|policy|licen[sc]e|agreement)\b")
_MOUNT = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [data-reactroot], [ng-app]"
_WAITING = re.compile(r"(?i)javascript|\bloading\b")


class PageProposal(NamedTuple):
    label: str
    keys: dict[str, str | bool]


class PageStudy(NamedTuple):
    title: str
    proposals: list[PageProposal]
    """Best first. There are none for a page that is empty, or that only scripts would fill."""
    has_end: bool
    may_need_scripts: bool


def study_page(text: str) -> PageStudy:
    root, has_end = parse_page(text)
    nodes = outline(root)
    title = next(filter(None, map(text_of, (*select(root, "head > title")[:1], *select(root, "h1")[:1]))), "")
    may_need_scripts = nodes[0].content < _LITTLE_TEXT and bool(re.search(r"(?i)<script[\s>]", text))
    is_empty = not nodes[0].chars and root.find(".//body//img") is None
    if is_empty or (may_need_scripts and _is_shell(root, nodes)):
        return PageStudy(title, [], has_end, may_need_scripts)
    lists = find_lists(nodes, title, _LISTS)
    proposals = [PageProposal(_label(one.items), one.keys) for one in lists]
    heading = nodes[0].heading.words() if nodes[0].heading else ""
    is_document = _READ_AS_A_WHOLE.search(f"{title} {heading}") and not any(
        item.dates for one in lists[:1] for item in one.items
    )
    place = 1 if lists and lists[0].is_convincing and not is_document else 0
    proposals.insert(place, PageProposal("the page's main text", {"text": _main_text(nodes)}))
    return PageStudy(title, proposals, has_end, may_need_scripts)


def _label(items: list[Node]) -> str:
    named = next(one for one in (items[0].heading, items[0].link, items[0]) if one and one.chars)
    first = named.words(_LABEL_CHARS + 1)
    return f'a list on the page, from "{first[:_LABEL_CHARS]}{"…" * (len(first) > _LABEL_CHARS)}"'


def _is_shell(root: Element, nodes: list[Node]) -> bool:
    has_empty_mount = any(len(text_of(one)) < 30 for one in select(root, _MOUNT)[:5])
    is_blank = not nodes[0].content and root.find(".//body//img") is None
    return has_empty_mount or is_blank or bool(_WAITING.search(text_of(root.find("body"))))


def _main_text(nodes: list[Node]) -> str:
    """The selector of the element with the most content and the least else. In doubt, it picks a larger element."""
    uses = Counter(name for node in nodes for name in node.names)

    def worth(node: Node) -> float:
        links, margins = node.content - node.prose, node.chars - node.content
        is_landmark = node.is_main or node.tag == "article"
        return (node.prose + 0.1 * links) * (1.1 if is_landmark else 1) - 0.3 * margins

    named = {node: name for node in nodes for name in reversed(node.names) if uses[name] == 1}
    body = next((node for node in named if node.tag == "body"), nodes[0])
    whole = next((node for node in named if node.is_main and 5 * node.content > body.content), body)
    title = next((node for node in nodes[whole.start : whole.end + 1] if node.tag == "h1" and node.content), None)
    fit = [
        node
        for node in named
        if node is whole
        or (node.tag not in _TOO_NARROW and node.content >= max(_A_LINE, min(whole.content, _LITTLE_TEXT)))
        if whole.holds(node) and 3 * node.prose >= 2 * whole.prose and 2 * node.content > whole.content
        if not title or node.holds(title) or node.prose >= 0.9 * whole.prose > _LITTLE_TEXT
    ]
    if not fit:
        return "body"
    best = max(reversed(fit), key=worth)  # Of equals, the innermost.
    margins = [one for one in best.children if one.is_margin and one.tag in _MARGIN_TAGS]
    has_bare_text = sum(child.chars for child in best.children) < best.chars
    tags = [tag for tag in _MARGIN_TAGS if any(one.tag == tag for one in margins)]
    if (
        not tags
        or has_bare_text
        or best.tag == "article"
        or any(one.content for one in best.children if one.tag in tags)
    ):
        return named[best]
    return f"{named[best]} > " + "".join(f":not({tag})" for tag in tags)
