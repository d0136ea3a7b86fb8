"""A page's elements, each with the measures that tell content from navigation. One pass down and one up."""

import re
from dataclasses import dataclass, field
from itertools import islice

from watchline.producers.parsing.date_names import MONTHS
from watchline.producers.types.page.tree import Element

MOST_ELEMENTS = 40_000
"""This many elements are enough to show a page's shape. A proposal is still matched against the whole page."""
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_MOST_CLASSES = 3
_SHORT = 100
_UNSEEN = ("head", "noscript", "svg", "select", "button", "textarea", "iframe")
_MARGIN_TAGS = ("nav", "aside", "dialog", "menu")
_MARGIN_ROLES = ("navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "dialog", "search")
_MARGIN_NAME = re.compile(
    r"""(?ix) (?:^|[-_]) (?: (?:top|sub|side|main|site)?(?:nav|navbar|navigation|menu)s? | side-?bar | breadcrumbs?
      | toc | toctree | table-?of-?contents | pagination | pager | tag-?cloud | comments? | comment-?list | related
      | recommend\w* | popular | trending | share | sharing | social | cookies? | consent | newsletter | modal
      | dropdown | promos? | ads? | advert\w* | (?:site|page|global)?-?footer | reflist | references | footnotes
      | navbox | copyright
    ) (?:$|[-_\d])"""
)
# "has-sidebar" describes the layout, and "tag-social" the post.
_NOT_A_MARGIN = re.compile(r"(?i)(?:has|with|no|is|tag|category)[-_]|.*(?:[-_]with[-_]|[:\[])")
_POST = re.compile(r"(?i)(?:post|entry|article)$")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TOP_NAME = re.compile(r"(?i)(?:site|global|top)?[-_]?(?:header|masthead|topbar)")

_WORD = re.compile(r"[A-Za-z][A-Za-z_-]{1,39}")
# Class names and ids that a build generates, that differ from item to item, or that only set a style.
_UNSTABLE = re.compile(
    r"""(?x) (?:css|sc|jsx|svelte|astro|emotion|framer|ng|tag|category|author|is|has|status|format|aos|animate)-.*
    | .*[A-Z]{2}.*[a-z].* | .*[a-z].*[A-Z]{2}.* | (?:.*[A-Z][a-z]?[A-Z].*) | .*_[A-Za-z]{5}(?<![a-z]{4}) | .*[-_]
    | .*(?:Odd|Even|Alt|Active|[aA]lternat[a-z]+|[sS]tripe[a-z]?)
    | (?:.*[-_])? (?:odd|even|alt|first|last|active|current|selected|open|new|latest|featured|sticky|pinned
        |hidden|visible|hot|unread|locked)
    | (?:flex|grid|text|font|bg|border|rounded|shadow|items|justify|align|overflow|leading|tracking|transition|space
        |gap|max|min|float|pull|d|[mp][xytblrse]?|[wh])-.*
    | flex | block | relative | absolute | group | border | rounded | shadow | transition | clearfix | reveal"""
)
_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
DATE = re.compile(
    rf"""(?ix) (?<![\d.]) (?: (?:19|20)\d\d [-/.年]\s?\d\d? [-/.月]\s?\d\d? | \d\d?[./-]\d\d?[./-](?:19|20)\d\d
      | \d\d?/\d\d?/\d\d | \d\d?月\d\d?日 | \d\d?(?:st|nd|rd|th|\.|\sde)?[\s-](?:{_MONTH})\b
      | \b(?:{_MONTH})\.?,?\s(?:\d\d?|(?:19|20)\d\d) | \d+\s(?:minute|hour|day|week|month|year)s?\sago ) (?!\d)"""
)
_DIGIT = re.compile(r"\d")


@dataclass(eq=False, slots=True)
class Node:
    element: Element
    parent: "Node | None"
    tag: str
    start: int
    """Its index in page order. Its descendants follow it, up to and including `end`."""
    end: int
    classes: list[str]
    """The class names that are likely to stay the same after a new item or a new build."""
    children: list["Node"] = field(default_factory=list)
    is_margin: bool = False
    """Whether it is, or is in, navigation, a footer, a sidebar or the like."""
    chars: int = 0
    content: int = 0
    """The characters outside margins."""
    prose: int = 0
    """The characters outside margins and links."""
    dates: int = 0
    heading: "Node | None" = None
    """The first of the highest-ranking headings in it."""
    headings: int = 0
    """How many headings of that rank it holds."""
    link: "Node | None" = None
    """The link with the most text."""

    @property
    def href(self) -> str:
        return self.element.get("href", "").strip() if self.tag == "a" else ""

    @property
    def is_main(self) -> bool:
        return self.tag == "main" or self.element.get("role") == "main"

    @property
    def rank(self) -> str:
        """The tag of the heading or term that it is, or that it wraps with only a permalink. Else empty."""
        if self.tag == "dt" or self.tag in HEADINGS:
            return self.tag
        if (
            self.heading
            and self.heading.parent is self
            and self.classes
            and self.tag == "div"
            and len(self.children) < 4
        ):
            others = [child.href for child in self.children if child is not self.heading]
            return self.heading.tag if others and all(href.startswith("#") for href in others) else ""
        return ""

    @property
    def steps(self) -> list[str]:
        """The selectors that match it without naming its place."""
        return [*(f"{self.tag}.{name}" for name in self.classes), self.tag]

    @property
    def names(self) -> list[str]:
        """The selectors that set it apart from other elements, the most lasting first."""
        own_id = self.element.get("id", "")
        return [
            *([self.tag] if self.tag in ("main", "article", "body") else []),
            *(['[role="main"]'] if self.element.get("role") == "main" else []),
            *([f"#{own_id}"] if is_stable(own_id) else []),
            *(self.steps[:-1] if self.tag not in ("html", "body") else []),
        ]

    def words(self, limit: int = 200) -> str:
        """The start of its text."""
        return " ".join("".join(str(text)[:limit] for text in islice(self.element.itertext(), 30)).split())[:limit]

    def holds(self, other: "Node") -> bool:
        return self.start <= other.start <= self.end


def is_stable(name: str) -> bool:
    return bool(_WORD.fullmatch(name)) and not _UNSTABLE.fullmatch(name)


def outline(root: Element) -> list[Node]:
    """The elements that a reader sees, in page order."""
    nodes: list[Node] = []
    pending: list[tuple[Element, Node | None]] = [(root, None)]
    while pending and len(nodes) < MOST_ELEMENTS:
        element, parent = pending.pop()
        tag = str(element.tag) if re.fullmatch(r"[a-z][a-z0-9-]*", str(element.tag)) else "*"
        classes = [*filter(is_stable, dict.fromkeys(element.get("class", "").split()[:30]))][:_MOST_CLASSES]
        nodes.append(node := Node(element, parent, tag, len(nodes), len(nodes), classes))
        if parent:
            parent.children.append(node)
        pending += [(child, node) for child in element.iterchildren("*", reversed=True) if child.tag not in _UNSEEN]
    for node in reversed(nodes):
        _measure(node)
    _mark_margins(nodes)
    for node in reversed(nodes):
        if not node.is_margin:
            own = node.chars - sum(child.chars for child in node.children)
            node.content = own + sum(child.content for child in node.children)
            node.prose = 0 if node.href else own + sum(child.prose for child in node.children)
    return nodes


def _measure(node: Node) -> None:
    """Set the node's measures from its own text and its children's, which must be measured first."""
    texts = [" ".join(text.split()) for text in (node.element.text, *(one.tail for one in node.element)) if text]
    node.chars = sum(map(len, texts)) + sum(child.chars for child in node.children)
    is_dated = any(len(text) < _SHORT and _DIGIT.search(text) and DATE.search(text) for text in texts)
    node.dates = sum(child.dates for child in node.children) or int(is_dated or node.tag == "time")
    if node.children:
        node.end = node.children[-1].end
    if node.tag in HEADINGS and node.chars:
        node.heading, node.headings = node, 1
    elif headed := [(child.heading, child.headings) for child in node.children if child.heading]:
        node.heading = first = min((heading for heading, _ in headed), key=lambda heading: heading.tag)
        node.headings = sum(count for heading, count in headed if heading.tag == first.tag)
        # A post that is shown in full has headings of its own below its title, of any rank.
        if headed[0][0].link and (node.tag == "article" or any(map(_POST.search, node.classes))):
            node.heading, node.headings = headed[0]
    links = [node] if node.href else [child.link for child in node.children if child.link]
    node.link = max(links, key=lambda link: link.chars, default=None)


def _mark_margins(nodes: list[Node]) -> None:
    """Set each node's `is_margin`.

    A name such as "sidebar" is also given to the layout around a sidebar, so what holds the content is no margin.
    """
    main = next((node for node in nodes if node.is_main), None)
    sections: set[Node | None] = set()
    for node in nodes:
        if node.parent in sections or node.tag in ("main", "article", "section", "li", "a"):
            sections.add(node)
        names = _HUMP.sub("-", f"{node.element.get('id', '')} {node.element.get('class', '')}"[:1000]).split()
        names = [name.partition("--")[0] for name in names]
        is_marked = node.tag in _MARGIN_TAGS or node.element.get("role") in _MARGIN_ROLES
        is_named = any(_MARGIN_NAME.search(name) and not _NOT_A_MARGIN.match(name[:80]) for name in names)
        is_edge = node not in sections and (node.tag in ("header", "footer") or any(map(_TOP_NAME.fullmatch, names)))
        share = 0.3 if is_named and node.heading and node.heading.tag == "h1" else 0.6
        is_layout = (main and node.holds(main)) or (not is_marked and node.chars > share * nodes[0].chars)
        is_within = bool(node.parent and node.parent.is_margin)
        node.is_margin = is_within or ((is_marked or is_named or is_edge) and not is_layout)
